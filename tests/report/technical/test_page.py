from pathlib import PurePosixPath, PureWindowsPath

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from certeza.report.pages import file_name


@pytest.mark.parametrize("code", ["1", "00101", "-1", "1.5", "North_2", "San Juan", "Ñuble"])
def test_a_plain_code_names_its_page(code):
    assert file_name(code) == f"{code}.html"


@settings(max_examples=100)
@given(st.sets(st.text("ab1./\\:~ <\"'\0\né*", max_size=4), min_size=2))
@example({"../x", "..\\x", "x", "", ".", "..", "NUL", "com1.a", "é" * 200, "é" * 201, "x\n"})
def test_any_codes_get_safe_and_distinct_names(codes):
    names = {file_name(code) for code in codes}
    assert len(names) == len(codes)
    for name in names:
        assert PurePosixPath(name).name == PureWindowsPath(name).name == name
        assert name.split(".")[0].upper() not in ("", "NUL", "COM1")
        assert not set(name) & set("<>:\"'*\0\n")
        assert len(name.encode()) < 128
