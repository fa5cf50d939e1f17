import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from certeza.models.area.effects import WIDE_SCALE, WIDE_SHARE, draw_conditional
from certeza.models.area.likelihood import Likelihood
from certeza.models.family import BINOMIAL, LOGNORMAL

DRAWS = 20_000


def draw(family, value, size, mean, sd, guess, share=WIDE_SHARE):
    likelihood = Likelihood(family, np.array(value), np.array(size))
    variances, guesses = np.array([[sd], [sd * WIDE_SCALE]]) ** 2, np.full((2, DRAWS), guess)
    random = np.random.default_rng(1)
    return draw_conditional(likelihood, np.array(mean), variances, share, guesses, random)


@settings(max_examples=40)
@given(
    value=st.sampled_from([0, 0.003, 0.1, 0.5, 0.97, 1]),
    size=st.sampled_from([0, 1, 7.3, 60, 2000]),
    mean=st.floats(-5, 3),
    sd=st.floats(0.02, 2),
    error=st.floats(-1, 1),
)
def test_a_rates_draws_follow_the_density_summed_on_a_grid(value, size, mean, sd, error):
    grid = np.linspace(-30, 30, 100_001)
    prior = np.logaddexp(
        np.log(2 / 3) + stats.norm.logpdf(grid, mean, sd),
        np.log(1 / 3) + stats.norm.logpdf(grid, mean, 2.5 * sd),
    )
    log_density = prior + size * (
        value * special.log_expit(grid) + (1 - value) * special.log_expit(-grid)
    )
    cdf = integrate.cumulative_trapezoid(special.softmax(log_density), initial=0)
    draws = draw(BINOMIAL, value, size, mean, sd, grid[log_density.argmax()] + error)
    assert stats.kstest(draws, lambda x: np.interp(x, grid, cdf)).statistic < 0.015


def test_with_no_wide_effects_a_means_draws_follow_the_conjugate_normal():
    draws = draw(LOGNORMAL, 9.4, 300.0, 9.0, 0.1, guess=9.0, share=0)
    assert stats.kstest(draws, stats.norm(9.3, 0.05).cdf).statistic < 0.015
