import polars as pl
import pytest

from certeza.config.release import Quality
from certeza.release.model_quality import model_rule


@pytest.mark.parametrize(
    ("kind", "estimate", "cv", "flag", "rule"),
    [
        ("proportion", 0.43, 0.15, "", "weak_model_effective_size"),
        ("proportion", 0.011, 0.51, "", "weak_model_rate_cv"),
        ("proportion", 0.011, 0.8, "", "unreliable_model_rate_cv"),
        ("proportion", 0.8, 0.12, "", "unreliable_model_effective_size"),
        ("proportion", 0.9, 0.02, "", "meets_model_rule"),
        ("mean", 900, 0.31, "", "unreliable_model_cv"),
        ("mean", 900, 0.1, "misfit", "weak_model_misfit"),
        ("mean", 900, 0.1, "moved", "weak_model_moved"),
        ("mean", 900, 0.1, "synthetic", "weak_synthetic"),
    ],
)
def test_a_label_is_what_a_reader_would_say(kind, estimate, cv, flag, rule):
    flags = {name: name == flag for name in ("failed_fit", "misfit", "moved", "synthetic")}
    figure = {"kind": kind, "estimate": estimate, "se": cv * estimate, "rule": None, **flags}
    assert model_rule(pl.DataFrame([figure]), Quality()).item() == rule
