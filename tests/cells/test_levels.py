import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.cells import Column, LevelReader, level_key, read_levels
from oddsmith.errors import InvalidValue
from oddsmith.schemas.options import ReadingOptions
from tests.cells.forms import PLAIN, forms

GROUPS = [
    [3, 3.0, "3", " 3.00 "],
    ["003"],
    [1, 1.0, "1"],
    [True, "TRUE", "true"],
    [0, -0.0, "-0"],
    [0.00001, "1e-05", "0.000010"],
    ["12345678901234567890", 12345678901234567890],
    ["12345678901234567891"],
    ["Mirabié", "MIRABIE\u0301", "\u00a0mirabié\0"],
    ["Straße", "STRASSE"],
    ["DHL", "ＤＨＬ"],
    ["1,5"],
    ["1E5"],
]


def test_which_cells_are_one_level():
    keys = [set(map(level_key, group)) for group in GROUPS]
    assert all(len(group) == 1 for group in keys)
    assert len(set.union(*keys)) == len(GROUPS)
    assert level_key("1,50", ",") == level_key(1.5)


def test_levels_are_sorted_and_take_their_commonest_spelling():
    for column in forms(["ups", " DHL", "dhl", "DHL", "NULL", None, "NA", "2.0"]):
        levels = read_levels(column, PLAIN)
        assert (levels.keys, levels.spellings) == (["2", "dhl", "na", "ups"], ["2", "DHL", "NA", "ups"])
        assert levels.codes[:8].tolist() == [3, 1, 1, 1, -1, -1, 2, 0]


def test_na_is_missing_among_numbers():
    assert read_levels(Column("x", ["1", "0", "NA"]), PLAIN).codes.tolist() == [1, 0, -1]
    assert LevelReader({"0": 0, "1": 1}, 7, 8, 9).read(Column("x", ["NA"]), PLAIN) == [7]
    assert LevelReader({"eu": 0}, 7, 8, 9).read(Column("x", ["NA"]), PLAIN) == [8]


def test_a_dictionarys_unused_values_are_no_levels():
    chunks = [pa.DictionaryArray.from_arrays([2, None], ["a", "b", "c"]), pa.DictionaryArray.from_arrays([0], ["d"])]
    levels = read_levels(Column("x", pa.chunked_array(chunks)), PLAIN)
    assert (levels.keys, levels.codes.tolist()) == (["c", "d"], [0, -1, 1])


def test_nested_values_are_refused():
    for column in (Column("x", ["a", [1]]), Column("x", pa.chunked_array([[None, {"a": 1}]]))):
        with pytest.raises(InvalidValue) as refusal:
            read_levels(column, PLAIN)
        assert refusal.value.errors[0]["row_index"] == 1


def test_the_reader_tells_true_from_one_in_any_order():
    reader = LevelReader({"1": 0, "true": 1, "dhl": 2, "2": 3}, missing=7, unseen=8, invalid=9)
    cases = [(1, 0), (True, 1), (1.0, 0), (False, 8), (" Dhl", 2), (2.0, 3), (None, 7), ("?", 7), ("x", 8), ({}, 9)]
    for order in (cases, cases[::-1]):
        cells, codes = map(list, zip(*order, strict=True))
        for column in forms(cells):
            assert list(reader.read(column, PLAIN))[: len(codes)] == codes


def test_the_missing_option_is_not_remembered():
    reader = LevelReader({"a": 0}, 7, 8, 9)
    for column in forms(["a", "tbd"]):
        assert list(reader.read(column, ReadingOptions(missing=["TBD"])))[:2] == [0, 7]
        assert list(reader.read(column, PLAIN))[:2] == [0, 8]


def test_values_echo_cells_exactly():
    cells = ["00123", " x ", "", None]
    assert all(column.values()[:4] == cells for column in forms(cells))
    assert Column("x", pa.chunked_array([[1.5, np.nan, np.inf]])).values() == [1.5, None, "inf"]
    assert Column("x", [{"a": [1]}, True]).values() == ['{"a":[1]}', True]


NUMERALS = st.from_regex(r"-?\d{1,20}([.,]\d{1,3})?", fullmatch=True)
CELLS = st.text() | NUMERALS | st.floats(allow_nan=False, allow_infinity=False) | st.booleans()


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(CELLS), st.sampled_from([None, ","]))
def test_a_spelling_has_its_levels_key_in_any_row_order(cells, decimal):
    levels = read_levels(Column("x", cells), PLAIN, decimal)
    assert [level_key(spelling, decimal) for spelling in levels.spellings] == levels.keys
    assert read_levels(Column("x", cells[::-1]), PLAIN, decimal).spellings == levels.spellings
