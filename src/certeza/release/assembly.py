"""From direct estimates and fits to everything that a run stores."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import polars as pl

from certeza.config import Config
from certeza.design.design import Design
from certeza.design.weighting.summary import weight_tables
from certeza.mcmc.toolchain import source_hashes
from certeza.prepare.prepared import Prepared
from certeza.release import narrowing, safeguards
from certeza.release.benchmarks import Benchmarks
from certeza.release.choice import choose
from certeza.release.confidentiality import protect
from certeza.release.differences import against_nation, between_groups
from certeza.release.estimates import labelled_estimates
from certeza.release.frames import CELL, is_small_area
from certeza.release.rules import reason
from certeza.release.unstored import emptied, without_unstored
from certeza.results.fits import Fits
from certeza.results.tables import SCHEMAS, TABLES, declared


@dataclass(frozen=True)
class Results:
    estimates: pl.DataFrame
    diagnostics: pl.DataFrame
    tables: dict[str, pl.DataFrame]
    # For the manifest: passed, sample, lines and stan_sources.
    facts: dict[str, Any]


def assemble(
    prepared: Prepared,
    direct: pl.DataFrame,
    domains: pl.DataFrame,
    fits: Fits,
    config: Config,
    passed: bool | None = None,
    hidden: Sequence[pl.DataFrame] = (),
) -> Results:
    """One round's results.

    In a run of several, `passed` says whether all did, and `hidden` has the rows of "withheld"
    that this one takes over from others.
    """
    passed = passes(fits) if passed is None else passed
    direct = safeguards.judge(emptied(direct), prepared.indicators, config)
    estimates = labelled_estimates(prepared, direct, domains, fits, config)
    estimates, withheld = protect(
        prepared, direct, estimates, Benchmarks(fits.tables), config, hidden
    )
    estimates = choose(safeguards.guard(estimates), config.publish, passed)
    reasons = {rule: reason(rule, config) for rule in estimates["rule"].unique()}
    estimates = estimates.with_columns(reason=pl.col("rule").replace_strict(reasons))

    tables = fits.tables | _descriptions(prepared) | _tests(direct, estimates, fits)
    tables |= weight_tables(prepared.survey, config.confidentiality.minimum_rows)
    tables |= {"domains": domains, "estimates": estimates, "withheld": withheld}
    tables = {name: declared(name, tables.get(name)) for name in SCHEMAS | tables}
    tables = without_unstored(tables, direct)

    estimates, diagnostics = tables.pop("estimates"), tables.pop("diagnostics")
    facts = {
        "passed": passed,
        "sample": _sample(prepared.survey.design),
        "lines": _lines(prepared.survey.frame),
        "stan_sources": source_hashes(tables["calls"]["program"]),
    }
    return Results(estimates, diagnostics, tables, facts)


def passes(fits: Fits) -> bool:
    return "fail" not in declared("diagnostics", fits.tables.get("diagnostics"))["verdict"]


def narrowed(whole: Results, regions: list[str]) -> Results:
    """All was decided on the whole table, so a region's rows equal the whole run's."""
    kept = narrowing.domains_of(regions, whole.tables["domains"])
    tables = {name: narrowing.narrow_table(table, kept) for name, table in whole.tables.items()}
    # These describe the nation.
    tables |= {name: tables[name].clear() for name in ("margins", "flows")}
    estimates, diagnostics = (
        narrowing.narrow_table(each, kept) for each in (whole.estimates, whole.diagnostics)
    )
    return Results(estimates, diagnostics, tables, whole.facts)


def _tests(direct: pl.DataFrame, estimates: pl.DataFrame, fits: Fits) -> dict[str, pl.DataFrame]:
    """A cell that publishes a small-area figure is tested by that figure."""
    tested = direct.join(estimates.filter(method="direct"), CELL, "semi", maintain_order="left")
    if (modelled := fits.tables.get("area_differences")) is not None:
        shown = estimates.filter("published", is_small_area)
        modelled = modelled.join(shown, CELL, "semi", maintain_order="left")
    return {"differences": against_nation(tested, modelled), "contrasts": between_groups(tested)}


def _descriptions(prepared: Prepared) -> dict[str, pl.DataFrame]:
    indicators = [(i.name, i.label, i.topic, i.kind, i.unit) for i in prepared.indicators.values()]
    breakdowns = [(each.name, each.label, each.role.value) for each in prepared.breakdowns]
    return {
        "indicators": pl.DataFrame(indicators, TABLES["indicators"], orient="row"),
        "partitions": pl.DataFrame(breakdowns, TABLES["partitions"], orient="row"),
        "preparation": pl.DataFrame([asdict(each) for each in prepared.steps]),
        "findings": pl.DataFrame([asdict(each) for each in prepared.findings], TABLES["findings"]),
    }


def _lines(rows: pl.DataFrame) -> dict[str, dict[str, Any]]:
    """Each poverty line, or three digits of its weighted mean where it varies between rows."""
    lines: dict[str, dict[str, Any]] = {}
    for name in ("poverty_line", "extreme_poverty_line"):
        if name not in rows.columns:
            continue
        line, weight = rows.select(name, "weight").drop_nulls().filter(pl.col("weight") > 0)
        if varies := line.n_unique() > 1:
            lines[name] = {
                "mean": float(f"{np.average(line, weights=weight):.3g}"),
                "varies": varies,
            }
        elif line.len():
            lines[name] = {"mean": line[0], "varies": varies}
    return lines


def _sample(design: Design) -> dict[str, int]:
    return {
        "rows": design.psu.size,
        "strata": design.strata,
        "psus": design.psus,
        "lonely_strata": int(design.lonely.sum()),
        "replicates": design.replicates.count if design.replicates else 0,
    }
