"""The query, run in real databases, gives predict's answers."""

from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from itertools import product
from unicodedata import normalize

import numpy as np
import pytest

from oddsmith.export.sql.query import export_sql
from oddsmith.schemas.scoring import Axis, Lookup, Slope
from tests.export.databases import POSITION
from tests.export.models import (
    DOUBLE,
    ORDER_TYPES,
    TEXT,
    assert_agrees,
    category_model,
    order_columns,
    orders_model,
    trained,
    with_outcome,
    with_terms,
)
from tests.training.flexible.known import corner, normal, requests


def encoding(file, name):
    return next(each for each in file.scoring.encodings if each.name == name)


def new_orders():
    columns = order_columns(120, seed=3, gaps=0.15)
    columns["carrier"][:8] = ["Hermes", " dhl ", "ROYAL\xa0MAIL\t", "", "N/A", "null", "na", "None"]
    columns["weight"][:3] = [float("nan"), -1e6, 1e6]
    columns["ordered"][:2] = [datetime(1969, 12, 28, 23, 59, 59, 999_999), datetime(2040, 2, 29, 3)]
    return columns


@pytest.mark.parametrize("gaps", [0.05, 0], ids=["gaps in training", "none in training"])
def test_numbers_categories_dates_and_lead_times(database, gaps):
    file = orders_model(gaps)
    assert {each.kind for each in file.scoring.encodings} == {"numeric", "categorical", "date", "lead_time"}
    columns = new_orders()
    assert encoding(file, "city").pooled
    assert set(columns["city"]) - set(encoding(file, "city").levels)
    assert_agrees(database, file, columns, ORDER_TYPES)
    assert database.names == ["label", "probability", POSITION, *columns]


def test_a_flexible_model(database):
    file = orders_model(terms="flexible")
    assert any(len(lookup.axes) == 2 for lookup in file.scoring.lookups)
    assert_agrees(database, file, new_orders(), ORDER_TYPES)


def test_crosses_of_ids(database):
    table = requests(3000, managers=60).table
    file = trained(table[:2500].to_dict("list"), terms="flexible")
    assert {len(lookup.axes) for lookup in file.scoring.lookups if lookup.cells} == {2, 3}
    columns = table[2500:].drop(columns="y").to_dict("list")
    columns["manager"][:4], columns["resource"][3:6] = [None, "new", " m7", None], [None, "new", "R1"]
    columns["amount"][5:8] = [None, None, 1e6]
    assert_agrees(database, file, columns, dict.fromkeys(columns, TEXT) | {"amount": DOUBLE})


def test_a_cross_of_many_cells_is_packed(database):
    table = requests(6000).table
    file = trained(table[:5800].to_dict("list"), terms="flexible")
    cells = [len(lookup.cells) for lookup in file.scoring.lookups if lookup.cells]
    assert max(cells) > 500
    assert len(export_sql(file, database.dialect)) < 60 * sum(cells) + 150_000
    columns = table[5800:].drop(columns="y").to_dict("list")
    columns["manager"][:50], columns["resource"][50:52] = columns["manager"][100:150], [None, "new"]
    assert_agrees(database, file, columns, dict.fromkeys(columns, TEXT) | {"amount": DOUBLE})


def test_a_rule_and_its_blanks(database):
    table = corner(4200).table
    file = trained(table[:4000].to_dict("list"), terms="flexible")
    assert any(len(lookup.axes) == 4 for lookup in file.scoring.lookups)
    rows = table[4000:].drop(columns="y")
    columns = rows.astype(object).mask(np.random.default_rng(0).random(rows.shape) < 0.2, None).to_dict("list")
    assert_agrees(database, file, columns, dict.fromkeys(columns, DOUBLE) | {"mode": TEXT})


def test_a_table_of_three_features(database):
    table = normal(3000, 3, lambda x: 3 * np.tanh(x[0] * x[1] * (1 + 2 * np.sign(x[2])))).table
    file = trained(table[:2800].to_dict("list"), terms="flexible")
    assert any(len(lookup.axes) == 3 and lookup.cells is None for lookup in file.scoring.lookups)
    columns = table[2800:].drop(columns="y").to_dict("list")
    columns["x0"][:2] = columns["x2"][1:3] = [None, None]
    assert_agrees(database, file, columns, dict.fromkeys(columns, DOUBLE))


def test_every_shape_of_term(database):
    file, random = orders_model(), np.random.default_rng(0)
    cities = len(encoding(file, "city").levels) + 3
    axes = [
        Axis(feature="weight", part="number", edges=[0.1, 4.35, 7.7, 12.000000000000002], size=6),
        Axis(feature="items", part="number", edges=[], size=2),
        Axis(feature="city", part="level", groups=random.integers(0, 4, cities).tolist(), size=4),
        Axis(feature="carrier", part="level", size=7),
        Axis(feature="ordered", part="time_of_day", groups=[0, 0, 1, 1, 2, 2, 0, 1, 2], size=3),
    ]
    shapes = [[axis] for axis in axes] + [[a, b] for a, b in product(axes, axes) if a is not b]
    lookups = [
        Lookup(axes=shape, effects=random.normal(0, 0.2, np.prod([axis.size for axis in shape])).round(1).tolist())
        for shape in shapes
    ]
    slopes = [
        Slope(feature="weight", centre=centre, fill=-0.5, low=low, high=high, slope=slope)
        for centre, low, high, slope in [(-3, -2, 9.5, -0.1), (8, 5, None, 1e-7), (2, None, 7, 1e-7)]
    ]
    columns = new_orders()
    columns["weight"][3:9] = [0.1, 4.35, 7.7, 12, 12.000000000000002, 9.5]
    assert_agrees(database, with_terms(file, slopes=slopes, lookups=lookups), columns, ORDER_TYPES)


def test_a_model_with_no_terms_that_matter(database):
    assert_agrees(database, with_terms(orders_model(), slopes=[], lookups=[]), new_orders(), ORDER_TYPES)


FOREIGN = [
    "München",
    "ÉVRY",
    "Straße",
    "Москва",
    "Йошкар-Ола",
    "ΟΔΟΣ",
    "İstanbul",
    "Istanbul",
    "서울",
    "ｶﾞｽ m²",
    "½ ™ 🚚",
]


def test_levels_beyond_ascii_in_any_case_and_unicode_form(database):
    changes = (str, str.lower, str.upper, str.swapcase, str.title, lambda text: f"\u3000{text} ")
    cells = [normalize(form, change(level)) for level in FOREIGN for change in changes for form in ("NFC", "NFD")]
    cells += ["Munchen", "мОсКвА", "STRASSE"]
    probabilities = assert_agrees(database, category_model(FOREIGN, seed=1), {"kind": cells}, {"kind": TEXT})
    assert len(set(probabilities)) > len(FOREIGN) // 2


def test_more_letters_that_fold_to_several_than_sqlite_can_nest(database):
    levels = [*(f"size {sign}" for sign in "¼½¾⅓⅔⅛⅜⅝⅞™№㎏㎞ﬁﬂßİ"), "Ü", "1,5"]
    assert_agrees(database, category_model(levels, decimal=","), {"kind": [*levels, "1,50", "1.5"]}, {"kind": TEXT})


@pytest.mark.parametrize(
    ("kind", "cells"),
    [
        ("INTEGER", [3, 0, -1, 10, 1000, 7, None]),
        ("BIGINT", [9007199254740993, 9007199254740992, 3]),
        (DOUBLE, [3.0, 2.5, -0.0, 0.1 + 0.2, 0.3, 1e-7, 10.0, float("nan"), None]),
        ("NUMERIC(9, 2)", ["3.00", "2.50", "10.00", "4.00"]),
        (TEXT, ["3", "3.0", " 3 ", "003", "03", "+3", "3.", "2.50", "1E3", "1e+3", "10", "NA", "-", "x", "1e+999"]),
    ],
)
def test_levels_that_are_numbers_match_by_value(database, kind, cells):
    file = category_model([3, "003", 2.5, 0, -1, 10, 1000, 0.1 + 0.2, 1e-7, "9007199254740993", None])
    assert_agrees(database, file, {"kind": cells}, {"kind": kind})


def test_levels_that_are_booleans(database):
    file = category_model([True, False, True, None, False])
    assert len(set(assert_agrees(database, file, {"kind": [True, False, None]}, {"kind": "BOOLEAN"}))) == 3


@pytest.mark.parametrize(
    ("kind", "cells"),
    [("BOOLEAN", [True, False, None]), ("REAL", [0.1, 0.7, 1234.56]), ("BIGINT", [2**40, -1]), (TEXT, ["1.5", "2"])],
)
def test_numbers_of_any_type(database, kind, cells):
    file = trained({"x": [0, 1, 2, 3, 4, 5] * 5, "y": [0, 0, 1, 0, 1, 1] * 5})
    steep = with_terms(file, slopes=[Slope(feature="x", centre=float(cells[0]), fill=0.01, slope=3)])
    assert_agrees(database, steep, {"x": cells}, {"x": kind})


def test_exact_decimals(database):
    if database.dialect == "sqlite":
        pytest.skip("SQLite has no decimal type")
    file = trained(with_outcome({"x": [0.5, 1.25, 2, 3.75] * 20}))
    assert_agrees(database, file, {"x": [Decimal("1.10"), Decimal("-300.07")]}, {"x": "NUMERIC(9, 2)"})


def test_the_missing_option_of_training_holds(database):
    days = [date(2024, 1, 1) + timedelta(day) for day in range(11)]
    columns = {
        "x": [1.5, 2, -999, 4, 7] * 132,
        "kind": ["a", "b", "unknown"] * 220,
        "day": [*days, date(1900, 1, 1)] * 55,
    }
    file = trained(with_outcome(columns), missing=["-999", "Unknown", "1900-01-01"])
    types = {"x": DOUBLE, "kind": TEXT, "day": "DATE"}
    assert_agrees(database, file, {name: cells[:12] for name, cells in columns.items()}, types)


def test_sqlite_reads_the_clock_as_written_and_blank_text_as_missing(database):
    if database.dialect != "sqlite":
        pytest.skip("the others have typed columns")
    columns = new_orders()
    zone = timezone(timedelta(hours=-7))
    columns["ordered"] = [moment and moment.replace(tzinfo=zone) for moment in columns["ordered"]]
    columns["weight"][:3] = ["", "n/a", "12.5"]
    assert_agrees(database, orders_model(), columns, ORDER_TYPES)


def test_extreme_log_odds(database):
    file = trained({"x": [0, 1, 2, 3, 4, 5] * 5, "y": [0, 0, 1, 0, 1, 1] * 5})
    cells = [-1e90, -1e4, -1050, -40, 40, 1050, 1e4, 1e90]
    probabilities = assert_agrees(database, file, {"x": cells}, {"x": DOUBLE})
    assert probabilities[0] < 1e-300
    assert probabilities[-1] == 1


def test_thousands_of_levels(database):
    file, random = category_model(["a", "b"]), np.random.default_rng(0)
    levels = [f"Город {number}" for number in range(4000)]
    many = encoding(file, "kind").model_copy(
        update={"levels": levels[:2500], "pooled": 1500, "pooled_names": levels[2500:]}
    )
    lookup = Lookup(axes=[Axis(feature="kind", part="level", size=2503)], effects=random.normal(size=2503).tolist())
    file = with_terms(file, encodings=[many], lookups=[lookup], baselines=[])
    assert_agrees(database, file, {"kind": [*levels[::97], "Деревня"]}, {"kind": TEXT})


def test_more_terms_than_an_expression_may_be_deep(database):
    random = np.random.default_rng(0)
    columns = {f"x{number}": random.normal(size=40).tolist() for number in range(150)}
    file = trained(with_outcome(columns), method="penalized", l2=50)
    file = with_terms(file, slopes=file.scoring.slopes * 8)
    assert len(file.scoring.slopes) > 1000
    assert_agrees(database, file, {name: cells[:5] for name, cells in columns.items()}, dict.fromkeys(columns, DOUBLE))


def test_an_input_column_named_probability_does_not_decide_the_label(database):
    columns, types = new_orders() | {"probability": [1.0] * 120}, ORDER_TYPES | {"probability": DOUBLE}
    if database.dialect == "postgres":
        with pytest.raises(Exception, match='"probability" is ambiguous'):
            assert_agrees(database, orders_model(), columns, types)
    else:
        assert_agrees(database, orders_model(), columns, types)


def test_outputs_step_aside_for_the_training_tables_own_columns(database):
    columns = {"Probability": [0.1, 0.5, 0.9] * 20, "label": ["a", "b"] * 30}
    query = export_sql(trained(with_outcome(columns)), database.dialect)
    database.run(query, columns, {"Probability": DOUBLE, "label": TEXT})
    assert database.names == ["predicted_label", "predicted_probability", POSITION, "Probability", "label"]


def test_a_missing_column_is_an_error(database):
    query = export_sql(category_model(["a", "b"]), database.dialect)
    with pytest.raises(Exception, match="kind"):
        database.run(query, {"other": ["a"]}, {"other": TEXT})
