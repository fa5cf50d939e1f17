from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from arviz_stats.base import array_stats

from certeza.config.bayes import Sampler
from certeza.mcmc.call import REFITS
from certeza.mcmc.diagnostics import convergence, judge, sampler_health
from certeza.mcmc.sampling import sample
from certeza.mcmc.summaries import summarise
from certeza.mcmc.toolchain import executables
from certeza.models.domain.likelihoods.normal import NormalPart, UnknownVariance
from certeza.models.domain.priors import Prior
from certeza.models.model import Block
from certeza.models.runner import fit_block
from certeza.toolkit import InverseGamma, Normal
from tests.made_up import TOPICS, configure, random_survey
from tests.models.domain.fitted import fit


def autoregressive(correlation, draws=1000, seed=0):
    noise = np.random.default_rng(seed).standard_normal((4, draws))
    for at in range(1, draws):
        noise[:, at] += correlation * noise[:, at - 1]
    return noise


@pytest.mark.parametrize("draws", [1000, 501, 38, 11])
def test_the_checks_equal_arvizs_own(draws):
    series = [autoregressive(correlation, draws) for correlation in (-0.4, 0, 0.9, -0.95, 1)]
    series += [np.exp(series[1]), series[2].round(1), series[1] + np.arange(4)[:, None]]
    series += [np.minimum(series[1], 1)]
    series += [autoregressive(0.3, draws, seed) for seed in range(1, 20)]
    stacked = np.array(series)
    found = convergence(stacked)
    assert found["r_hat"] == pytest.approx(array_stats.rhat(stacked))
    assert found["ess_bulk"] == pytest.approx(array_stats.ess(stacked))
    tail = array_stats.ess(stacked, method="tail", prob=(0.05, 0.95))
    assert found["ess_tail"] == pytest.approx(tail)
    summary = summarise(stacked)
    assert found["mcse"] * summary["sd"] == pytest.approx(array_stats.mcse(stacked))
    expected = array_stats.autocov(stacked).mean(axis=1)[:, :21]
    assert summary["autocorrelation"] == pytest.approx(expected / expected[:, :1])
    health = sampler_health(dict.fromkeys(["energy__", "divergent__", "treedepth__"], stacked))
    assert health["e_bfmi"] == pytest.approx(array_stats.bfmi(stacked[0]).min())


@pytest.mark.parametrize(
    ("draws", "fails"),
    [
        (autoregressive(0), set()),
        (autoregressive(0) * np.array([1, 1, 1, 1.6])[:, None], {"r_hat"}),
        (autoregressive(0.98), {"r_hat", "ess_bulk", "ess_tail"}),
        (np.ones((4, 1000)), {"r_hat"}),
        (np.where(np.eye(4, 1000), np.nan, autoregressive(0)), {"r_hat", "ess_bulk", "ess_tail"}),
    ],
)
def test_verdicts(draws, fails):
    verdicts = judge(pl.DataFrame({"indicator": ["x"]}), convergence(draws[None]))
    failed = set(verdicts.filter(verdict="fail")["check"])
    assert failed >= fails and bool(failed) == bool(fails)


def normal_part(rows, y_bar=9.0, s2=1.5, kind=NormalPart):
    evidence = {"size": rows, "sum": rows * y_bar, "power": rows}
    evidence["squares"] = (rows - 1) * s2 + rows * y_bar**2
    evidence = {name: np.array([value], dtype=float) for name, value in evidence.items()}
    weak = Normal(0, np.inf), InverseGamma(0, 0)
    factor = UnknownVariance("y", evidence, np.array([""]), "var", "sd", *map(Prior, weak), weak)
    return kind("y", "bayes_unweighted", pl.DataFrame({"domain": "d", "code": "1"}), [factor])


def run(part, scratch):
    block, programs = Block(part.domains, [part]), executables(["normal"])
    return fit_block("y", part.method, block, programs, Sampler(draws=400), scratch).tables


def draw(part, scratch):
    executable = executables(["normal"])["normal"]
    return sample(executable, part.data(), 2, 1000, part.tuning(150), 1, scratch)


def test_a_flagged_call_is_refitted_by_the_rule(tmp_path):
    class Reckless(NormalPart):
        def tuning(self, warmup):
            return replace(super().tuning(warmup), acceptance=0.15)

    record = run(normal_part(50, kind=Reckless), tmp_path)["calls"].row(0, named=True)
    assert (record["attempts"], record["iterations"], record["passed"]) == (2, 800, True)


def test_a_funnel_fails_after_every_refit(tmp_path):
    class Funnel(NormalPart):
        def statistics(self):
            return super().statistics() | {"nu": [0.02], "m": [0.01]}

    tables = run(normal_part(50, kind=Funnel), tmp_path)
    assert tables["calls"].select("attempts", "passed").row(0) == (1 + len(REFITS), False)
    assert "fail" in tables["diagnostics"]["verdict"]


def test_the_energy_of_twenty_million_rows_keeps_its_fractions(tmp_path):
    # Two parameters and their momenta: half a chi-square with 4 df, whose variance is 2.
    assert draw(normal_part(2e7), tmp_path)["energy__"].var() == pytest.approx(2, rel=0.25)


@pytest.mark.parametrize(("y_bar", "s2"), [(0, 1e-14), (5e9, 4e18), (1e5, 1)])
def test_guesses_keep_steps_long_in_any_unit(tmp_path, y_bar, s2):
    """Were the metric estimated, Stan's shrinkage towards 0.001 would swamp the first case."""
    output = draw(normal_part(1e6, y_bar, s2), tmp_path)
    assert output["stepsize__"].min() > 0.5
    assert output["theta"].std() == pytest.approx((s2 / 1e6) ** 0.5, rel=0.1)
    assert np.unique(output["theta"]).size > 1500


def test_900_small_domains_pass(tmp_path):
    random = np.random.default_rng(1)
    psus = random.integers(5, 21, 900)
    frame = random_survey(5, psus_by_stratum=psus, rows_per_psu=(6, 14))
    config = configure(frame.with_columns(region="stratum"), tmp_path, **TOPICS)
    tables = fit(config, tmp_path)
    assert tables["calls"]["passed"].all()
    assert "fail" not in tables["diagnostics"]["verdict"]
    rates = tables["estimates"].filter(indicator="unemployment_rate", method="bayes")
    assert rates["estimate"].count() == 901
