"""The configuration's steps of weighting, on the survey's columns."""

import polars as pl

from certeza.codes import as_codes, is_among
from certeza.config import Config
from certeza.config.weighting import STEPS
from certeza.design.periods import Period, read_period
from certeza.design.survey import Survey
from certeza.design.weighting.calibration import calibrate
from certeza.design.weighting.margins import TOTAL
from certeza.design.weighting.nonresponse import adjust_for_nonresponse
from certeza.design.weighting.trimming import trim
from certeza.errors import InputError
from certeza.inputs.tables import TableFile
from certeza.prepare.breakdowns import by_bands
from certeza.prepare.derivation import columns_in, condition
from certeza.prepare.inspection import Inspection
from certeza.prepare.population import Population

RESPONDED = "design.nonresponse.responded"

MOST_TOTALS = 1_000_000


def weighting_columns(config: Config) -> list[str]:
    """The survey's columns that weighting reads."""
    nonresponse, bands = config.design.nonresponse, config.domains.bands
    named = [bands[name].column if name in bands else name for name in grouping_names(config)]
    return named + (columns_in(nonresponse.responded, RESPONDED) if nonresponse else [])


def grouping_names(config: Config) -> list[str]:
    steps = (config.design.nonresponse, config.design.calibration)
    return [name for step in steps if step for name in step.columns]


def weighted(
    inspection: Inspection, config: Config, survey: Survey, period: Period | None
) -> Survey | None:
    """None where there is a problem, which the inspection then holds."""
    settings, design = config.design, survey.design
    if not any(getattr(settings, step) for step in STEPS):
        return survey
    frame = pl.DataFrame(
        {name: _values(inspection, config, name) for name in grouping_names(config)}
    )
    if nonresponse := settings.nonresponse:
        responded = condition(inspection, nonresponse.responded, RESPONDED)
    if inspection.problems or not inspection.sound(*weighting_columns(config)):
        return None
    try:
        if nonresponse:
            design = adjust_for_nonresponse(design, frame, nonresponse, responded)
        if settings.trimming:
            design = trim(design, settings.trimming)
        if settings.calibration:
            design = calibrate(design, frame, settings.calibration, _totals(config, period))
    except InputError as error:
        inspection.problems += error.args
        return None
    return survey.with_design(design)


def _values(inspection: Inspection, config: Config, name: str) -> pl.Series:
    """A band's name, a predictor's amount, or else the column's codes."""
    if bands := config.domains.bands.get(name):
        # The rows outside every band are refused by the step that needs them, not left out.
        uncounted = Population(inspection, "domains", pl.zeros(inspection.rows, eager=True))
        breakdown = by_bands(uncounted, name, bands)
        return pl.Series([None, *breakdown.codes], dtype=pl.String).gather(breakdown.index + 1)
    cells, model = inspection.cells(name), config.design.nonresponse
    if not model or name not in (model.predictors or []) or name in model.categorical:
        return cells
    labelled = inspection.column(name).value_labels
    if cells.dtype == pl.String and not cells.str.contains(r"^[-+]?[\d.,]+$").any():
        return cells
    if 2 * is_among(cells, labelled).sum() > cells.count():
        return as_codes(cells)
    return inspection.amounts(name)


def _totals(config: Config, period: Period | None) -> pl.DataFrame | None:
    """The period's own rows, where the table has a column of periods."""
    settings = config.design.calibration
    if settings is None or settings.totals is None:
        return None
    columns = [*settings.columns, TOTAL]
    file = TableFile.open(
        settings.totals, columns, settings.encoding, settings.sheet, "design.calibration"
    )
    found, problems = file.find(columns)
    if problems:
        raise InputError(*problems)
    table = file.read(found | (file.find(["period"])[0] if period else {}), MOST_TOTALS)
    totals = table.frame.with_columns(table.numbers(TOTAL).alias(TOTAL))
    if not (config.periods and period and "period" in totals.columns):
        return totals
    codes = as_codes(totals["period"])
    own = [
        code
        for code in codes.drop_nulls().unique()
        if read_period(code, config.periods.frequency, config.periods.year) == period
    ]
    if not own:
        raise InputError(f"{settings.totals.name} has no totals for this period. Add them.")
    return totals.filter(codes.is_in(own))
