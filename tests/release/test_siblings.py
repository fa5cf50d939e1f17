from itertools import product

import numpy as np
import polars as pl
import pytest

from certeza.release.public import public_figures
from certeza.release.siblings import revealing_figures
from tests import made_up
from tests.release.attack import FORMULAS, Attack
from tests.release.runs import ample_survey, survey_run

NAMES = [name for name in FORMULAS if name != "income_mean"]


@pytest.mark.parametrize("covers_everyone", [True, False])
def test_in_every_pattern_just_enough_is_withheld(tmp_path, covers_everyone):
    frame = made_up.random_survey(1)
    attack = Attack(frame.drop_nulls() if covers_everyone else frame, ["stratum"])
    equations = {name: attack.equation("national", "all", name) for name in NAMES}
    patterns = list(product(["reliable", "unreliable"], repeat=len(NAMES)))
    rows = pl.DataFrame(
        [
            (str(at), *each)
            for at, row in enumerate(patterns)
            for each in zip(NAMES, row, strict=True)
        ],
        ["code", "indicator", "quality"],
        orient="row",
    ).with_columns(
        domain=pl.lit("region"),
        method=pl.lit("direct"),
        estimate=0.5,
        confidential=False,
        population=100 + 30 * (pl.col("indicator") == "population_total") * (not covers_everyone),
    )
    withheld = revealing_figures(rows, rows, made_up.configure(frame, tmp_path))
    by_code = withheld.select("code", "indicator").rows_by_key("code")

    def rank(names):
        return np.linalg.matrix_rank(attack.given + [equations[name] for name in names], 1e-9)

    def leaks(shown, unreliable):
        return bool(shown) and any(rank([*shown, name]) == rank(shown) for name in unreliable)

    for at, pattern in enumerate(patterns):
        unreliable = {n for n, label in zip(NAMES, pattern, strict=True) if label == "unreliable"}
        dropped = {name for (name,) in by_code.get(str(at), [])}
        shown = set(NAMES) - unreliable - dropped
        assert not leaks(shown, unreliable)
        assert all(leaks(shown | {name}, unreliable) for name in dropped)


def test_the_last_share_does_not_give_a_rare_category_away(tmp_path):
    categories = {"none": [0], "some": [1, 2, 3, 4, 5, 6, 7], "many": [8]}
    sections = {
        "indicators": {"kids": {"kind": "categories", "column": "kids", "categories": categories}}
    }
    kids = pl.when(pl.int_range(pl.len()) < 12).then(8).otherwise(pl.col("children").clip(0, 7))
    frame = ample_survey().with_columns(kids=kids)

    def statuses(**publish):
        figures = public_figures(survey_run(frame, tmp_path, publish=publish, **sections).estimates)
        return [made_up.row(figures, f"kids.{name}")["status"] for name in categories]

    assert statuses() == ["published", "not available", "unreliable"]
    assert statuses(protect_unreliable=False) == ["published", "published", "unreliable"]
