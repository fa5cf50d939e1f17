"""Neighbours from a map, and the spatial field that they give."""

import json

import numpy as np
import pytest
import shapely
from scipy import special, stats

from certeza.config.report import Map
from certeza.errors import InputError
from certeza.mcmc.sampling import Tuning, sample
from certeza.mcmc.toolchain import executables
from certeza.models.area import spatial
from certeza.models.area.likelihood import Likelihood
from certeza.models.area.regression import Approximation, Regression
from certeza.models.area.spatial import spatial_basis
from certeza.models.family import LOGNORMAL
from certeza.prepare.neighbours import neighbour_pairs, touching


def grid(side):
    at = np.arange(side**2).reshape(side, side)
    pairs = [(at[1:], at[:-1]), (at[:, 1:], at[:, :-1])]
    return np.vstack([np.column_stack([a.ravel(), b.ravel()]) for a, b in pairs])


def test_neighbours_touch_across_slivers_but_not_across_water(tmp_path):
    boxes = {"01": (0, 0, 1, 1), "2": (1.001, 0, 2, 1), "3": (2, 1, 3, 2), "4": (5, 0, 6, 1)}
    features = [
        {"properties": {"id": key}, "geometry": shapely.geometry.mapping(shapely.box(*box))}
        for key, box in boxes.items()
    ]
    path = tmp_path / "map.geojson"
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    found = touching(Map(path=path, key="id"))
    assert neighbour_pairs(found, ["1", "2", "3", "4"]).tolist() == [[0, 1], [1, 2]]
    with pytest.raises(InputError, match='no shape for 1 of the areas, such as "9"'):
        neighbour_pairs(found, ["1", "2", "9"])
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features[:1] * 1100}))
    with pytest.raises(InputError, match="pairs of touching shapes"):
        touching(Map(path=path, key="id"))


def test_the_field_is_the_scaled_autoregression_and_islands_stand_apart():
    # A mainland of 16 areas, an island of two, and an island of one.
    basis = spatial_basis(np.vstack([grid(4), [16, 17]]), 19)
    links = np.zeros((16, 16))
    links[tuple(grid(4).T)] = 1
    links += links.T
    mainland = np.linalg.pinv(np.diag(links.sum(axis=1)) - links, hermitian=True, rtol=1e-10)
    expected = np.zeros((19, 19))
    expected[:16, :16] = mainland / stats.gmean(np.diag(mainland))
    expected[16:, 16:] = np.diag([2, 2, 1])
    assert basis @ basis.T == pytest.approx(expected, abs=1e-8)


def test_a_large_map_keeps_the_same_smoothest_patterns(monkeypatch):
    monkeypatch.setattr(spatial, "MOST_PATTERNS", 7)
    dense = spatial_basis(grid(9), 81)
    monkeypatch.setattr(spatial, "MOST_DENSE", 10)
    sparse = spatial_basis(grid(9), 81)
    assert dense.shape == (81, 7)
    assert sparse @ sparse.T == pytest.approx(dense @ dense.T, abs=1e-6)


def test_the_program_matches_the_posterior_summed_on_a_grid(tmp_path):
    random, basis = np.random.default_rng(3), spatial_basis(grid(6), 36)
    size = random.uniform(20, 200, 36)
    value = random.normal(0.3 * basis @ random.normal(size=35), np.sqrt(0.01 + 1 / size))
    model = Regression(Likelihood(LOGNORMAL, value, size), np.ones((36, 1)), 0.5, basis=basis)
    program = executables(["area_normal"])["area_normal"]
    data = Approximation(model).stan_data()
    output = sample(program, data, 4, 1000, Tuning(150, 0.9, False), 1, tmp_path)

    sigma, rho = np.meshgrid(np.linspace(0.05, 0.9, 50), np.linspace(0.01, 0.99, 50))
    mixed = np.multiply.outer(rho, basis @ basis.T) + np.multiply.outer(1 - rho, np.eye(36))
    covariance = sigma[..., None, None] ** 2 * mixed + np.diag(1 / size) + 2.5**2
    gap = value - np.average(value, weights=size)
    density = -(np.linalg.slogdet(covariance)[1] + np.linalg.solve(covariance, gap) @ gap) / 2
    mass = special.softmax(density + stats.maxwell.logpdf(sigma, scale=0.5 * 0.5**0.5))
    for draws, values in [(output["sigma"], sigma), (output["rho"], rho)]:
        mean = np.sum(mass * values)
        sd = np.sqrt(np.sum(mass * (values - mean) ** 2))
        assert draws.mean() == pytest.approx(mean, abs=0.1 * sd)
        assert draws.std() == pytest.approx(sd, rel=0.1)
