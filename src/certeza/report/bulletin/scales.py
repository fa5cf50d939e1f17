"""Round numbers for axes and legends. They are taken from published figures alone."""

import math

from certeza.report.language import Language


def ticks(low: float, high: float, steps: int) -> list[float]:
    """Evenly spaced round numbers that span `low` to `high` in `steps` steps at most."""
    span = high - low
    # Figures that are equal, or differ by rounding only, still need a scale.
    if span <= 1e-9 * abs(high):
        span = abs(high) / 10 or 1
        low, high = low - span / 2, high + span / 2
    power = 10.0 ** math.floor(math.log10(span / steps))
    spans = [
        (step, range(math.floor(low / step), math.ceil(high / step) + 1))
        for step in (factor * power for factor in (1, 2, 2.5, 5, 10, 20, 25))
    ]
    step, multiples = next(each for each in spans if len(each[1]) <= steps + 1)
    return [float(f"{multiple * step:.14g}") for multiple in multiples]


def tick_labels(values: list[float], unit: str, words: Language) -> list[str]:
    """With the fewest decimals that state every value in full. Rates are in percent."""
    millions = max(map(abs, values), default=0) >= 1e6
    shown = [value * (100 if unit == "rate" else 1e-6 if millions else 1) for value in values]
    decimals = next(
        (d for d in range(12) if all(math.isclose(round(value, d), value) for value in shown)), 12
    )
    return [words.number(value, decimals) + "\N{NO-BREAK SPACE}M" * millions for value in shown]
