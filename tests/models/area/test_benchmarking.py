import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from certeza.models.area.benchmarking import Target, benchmark
from certeza.models.area.ordering import hold_below, in_order_of
from certeza.models.family import BINOMIAL, LOGNORMAL

quick = settings(max_examples=40)


def some_draws(random, areas, centre=0.0, draws=1000):
    return random.normal(random.normal(centre, 1, (areas, 1)), 0.3, (areas, draws))


@quick
@given(st.integers(1, 12), st.floats(0.0005, 0.9995), st.floats(0.005, 1.5), st.integers(0, 99))
def test_rates_and_the_shares_made_from_them_both_add_up(areas, target, sd, seed):
    random = np.random.default_rng(seed)
    active = random.lognormal(9, 2, (areas, 1)) * special.expit(some_draws(random, areas))
    rates = special.expit(some_draws(random, areas, -2))
    rates = benchmark(BINOMIAL, rates, active, Target(target, sd), random)
    assert ((rates >= 0) & (rates <= 1)).all()
    assert (active * rates).sum() / active.sum() == pytest.approx(target, rel=1e-10)
    means = np.average(rates.mean(axis=1), weights=active.mean(axis=1))
    assert means == pytest.approx(target, rel=1e-10)


@pytest.mark.parametrize("sd", [0.02, 0.3])
def test_the_total_has_the_benchmarks_error_and_areas_move_by_their_own_sds(sd):
    random = np.random.default_rng(1)
    eta, people = some_draws(random, 20, 9, draws=4000), random.uniform(1, 5, (20, 1))
    eta[0] = random.normal(9, 0.003, 4000)
    means = benchmark(LOGNORMAL, np.exp(eta), people, Target(12_345.0, sd), random)
    totals = np.average(means, axis=0, weights=people[:, 0])
    assert totals.mean() == pytest.approx(12_345, abs=1e-6)
    assert np.log(totals).std() == pytest.approx(sd, rel=0.04)
    moves = (np.log(means) - eta) / eta.std(axis=1, keepdims=True)
    np.testing.assert_allclose(moves - moves[0], 0, atol=1e-9)


@quick
@given(st.integers(1, 12), st.floats(0.05, 1), st.integers(0, 99))
def test_extreme_poverty_stays_below_poverty_and_still_adds_up(areas, share, seed):
    random = np.random.default_rng(seed)
    people, poverty = random.uniform(1, 5, areas), special.expit(some_draws(random, areas))
    target = share * np.average(poverty.mean(axis=1), weights=people)
    extreme = special.expit(some_draws(random, areas))
    extreme = benchmark(BINOMIAL, extreme, people[:, None], Target(target, 0.2), random)
    held = in_order_of(poverty, hold_below(extreme, poverty, people, target))
    assert (held <= poverty).all()
    assert np.average(held.mean(axis=1), weights=people) == pytest.approx(target, abs=1e-9)


def test_rates_well_below_their_ceiling_are_untouched():
    first, second = special.expit(np.random.default_rng(1).normal(0, 1, (2, 3, 4000)))
    assert (first / 2 > second).any()
    np.testing.assert_array_equal(hold_below(first / 5, second, np.ones(3), 0.1), first / 5)
