import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from certeza.codes import as_codes, as_keys, as_numbers, is_among, number_codes
from certeza.errors import InputError


@pytest.mark.parametrize(
    ("cells", "codes"),
    [
        ([1.0, -0.0, 2.5, None, 13101000100015.0], ["1", "0", "2.5", None, "13101000100015"]),
        (["01", " a ", "", "1.0"], ["01", "a", None, "1.0"]),
        (["1.0", "20", None], ["1", "20", None]),
        (["1", "1.000"], ["1", "1.000"]),
        (["El\u00a0Seibo", "Pin\u0303a"], ["El Seibo", "Piña"]),
    ],
)
def test_code_text(cells, codes):
    assert as_codes(pl.Series(cells)).to_list() == codes


def test_keys_ignore_leading_zeros_and_case():
    assert as_keys(pl.Series(["01", "1.0", "1", "00", "Ab"])).to_list() == [*"1110", "ab"]


@given(
    st.lists(st.none() | st.integers(0, 9) | st.integers(-5, 2**17) | st.sampled_from([0.5, 2.5])),
    st.integers(1, 6),
)
def test_each_number_points_to_its_own_code(numbers, run):
    cells = pl.Series([each for each in numbers for _ in range(run)], dtype=pl.Float64)
    codes, index = number_codes(cells)
    assert codes.cast(pl.Float64).to_list() == sorted(set(numbers) - {None})
    assert [float(codes[at]) if at >= 0 else None for at in index.tolist()] == cells.to_list()


def test_natural_order():
    codes, index = number_codes(pl.Series(["R10", "10", None, "R2", "9", "Área", "R2"]))
    assert codes.to_list() == ["9", "10", "Área", "R2", "R10"]
    assert index.tolist() == [4, 1, -1, 3, 0, 2, 3]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_blank_text_is_no_code(dtype):
    codes, index = number_codes(pl.Series(["b", "", "a", " ", None], dtype=dtype))
    assert (codes.to_list(), index.tolist()) == (["a", "b"], [1, -1, 0, -1, -1])
    assert number_codes(pl.Series([""], dtype=dtype))[1].tolist() == [-1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [pl.Int8, pl.UInt64, pl.Int128, pl.Float16, pl.Float32])
def test_every_type_of_number_gives_the_same_codes(dtype):
    codes, index = number_codes(pl.Series([10, None, 9, 10], dtype=dtype))
    assert (codes.to_list(), index.tolist()) == (["9", "10"], [1, -1, 0, 1])


def test_a_long_code_is_found_among_single_precision_floats():
    cells = pl.Series([99999999999, 5], dtype=pl.Float32)
    assert is_among(cells, [99999999999]).to_list() == [True, False]


@settings(max_examples=40)
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5),
    st.sampled_from([".,", ",.", ", ", ".'"]),
)
def test_grouped_numbers_read_back(cents, marks):
    text = [f"{cent / 100:,.2f}".translate(str.maketrans(".,", marks)) for cent in cents]
    assert as_numbers(pl.Series(text), None).to_list() == [cent / 100 for cent in cents]


@pytest.mark.parametrize("text", [["640", "1.234", "2.313", "873"], ["850", "450.000"]])
def test_thousands_points_among_smaller_numbers_are_not_taken_for_decimals(text):
    with pytest.raises(InputError, match=r"survey\.decimal"):
        as_numbers(pl.Series(text), ".")
    assert as_numbers(pl.Series(text), ".", ",").to_list() == [
        int(t.replace(".", "")) for t in text
    ]


@pytest.mark.parametrize("text", [["1.234", "2.310"], ["1.234", "2", "0"], ["640", "1.234", "1.5"]])
def test_three_decimals_are_read_as_such(text):
    assert as_numbers(pl.Series(text), ".").to_list() == list(map(float, text))
