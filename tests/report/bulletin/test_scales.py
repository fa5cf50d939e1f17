import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza.config.report import Report
from certeza.report.bulletin.scales import tick_labels, ticks
from certeza.report.language import Language

figures = st.floats(-1e12, 1e12).map(lambda value: round(value, 6))


@settings(max_examples=300)
@given(figures, figures, st.integers(3, 8))
def test_ticks_span_the_figures_in_few_even_steps(a, b, steps):
    low, high = sorted([a, b])
    found = np.array(ticks(low, high, steps))
    gaps = np.diff(found)
    assert 1 <= gaps.size <= steps
    assert np.allclose(gaps, gaps[0], rtol=1e-3)
    assert found[0] <= low + 1e-3 * gaps[0] and high - 1e-3 * gaps[0] <= found[-1]


def test_labels_have_the_decimals_they_need():
    words = Language(Report(language="pt"))
    assert tick_labels(ticks(0.036, 0.145, 6), "rate", words)[:2] == ["2,5", "5,0"]
    assert tick_labels(ticks(7532, 15851, 6), "currency", words)[:2] == ["6.000", "8.000"]
    assert tick_labels([5e5, 1.5e6], "currency", words) == ["0,5\xa0M", "1,5\xa0M"]
