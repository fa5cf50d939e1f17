from base64 import b64decode

import numpy as np
import polars as pl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from certeza.report.technical import packing
from certeza.results.columns import Curve


@settings(max_examples=50)
@given(st.lists(st.none() | st.integers(-(10**6), 10**6).map(lambda x: x / 64), min_size=1))
@example([3.0, 3.0])
@example([None, None])
def test_a_packed_curve_keeps_its_values_and_its_gaps(values):
    table = pl.DataFrame({"curve": [values]}, {"curve": Curve})
    count, low, high, encoded = table.select(packing.curve("curve")).item().split(" ")
    levels, span = np.frombuffer(b64decode(encoded), np.uint8), float(high) - float(low)
    unpacked = np.where(levels == packing.GAP, np.nan, float(low) + span * (levels / 254))
    assert count == "1"
    tolerance = np.nan_to_num(span) / 500
    np.testing.assert_allclose(unpacked, np.array(values, float), rtol=1e-6, atol=tolerance)
