import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from certeza.errors import InputError
from certeza.toolkit import (
    Beta,
    Dirichlet,
    Gamma,
    InverseGamma,
    LogNormal,
    Normal,
    NormalInverseGamma,
    bayes_rule,
    elicit,
    grid_posterior,
    simulate_bayes_rule,
    total_probability,
)

quick = settings(max_examples=40)


def two_point_grid(prior, *likelihoods):
    log_likelihood = np.log(likelihoods).sum(axis=0)
    return grid_posterior([0, 1], lambda _: np.log(prior), lambda _: log_likelihood).probabilities


def test_discrete_hypotheses():
    prior, likelihoods = [0.1, 0.9], [0.9, 0.05]
    assert total_probability(prior, likelihoods) == pytest.approx(0.135)
    assert bayes_rule(prior, likelihoods) == pytest.approx([2 / 3, 1 / 3])
    assert two_point_grid(prior, likelihoods) == pytest.approx([2 / 3, 1 / 3])
    assert simulate_bayes_rule(prior, likelihoods, seed=1) == pytest.approx(
        [2 / 3, 1 / 3], abs=0.01
    )


def test_two_tests_in_turn():
    first = bayes_rule([0.01, 0.99], [0.98, 0.20])
    second = bayes_rule(first, [0.75, 0.01])
    assert (round(first[0], 3), round(second[0], 3)) == (0.047, 0.788)
    assert round(two_point_grid([0.01, 0.99], [0.98, 0.20], [0.75, 0.01])[0], 3) == 0.788


def test_closed_forms():
    assert Beta(30, 60).update(20, 100) == Beta(50, 140)
    assert Beta(50, 140).update(140, 300) == Beta(190, 300)
    assert Gamma(10, 2).update(sum([10, 8, 9, 11, 7]), 5) == Gamma(55, 7)
    assert Gamma(55, 7).update(sum([5, 7, 4, 6, 3]), 5) == Gamma(80, 12)
    normal = Normal(200, 3).update(237, 40, 10)
    assert (round(normal.mean, 2), round(normal.variance, 2)) == (201.97, 8.52)
    assert Dirichlet((0.5, 0.5, 0.5)).update([3, 0, 7]) == Dirichlet((3.5, 0.5, 7.5))


def poisson_log_likelihood(counts):
    return lambda x: stats.poisson.logpmf(np.array(counts)[:, None], x).sum(axis=0)


UNIT, RATES = np.linspace(0, 1, 4001), np.geomspace(0.5, 30, 4001)
GRIDS = [
    (UNIT, Beta(30, 60), lambda p: stats.binom.logpmf(20, 100, p), stats.beta(50, 140)),
    (UNIT, Beta(50, 140), lambda p: stats.binom.logpmf(140, 300, p), stats.beta(190, 300)),
    (RATES, Gamma(10, 2), poisson_log_likelihood([10, 8, 9, 11, 7]), stats.gamma(55, scale=1 / 7)),
    (RATES, Gamma(55, 7), poisson_log_likelihood([5, 7, 4, 6, 3]), stats.gamma(80, scale=1 / 12)),
    (
        np.linspace(170, 240, 4001),
        Normal(200, 3),
        lambda x: stats.norm.logpdf(237, x, 40 / np.sqrt(10)),
        stats.norm(201.9704, np.sqrt(8.5207)),
    ),
]


@pytest.mark.parametrize(("values", "prior", "log_likelihood", "exact"), GRIDS)
def test_grids(values, prior, log_likelihood, exact):
    posterior = grid_posterior(values, prior.log_density, log_likelihood)
    assert (posterior.mean, posterior.sd) == pytest.approx((exact.mean(), exact.std()), rel=1e-4)
    assert posterior.quantile([0.025, 0.975]) == pytest.approx(exact.interval(0.95), rel=1e-4)
    assert posterior.density == pytest.approx(exact.pdf(values), abs=1e-3)
    assert stats.kstest(posterior.sample(2000, seed=1), exact.cdf).pvalue > 0.01


def test_a_grid_survives_likelihoods_that_underflow():
    posterior = grid_posterior(
        UNIT[1:-1], np.zeros_like, lambda p: 300_000 * np.log(p) + 700_000 * np.log1p(-p)
    )
    assert posterior.mean == pytest.approx(0.3, abs=1e-4)


def test_normal_inverse_gamma_against_a_two_dimensional_grid():
    y = np.random.default_rng(1).normal(5, 2, 12)
    prior = NormalInverseGamma(3, 4, InverseGamma(3, 6))
    posterior = prior.update(y.mean(), y.var(ddof=1), y.size)
    theta, sigma2 = np.meshgrid(np.linspace(-2, 11, 500), np.linspace(0.2, 60, 1500))
    density = stats.invgamma.pdf(sigma2, 3, scale=6) * stats.norm.pdf(theta, 3, np.sqrt(sigma2 / 4))
    density *= stats.norm.pdf(y[:, None, None], theta, np.sqrt(sigma2)).prod(axis=0)
    assert posterior.mean == pytest.approx(np.average(theta, weights=density), rel=1e-4)
    assert posterior.variance.mean == pytest.approx(np.average(sigma2, weights=density), rel=1e-4)


@quick
@given(centre=st.floats(0.02, 0.6), below=st.floats(0.3, 0.95), above=st.floats(1.05, 1.6))
def test_an_elicited_prior_has_the_centre_and_the_range(centre, below, above):
    low, high = centre * below, centre * above
    in_scipy = {
        Beta: lambda d: stats.beta(d.a, d.b),
        Gamma: lambda d: stats.gamma(d.shape, scale=1 / d.rate),
        InverseGamma: lambda d: stats.invgamma(d.shape, scale=d.scale),
        Normal: lambda d: stats.norm(d.mean, d.sd),
        LogNormal: lambda d: stats.lognorm(d.log_sd, scale=np.exp(d.log_mean)),
    }
    for family, convert in in_scipy.items():
        prior = convert(elicit(family, centre, (low, high)))
        assert (prior.median() if family is LogNormal else prior.mean()) == pytest.approx(centre)
        assert prior.cdf(high) - prior.cdf(low) == pytest.approx(0.95)


@pytest.mark.parametrize(
    ("impossible", "cause"),
    [
        (lambda: bayes_rule([0.5, 0.6], [1, 1]), "sum to 1"),
        (lambda: bayes_rule([1.5, -0.5], [1, 1]), "not negative"),
        (lambda: bayes_rule([0.5, 0.5], [1]), "each hypothesis"),
        (lambda: bayes_rule([1, 0], [0, 1]), "impossible"),
        (lambda: bayes_rule([0.5, 0.5], [np.nan, 1]), "finite"),
        (lambda: simulate_bayes_rule([0.5, 0.5], [2, 1]), "at most 1"),
        (lambda: Beta(1, 1).update(11, 10), "more successes than trials"),
        (lambda: Beta(0, 1), "positive"),
        (lambda: Gamma(1, 1).update(-1, 3), "negative"),
        (lambda: Normal(0, 1).update(1, 0), "positive"),
        (lambda: Dirichlet((1, 1)).update([1, 2, 3]), "one count per category"),
        (lambda: elicit(Beta, 0.9, (0.1, 0.5)), "inside"),
        (lambda: elicit(Beta, 20, (10, 30)), "from 0 to 1"),
        (lambda: elicit(Beta, 0.5, (0, 1)), "Narrow"),
        (lambda: grid_posterior([2, 1], np.zeros_like, np.zeros_like), "increasing"),
        (lambda: grid_posterior([-1, 1], np.log, np.zeros_like), "not a number"),
    ],
)
def test_impossible_input_names_its_cause(impossible, cause):
    with pytest.raises(InputError, match=cause):
        impossible()


def test_moments_that_do_not_exist_are_infinite_and_percentages_are_refused():
    assert InverseGamma(0.001, 0.001).mean == Gamma(1, 0).mean == np.inf
    assert InverseGamma(3, 4).mean == 2
    with pytest.raises(InputError, match="from 0 to 1"):
        Beta(2, 3).quantile(95)
