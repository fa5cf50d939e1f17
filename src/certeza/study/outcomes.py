"""What the product makes of each survey: its figures by each method, and its verdicts."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from certeza.config import Config
from certeza.design.quality import label
from certeza.models.domain.plan import plan_models
from certeza.models.runner import fit_plan
from certeza.pipeline import direct_estimates
from certeza.prepare.prepared import Prepared
from certeza.release.choice import direct_release, publishable
from certeza.release.differences import VERDICTS, against_nation, between_groups, with_tests
from certeza.release.frames import CELL
from certeza.results.fits import discard_draws
from certeza.study.populations import Population

KEY = ["survey", "breakdown", "code", "indicator", "method"]
INTERVAL = ["estimate", "lower", "upper"]
# Half the usual draws still place an interval's ends well within the study's error.
DRAWS = 500


class Outcomes:
    """Many surveys of one population, put through the release's own steps as one table.

    The method `published` is what goes out. `classical` is the classical interval and t test,
    for the figures that the quality standard alone would let out. `direct` is every estimate.
    """

    def __init__(self, population: Population, surveys: Iterable[Prepared]) -> None:
        config = population.config
        stored = [name for name, each in population.indicators.items() if each.direct]
        # Each survey's breakdowns get names of their own, so that it is judged and tested apart.
        self.direct = pl.concat(
            direct_estimates(prepared, config).with_columns(
                survey=number, breakdown="domain", domain=pl.format("{} {}", "domain", number)
            )
            for number, prepared in enumerate(surveys)
        ).filter(pl.col("indicator").is_in(stored))
        is_planned = config.domains.region in config.quality.planned
        planned = self.direct["domain"].unique().to_list() if is_planned else []
        quality = config.quality.model_copy(update={"planned": planned})
        config = config.model_copy(update={"quality": quality})
        rows = direct_release(self.direct, population.indicators, config).filter(publishable)
        self.published = rows.filter(pl.col("status") != "unreliable")
        self.classical = self.direct.join(rows.filter(label != "unreliable"), CELL, "semi")

    def intervals(self) -> pl.DataFrame:
        methods = {"published": self.published, "classical": self.classical, "direct": self.direct}
        return pl.concat(
            rows.with_columns(method=pl.lit(name)).select(*KEY, *INTERVAL)
            for name, rows in methods.items()
        )

    def verdicts(self) -> pl.DataFrame:
        """Of each region against the nation, where both figures go out."""
        plain = self.direct.filter(pl.col("difference_se") > 0, pl.col("se") > 0)
        plain = with_tests(plain.with_columns(se="difference_se"), "difference", VERDICTS)
        methods = {
            "published": (self.published, against_nation(self.direct)),
            "classical": (self.classical, plain),
        }
        return pl.concat(
            shown.filter(breakdown="region")
            .join(shown.filter(breakdown="national"), ["survey", "indicator"], "semi")
            .join(tests.select(*CELL, "verdict"), CELL)
            .with_columns(method=pl.lit(name))
            .select(*KEY, "verdict")
            for name, (shown, tests) in methods.items()
        )

    def contrasts(self) -> pl.DataFrame:
        """The verdicts between groups, where both figures go out."""
        others = self.published.select("domain", "indicator", versus="code")
        tests = between_groups(self.direct).join(others, others.columns, "semi")
        rows = self.published.join(tests.select(*CELL, "verdict"), CELL)
        return rows.with_columns(method=pl.lit("published")).select(*KEY, "verdict")


def fitted(surveys: Iterable[Prepared], config: Config, seed: int) -> pl.DataFrame:
    """The Bayesian figures, from Stan, with whether each survey's fits `passed` their checks."""
    sampler = config.sampler.model_copy(update={"seed": seed, "draws": DRAWS})
    config = config.model_copy(update={"sampler": sampler, "previous": None})
    tables = []
    for number, prepared in enumerate(surveys):
        with TemporaryDirectory() as scratch:
            plan = plan_models(prepared, direct_estimates(prepared, config), config, {"survey": ""})
            fits = fit_plan(plan, sampler, Path(scratch), discard_draws)
        rows = fits.tables["estimates"].with_columns(survey=number, breakdown="domain")
        tables.append(rows.select(*KEY, *INTERVAL, passed=fits.tables["calls"]["passed"].all()))
    return pl.concat(tables).cast({"method": pl.String})
