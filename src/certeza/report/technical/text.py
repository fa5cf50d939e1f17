"""The wording that only the technical report needs: finer figures, and names of models."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from markupsafe import Markup, escape

from certeza.report.language import EMPTY, catalogue
from certeza.report.wording import Wording
from certeza.results.columns import Method
from certeza.results.run import Run

METHODS = Method.categories.to_list()
# For each grade of an estimate and each status of a public figure: its style and its mark.
STYLES = {
    "reliable": ("good", ""),
    "published": ("good", ""),
    "weak": ("caution", "*"),
    "unreliable": ("bad", "†"),
    "confidential": ("bad", "§"),
    "not available": ("note", ""),
}
# Replicates number a thousand, so a smaller probability is known only to be small.
LEAST_P = 0.002

# What a number is multiplied by (1, or 100 for a percentage), and its decimals.
Scale = tuple[int, int]


@cache
def form(scale: Scale) -> str:
    """The format of one table cell."""
    factor, decimals = scale
    return f"<td>{{:z_.{decimals}{'%' if factor == 100 else 'f'}}}"


class _Empty:
    def __format__(self, _: str) -> str:
        return EMPTY


class Text(Wording):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.names = {name: self.indicator(name) for name in self.indicators}
        self.methods = {name: self.method(name) for name in METHODS}
        self.qualities = {name: self.quality(name) for name in STYLES}
        self.statuses = {name: style for name, (style, _) in STYLES.items()}
        # For a row's or a column's heading, whose figures then need no symbol.
        self.headings = {name: self._heading(name) for name in self.indicators}
        # A digit more than is published, so that errors and differences between methods show.
        self.scales = {
            name: (
                100 if row["unit"] == "rate" else 1,
                self.decimals(name) and self.decimals(name) + 1,
            )
            for name, row in self.indicators.items()
        }

    def _heading(self, indicator: str) -> Markup:
        if self.indicators[indicator]["unit"] not in ("rate", "currency"):
            return escape(self.names[indicator])
        return Markup("{} <small>({})</small>").format(self.names[indicator], self.unit(indicator))

    def cells(self, scale: Scale, *values: float | None) -> Markup:
        """A table cell for each value, multiplied and rounded as `scale` says."""
        return self.fill(form(scale) * len(values), values)

    def fill(self, cells: str, values: Sequence[float | None]) -> Markup:
        """Cells made with `form`, filled all at once: a page has a thousand numbers."""
        if None in values:
            values = [_Empty() if value is None else value for value in values]  # type: ignore[misc]
        return Markup(self.localise(cells.format(*values).replace("%", "")))

    def published(self, cell: Any) -> Markup:
        """The cells of a public figure's estimate, error and bounds, with the bulletin's digits."""
        factor = self.scales[cell.indicator][0]
        figure = form((factor, self.decimals(cell.indicator, cell.decimals)))
        # An amount's error is rounded too, and is printed with the digits that it has.
        digits = f"{factor * (cell.se or 0):.6f}".partition(".")[2].rstrip("0")
        error = self.scales[cell.indicator] if cell.decimals is None else (factor, len(digits))
        cells = figure + form(error) + figure * 2
        return self.fill(cells, [cell.estimate, cell.se, cell.lower, cell.upper])

    def marked(self, row: Any) -> Markup:
        """A cell with an estimate, the marks of its grade and, below them, its interval."""
        if row is None or row.estimate is None:
            return Markup(f"<td>{EMPTY}")
        style, mark = STYLES[row.grade]
        marks = mark + "ᵐ" * (row.method != "direct")
        figure = self.bare(row.indicator, row.estimate, getattr(row, "decimals", None))
        opening = '<td class="unreliable">' if style == "bad" else "<td>"
        marks = marks and f"<b>{marks}</b>"
        return Markup(f"{opening}{figure}{marks}<small>{self.interval(row)}</small>")

    def p_value(self, p: float) -> str:
        return f"< {self.number(LEAST_P, 3)}" if p < LEAST_P else self.number(p, 3)

    def distribution(self, text: str) -> str:
        """Such as "Beta(0,5; 0,5)" where the decimal mark is a comma."""
        family, _, arguments = text.partition("(")
        if f"prior.family_{family}" in catalogue():
            family = self(f"prior.family_{family}")
        if self.decimal_mark == ",":
            arguments = arguments.replace(",", ";")
        return f"{family}({self.localise(arguments)}"

    def listed(self, indicators: Iterable[str]) -> str:
        return "; ".join(self.parameter(name) for name in dict.fromkeys(indicators))

    def affected(self, indicators: list[str]) -> str:
        """What a warning affects among the published figures."""
        key = "technical.affects" if indicators else "technical.affects_none"
        return self(key, names=self.listed(indicators))

    def parameter(self, name: str) -> str:
        """An indicator, a factor of a multinomial such as education[2], or another quantity."""
        if name in self.names:
            return self.names[name]
        indicator, _, number = name.removesuffix("]").rpartition("[")
        if settings := self.config.indicators.get(indicator):
            label = settings.label or indicator
            return self("prior.factor", name=label, first=number, second=int(number) + 1)
        part, beta, column = name.partition(".beta.")
        part, _, term = (part, "", f"beta.{column}") if beta else name.rpartition(".")
        if part in self.names:
            return f"{self.names[part]}: {self.term(term)}"
        return name

    def term(self, name: str) -> str:
        """A small-area model's "intercept", "sigma" or "beta.<column>", with any "=<category>"."""
        key = f"small_area.{name.removeprefix('beta.:')}"
        if key in catalogue():
            return self(key)
        column, is_category, code = name.removeprefix("beta.").partition("=")
        return self.column(column) + (f": {self.category(column, code)}" if is_category else "")

    def category(self, predictor: str, code: str) -> str:
        named = self.by_code(self.labels(predictor).codes, [code])
        return named.get(code) or code or self("small_area.census_missing")

    def model(self, name: str, method: str = "bayes") -> str:
        if method == "bayes_unweighted":
            name = name.removesuffix("_unweighted")
        if name.startswith("user-"):
            settings = self.config.indicators[name.removeprefix("user-")]
            label = settings.label or name.removeprefix("user-")
            return self(f"technical.model_{settings.model}", name=label)
        if name.startswith("small_area-"):
            return self("small_area.model_of", name=self.names[name.removeprefix("small_area-")])
        key = f"technical.model_{name}" if name != "small_area_unit" else "small_area.kind_unit"
        return self(key) if key in catalogue() else name
