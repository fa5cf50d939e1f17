import numpy as np
import polars as pl
import pytest
from arviz_stats.base import array_stats

from certeza.models.diagnosis import diagnose
from certeza.models.model import Posterior

DOMAINS = pl.DataFrame({"domain": "region", "code": list("abc")})


def test_a_transform_takes_its_sources_checks_and_keeps_its_own_summary():
    variance = np.random.default_rng(1).gamma(40, size=(3, 4, 400))
    variance[1] += 3 * np.arange(4)[:, None]
    sd, unstable = np.sqrt(variance), variance.copy()
    unstable[2] = np.nan
    posterior = Posterior({"sd": sd, "variance": unstable}, transforms={"sd": "variance"})
    found = diagnose(posterior, DOMAINS, {"divergences": np.zeros(1)})

    of_sd = found.summaries.filter(indicator="sd")
    assert of_sd["mean"].to_numpy() == pytest.approx(sd.mean(axis=(1, 2)))
    assert of_sd["ess_bulk"].to_numpy() == pytest.approx(array_stats.ess(sd))
    assert of_sd["r_hat"].to_numpy() == pytest.approx(array_stats.rhat(sd), abs=1e-3)
    assert of_sd["mcse"].to_numpy() == pytest.approx(array_stats.mcse(sd), rel=0.03)
    failed = found.checks.filter(check="r_hat", verdict="fail")
    assert failed.select("indicator", "code").rows() == [("sd", "b"), ("variance", "b")]
