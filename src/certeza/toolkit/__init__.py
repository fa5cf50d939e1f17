"""Everyday Bayesian arithmetic: Bayes' rule, conjugate updates, grids and prior elicitation."""

from certeza.toolkit.conjugate import (
    Beta,
    Dirichlet,
    Gamma,
    InverseGamma,
    LogNormal,
    Normal,
    NormalInverseGamma,
)
from certeza.toolkit.discrete import bayes_rule, simulate_bayes_rule, total_probability
from certeza.toolkit.elicitation import elicit
from certeza.toolkit.grid import GridPosterior, grid_posterior

__all__ = [
    "Beta",
    "Dirichlet",
    "Gamma",
    "GridPosterior",
    "InverseGamma",
    "LogNormal",
    "Normal",
    "NormalInverseGamma",
    "bayes_rule",
    "elicit",
    "grid_posterior",
    "simulate_bayes_rule",
    "total_probability",
]
