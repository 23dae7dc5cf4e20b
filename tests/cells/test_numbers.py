import decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oddsmith.cells import Column, count_cells, read_numbers, settle_dates, settle_numbers
from oddsmith.errors import AmbiguousFormat, InvalidValue
from oddsmith.schemas.formats import NumberFormat
from oddsmith.schemas.options import ReadingOptions
from tests.cells.forms import PLAIN, among_names, forms, listed


def train(column, options=PLAIN, hint=None):
    format = settle_numbers(column.name, count_cells(column, options), options, hint)
    return format, read_numbers(column, format, options)


@pytest.mark.parametrize(
    ("text", "value", "unit"),
    [
        ("12", 12, None),
        (" 12.5 ", 12.5, None),
        ("+.5", 0.5, None),
        ("5.", 5, None),
        ("-1.5e-3", -0.0015, None),
        ("1,5E+03", 1500, None),
        ("1.234e2", 123.4, None),
        ("0,125", 0.125, None),
        ("1234,567", 1234.567, None),
        ("1,234.5", 1234.5, None),
        ("1.234,5", 1234.5, None),
        ("1,234,567", 1234567, None),
        ("1.234.567", 1234567, None),
        ("1 234,5", 1234.5, None),
        ("1\u202f234\u202f567", 1234567, None),
        ("1'234.50", 1234.5, None),
        ("12,34,567.5", 1234567.5, None),
        ("−7", -7, None),
        ("12,50-", -12.5, None),
        ("(1,234.50)", -1234.5, None),
        ("１２．５", 12.5, None),
        ("\u200e12\0", 12, None),
        ('="12"', 12, None),
        ("$1,234.50", 1234.5, "$"),
        ("-$5", -5, "$"),
        ("$-5", -5, "$"),
        ("($5.25)", -5.25, "$"),
        (" $ (5.25)", -5.25, "$"),
        ("USD 5", 5, "$"),
        ("1.234,50 €", 1234.5, "€"),
        ("R$ 9,90", 9.9, "r$"),
        ("12.5%", 12.5, "%"),
        ("12,5\u00a0%", 12.5, "%"),
        ("3kg", 3, "kg"),
        ("3 Kgs", 3, "kg"),
        ("36 months", 36, "month"),
        ("5 pallets", 5, "pallet"),
        ("21.5 °C", 21.5, "°c"),
    ],
)
def test_a_number_with_one_reading(text, value, unit):
    for column in forms([text]):
        format, reading = train(column)
        assert (format.unit, listed(reading.values, 1), list(reading.words)) == (unit, [value], [])
    assert train(among_names(text))[1].values[0] == value


@pytest.mark.parametrize(
    "text",
    ["abc", "4A", "11th", "3D", "10k", "1.2.3", "1,2,3", "12,34.5", "1 2", "1-2", "--5",
     "(5", "< 0 DM", "1_0", "0x1F", "5,"]
)  # fmt: skip
def test_a_word_is_no_number(text):
    for column in forms([text, "1"]):
        found, reading = count_cells(column, PLAIN), read_numbers(column, NumberFormat(), PLAIN)
        assert found.words == found.numbers == len(column) / 2
        assert (listed(reading.values, 2), reading.words[0]) == ([None, 1], 0)


def test_missing_markers():
    hard, soft = [None, "", " ", "NULL", "n/a", "#N/A", "?", "#DIV/0!"], ["NA", "None", "NaN", "-"]
    for column in forms([*hard, *soft, "1"]):
        copies = len(column) // 13
        found, reading = count_cells(column, PLAIN), read_numbers(column, NumberFormat(), PLAIN)
        assert (found.blanks, found.words, found.numbers) == (8 * copies, 0, copies)
        assert (listed(reading.values, 13), len(reading.words)) == ([None] * 12 + [1], 0)
    assert all(read_numbers(among_names(cell), NumberFormat(), PLAIN).words[0] == 1 for cell in hard + soft)


@pytest.mark.parametrize("cells", [["-999", "-999.0", "1"], [-999, -999.0, 1], [" Unknown", "-999", "1"]])
def test_the_missing_option_matches_by_value(cells):
    options = ReadingOptions(missing=["-999", "unknown"])
    typed = [] if type(cells[0]) is str else [Column("x", pa.chunked_array([cells * 30]))]
    for column in [*forms(cells), *typed]:
        assert listed(read_numbers(column, NumberFormat(), options).values, 3) == [None, None, 1]
        assert count_cells(column, options).numbers == len(column) / 3


@pytest.mark.parametrize("cell", ["inf", "-Infinity", "1e999", [1], {"a": 1}])
def test_infinity_and_nested_values_are_invalid(cell):
    for column in forms(["1", cell]):
        reading = read_numbers(column, NumberFormat(), PLAIN)
        assert (listed(reading.values, 2), reading.invalid[0][0], len(reading.words)) == ([1, None], 1, 0)


def test_typed_infinity_is_invalid():
    for copies in (1, 50):
        reading = read_numbers(Column("x", pa.chunked_array([[1.0, np.inf] * copies])), NumberFormat(), PLAIN)
        assert (listed(reading.values, 2), reading.invalid[0]) == ([1, None], (1, "is infinite"))


def test_booleans_are_words_that_read_as_one_and_zero():
    for column in forms([True, False, "TRUE", 1]):
        assert listed(read_numbers(column, NumberFormat(), PLAIN).values, 4) == [1, 0, 1, 1]
        assert count_cells(column, PLAIN).words == 0.75 * len(column)


@pytest.mark.parametrize(
    ("cells", "option", "stored", "hint", "first"),
    [
        (["7,225", "211,3375"], None, None, ".", 7.225),
        (["1,234", "12.5"], None, None, None, 1234),
        (["1.234", "1.234.567"], None, None, ".", 1234),
        (["1.234", "0.125"], None, None, None, 1.234),
        (["1.234", "2"], None, None, ".", 1.234),
        (["1,234"], None, ",", ".", 1.234),
        (["1.234"], None, ",", ".", 1234),
        (["1,234"], ".", ",", None, 1234),
        (["1.234", "2.5"], ",", ".", None, 1234),
        (["2.5", "1.5"], None, ",", None, 2.5),
        ([1.234, "2,5"], None, ",", None, 1.234),
        (["1,234", "2"], None, None, ".", None),
        (["1.234", "2"], None, None, None, None),
        (["1.234", "2.5"], None, ",", ".", None),
        (["1,234", "2,5"], None, ".", ".", None),
        (["1,234", "2,5", "2.5"], None, None, None, None),
    ],
)
def test_two_way_numbers_follow_option_then_stored_then_column(cells, option, stored, hint, first):
    format = NumberFormat(decimal=stored)
    for column in forms(cells, hint=hint):
        if first is not None:
            assert read_numbers(column, format, ReadingOptions(decimal=option)).values[0] == first
            continue
        with pytest.raises(AmbiguousFormat) as refusal:
            read_numbers(column, format, PLAIN)
        fault = refusal.value.errors[0]
        assert (fault["option"], fault["column"], fault["row_index"], fault["value"]) == ("decimal", "x", 0, cells[0])
        assert {read_numbers(column, format, ReadingOptions(decimal=mark)).values[0] for mark in ".,"} == {1.234, 1234}


@pytest.mark.parametrize(
    ("cells", "hint", "mark"),
    [
        (["1.234", "5"], ".", "."),
        (["1,234", "5"], ",", ","),
        (["1,234", "2.5"], ",", "."),
        (["1", "5"], ".", None),
        (["1,234", "5"], ".", "refused"),
        (["1.234", "5"], ",", "refused"),
        (["1.234", "5"], None, "refused"),
        (["1.234", "1,234"], ".", "refused"),
    ],
)
def test_a_hint_only_confirms_a_plain_decimal(cells, hint, mark):
    for column in forms(cells):
        if mark == "refused":
            with pytest.raises(AmbiguousFormat, match="decimal"):
                train(column, hint=hint)
            assert train(column, ReadingOptions(decimal=","), hint)[0].decimal == ","
        else:
            assert train(column, hint=hint)[0].decimal == mark


@pytest.mark.parametrize("cells", [["5 kg", "6 lb"], ["$5", "€6"], ["12%", "0.15"], ["12%", 0.15]])
def test_mixed_units_are_refused(cells):
    for column in forms(cells):
        with pytest.raises(InvalidValue, match="mixes units"):
            train(column)


def test_a_few_cells_with_a_unit_do_not_give_it_to_plain_numbers():
    for column in forms(["5 lb", "2", "3"], "weight_kg"):
        format, reading = train(column)
        assert (format.unit, reading.invalid[0]) == (None, (0, "is in lb, and the column holds plain numbers"))
    for cells, name in ((["5 kg", "2", "3"], "weight_kg"), (["5%", "0", 0], "discount")):
        assert all(train(column)[1].values[0] == 5 for column in forms(cells, name))


def test_addresses_are_not_numbers_with_units():
    for column in forms(["12 Main", "10 Downing", "4 Privet"]):
        found = count_cells(column, PLAIN)
        assert (found.numbers, found.words, found.distinct_words) == (0, len(column), 3)


@pytest.mark.parametrize(
    ("cell", "name", "unit", "fits"),
    [
        ("5", "x", "kg", True),
        ("5 lb", "x", "kg", False),
        ("€5", "x", "$", False),
        ("$5", "x", None, True),
        ("5 kg", "weight_kg", None, True),
        ("5 lb", "weight_kg", None, False),
        ("5%", "rate %", None, False),
    ],
)
def test_a_unit_must_fit_the_training_column(cell, name, unit, fits):
    for column in forms([cell], name):
        reading = read_numbers(column, NumberFormat(unit=unit), PLAIN)
        assert (listed(reading.values, 1), bool(reading.invalid)) == ([5 if fits else None], not fits)


def test_a_worksheets_fraction_is_not_taken_for_a_percentage():
    reading = read_numbers(Column("x", [0.12, 12, 0], from_sheet=True), NumberFormat(unit="%"), PLAIN)
    assert (listed(reading.values), [row for row, _ in reading.invalid]) == ([None, 12, 0], [0])


def test_zero_padded_codes_are_counted():
    for column in forms(["00123", "07", "0", "0.5", "10"]):
        assert count_cells(column, PLAIN).padded == 2 * len(column) / 5


def test_surveys_of_blocks_add_up():
    cells = ["1,234", "n/a", "NA", "x", "2,5 kg", "007", "y", "3/4/2024", "13/4/2024"]
    whole = count_cells(Column("x", cells), PLAIN)
    for found in (whole, count_cells(Column("x", cells[:4]), PLAIN) + count_cells(Column("x", cells[4:]), PLAIN)):
        assert (found.blanks, found.numbers, found.dates, found.words) == (1, 3, 2, 2)
        assert (found.distinct_words, found.padded, found.decimal) == (2, 1, ",")
        assert settle_dates("x", found, PLAIN).day_first is True


@pytest.mark.parametrize(
    "array",
    [
        pa.array([0.1, 2, None], pa.float32()),
        pa.array([decimal.Decimal("0.10"), 2, None], pa.decimal128(9, 2)),
        pa.array(["0.1", "2", None], pa.large_string()),
        pa.array(["0.1", "2", None], pa.string_view()),
        pa.array([b"0.1", b"2", None]),
        pa.array([0.1, 2, None]).dictionary_encode(),
        pa.array([0.1, 2, np.nan]),
        pa.array([360_000, 7_200_000, None], pa.duration("ms")),
    ],
    ids=lambda array: str(array.type),
)
def test_every_arrow_type_gives_the_same_doubles(array):
    for copies in (1, 40):
        column = Column("x", pa.chunked_array([array] * copies))
        assert listed(train(column)[1].values) == [0.1, 2, None] * copies


def test_typed_doubles_are_not_copied():
    doubles = np.arange(1000.0)
    values = read_numbers(Column("x", pa.chunked_array([doubles])), NumberFormat(), PLAIN).values
    assert np.shares_memory(values, doubles)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=60, max_size=80))
def test_text_gives_the_same_double_to_the_bit(values):
    for spell in (repr, "{:.17e}".format, lambda value: f" {value!r} kg".replace(".", ",")):
        options = ReadingOptions(decimal="," if "kg" in spell(0.0) else ".")
        for column in forms(list(map(spell, values))):
            assert listed(train(column, options)[1].values, len(values)) == values


@pytest.mark.parametrize("template", ["${:,.2f}", "({:,.1f})", "{:_.2f} €", "{:.4f}%"])
def test_many_distinct_numbers_read_as_each_does_alone(template):
    texts = [template.format(value).replace("_", "\u00a0") for value in np.random.default_rng(0).lognormal(5, 4, 2000)]
    format, together = train(Column("x", pa.chunked_array([texts[:700], texts[700:]])))
    assert listed(together.values) == [read_numbers(Column("x", [text]), format, PLAIN).values[0] for text in texts]
    assert listed(np.abs(together.values)) == [float("".join(c for c in text if c in "0123456789.")) for text in texts]
