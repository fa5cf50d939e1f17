"""Each parameter's posterior: its summary, and the charts of its chains."""

from typing import Any

import polars as pl

from certeza.report.technical import packing
from certeza.report.technical.page import ByDomain, Page, Report, Section, grouped


class Posteriors(Section):
    name, title = "posteriors", "posterior.title"

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        packed = (
            self.run.tables["posteriors"]
            .filter(report.has_page)
            .rename({"q2.5": "lower", "q97.5": "upper"})
            .with_columns(
                packing.curves("density"),
                packing.curves("trace"),
                packing.curve("autocorrelation"),
                numbers=packing.numbers("start", "stop", "lower", "q25", "q50", "q75", "upper"),
            )
            .with_columns(pl.col(pl.Float64).fill_nan(None))
        )
        self.posteriors = ByDomain(report.in_order(packed))
        self.exact = ByDomain(
            self.run.tables["prior_curves"].select(
                "domain",
                "code",
                "indicator",
                packing.curve("posterior"),
                numbers=packing.numbers("start", "stop"),
            )
        )

    def content(self, page: Page) -> dict[str, Any] | None:
        exact = {
            row.indicator: {"numbers": row.numbers, "posterior": row.posterior}
            for row in self.exact[page.key]
        }
        charted = ("method", "numbers", "density", "trace", "autocorrelation")
        parameters = [
            (
                indicator,
                fits,
                {
                    "unit": self.say.indicators[indicator]["unit"],
                    "draws": self.report.config.sampler.draws,
                    "fits": [{name: getattr(fit, name) for name in charted} for fit in fits],
                    "exact": exact.get(indicator),
                },
            )
            for indicator, fits in grouped(self.posteriors[page.key], "indicator").items()
        ]
        return {"parameters": parameters} if parameters else None
