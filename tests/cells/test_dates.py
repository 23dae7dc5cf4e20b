import datetime as dt
import zoneinfo

import numpy as np
import pyarrow as pa
import pytest

from oddsmith.cells import Column, count_cells, read_dates, settle_dates
from oddsmith.errors import AmbiguousFormat, InvalidValue
from oddsmith.schemas.formats import DateFormat
from oddsmith.schemas.options import ReadingOptions
from tests.cells.forms import PLAIN, among_names, forms, listed

EPOCH = dt.datetime(1970, 1, 1)


def seconds(iso):
    return (dt.datetime.fromisoformat(iso) - EPOCH).total_seconds()


def train(column, options=PLAIN):
    return read_dates(column, settle_dates(column.name, count_cells(column, options), options), options)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-02-29", "2024-02-29"),
        (" 2024/2/9 ", "2024-02-09"),
        ("2024-03-04T21:05:09.999Z", "2024-03-04T21:05:09"),
        ("2024-03-04 21:05:09-05:00", "2024-03-04T21:05:09"),
        ("2024-03-04 21:05:09 +0530", "2024-03-04T21:05:09"),
        ("2024-03-04 21:05:09+00", "2024-03-04T21:05:09"),
        ("2024-03-04 21:05:09 UTC", "2024-03-04T21:05:09"),
        ("2024-03-04T21:05+01:00[Europe/Paris]", "2024-03-04T21:05"),
        ("20240304T210509Z", "2024-03-04T21:05:09"),
        ("4/13/2016 21:05", "2016-04-13T21:05"),
        ("13.04.2016 9:05", "2016-04-13T09:05"),
        ("13-04-99", "1999-04-13"),
        ("4/4/16 12:05 AM", "2016-04-04T00:05"),
        ("4/13/2016, 12:05:01\u202fPM", "2016-04-13T12:05:01"),
        ("4/13/2016 9 p.m.", "2016-04-13T21:00"),
        ("02-Jun-06", "2006-06-02"),
        ("02JUN2006:14:25:00", "2006-06-02T14:25"),
        ("2nd June 2006", "2006-06-02"),
        ("Friday, June 2, 2006 at 3:04 PM", "2006-06-02T15:04"),
        ("Sept. 2 2006", "2006-09-02"),
        ("Fri, 02 Jun 2006 15:04:05 GMT", "2006-06-02T15:04:05"),
        ("Fri Jun  2 15:04:05 PDT 2006", "2006-06-02T15:04:05"),
        ("2. März 2006", "2006-03-02"),
        ("2 de junio de 2006", "2006-06-02"),
        ("2006年6月2日", "2006-06-02"),
    ],
)
def test_a_date_with_one_reading(text, iso):
    for column in forms([text]):
        assert count_cells(column, PLAIN).dates == len(column)
        assert listed(train(column).values, 1) == [seconds(iso)]
    assert train(among_names(text)).values[0] == seconds(iso)


@pytest.mark.parametrize(
    "text",
    ["2023-02-29", "2024-13-01", "13/13/2024", "2024-01-01 25:00", "1.2.10", "May", "May 2024", "2 Foo 2024",
     "14:25", "4500", 4500, True]
)  # fmt: skip
def test_what_is_no_date_is_a_word(text):
    for column in forms([text, "2024-01-01", "NA"]):
        reading = read_dates(column, DateFormat(), PLAIN)
        assert listed(reading.values, 3) == [None, seconds("2024-01-01"), None]
        assert list(reading.words) == list(range(0, len(column), 3))
        assert count_cells(column, PLAIN).dates == len(column) / 3


@pytest.mark.parametrize(
    ("cells", "option", "stored", "first"),
    [
        (["03/04/2024", "13/04/2024"], None, None, "2024-04-03"),
        (["03/04/2024", "4/13/24", "02-Jun-06"], None, None, "2024-03-04"),
        (["03/04/2024"], None, True, "2024-04-03"),
        (["03/04/2024", "13/04/2024"], False, True, "2024-03-04"),
        (["13/04/2024", "04/04/2024"], None, False, "2024-04-13"),
        (["2024-03-04", "13/04/2024"], True, True, "2024-03-04"),
        (["03/04/2024", "04/04/2024"], None, None, None),
        (["03/04/2024", "13/04/2024"], None, False, None),
        (["03/04/2024", "13/04/2024", "04/13/2024"], None, None, None),
    ],
)
def test_two_way_dates_follow_option_then_stored_then_column(cells, option, stored, first):
    format = DateFormat(day_first=stored)
    for column in forms(cells):
        if first:
            assert read_dates(column, format, ReadingOptions(day_first=option)).values[0] == seconds(first)
            continue
        with pytest.raises(AmbiguousFormat) as refusal:
            read_dates(column, format, PLAIN)
        assert (refusal.value.errors[0]["option"], refusal.value.errors[0]["row_index"]) == ("day_first", 0)
        assert read_dates(column, format, ReadingOptions(day_first=True)).values[0] == seconds("2024-04-03")


def test_training_refuses_an_order_that_nothing_settles():
    column = Column("x", ["03/04/2024", "05/04/2024"])
    with pytest.raises(AmbiguousFormat, match="day_first"):
        train(column)
    assert train(column, ReadingOptions(day_first=False)).values[1] == seconds("2024-05-04")


@pytest.mark.parametrize("layout", ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%a %d %B %Y %X"])
def test_the_calendar_agrees_with_pythons(layout):
    expected = np.random.default_rng(0).integers(-(10**10), 10**10, 40_000).tolist()
    texts = [(EPOCH + dt.timedelta(seconds=count)).strftime(layout) for count in expected]
    column = Column("x", pa.chunked_array([texts]))
    format = settle_dates("x", count_cells(column, PLAIN), PLAIN)
    assert listed(read_dates(column, format, PLAIN).values) == expected
    assert [read_dates(Column("x", [text]), format, PLAIN).values[0] for text in texts[:500]] == expected[:500]


def test_a_short_year_that_comes_first_is_not_taken_for_the_day():
    days = [dt.datetime(2024, 1, 1) + dt.timedelta(days=count) for count in range(400)]
    with pytest.raises(InvalidValue, match="four digits"):
        train(Column("x", [day.strftime("%y-%m-%d") for day in days]))
    assert train(Column("x", [day.strftime("%d-%m-%y") for day in days])).values[1] == seconds("2024-01-02")
    months = [f"01/{month}/{year % 100:02}" for year in range(1995, 2026) for month in (1, 7)]
    assert train(Column("x", months), ReadingOptions(day_first=True)).values[1] == seconds("1995-07-01")


def test_numbers_are_dates_only_if_all_spell_one():
    for cells in (["20240304", "20241231", "", "20230228"], [20240304, 20241231, None, 20230228]):
        for column in forms(cells):
            assert (count_cells(column, PLAIN).numbers, train(column).values[0]) == (0, seconds("2024-03-04"))
    for column in forms(["20240304", "20241231", "20241232"]):
        assert count_cells(column, PLAIN).dates == 0


@pytest.mark.parametrize(
    ("name", "dated"),
    [("ordered_at", True), ("Ship Date", True), ("dueDate", True), ("pay", False), ("pay_to_date", False)],
)
def test_serial_numbers_are_dates_where_the_name_says_so(name, dated):
    for cells in ([45355.8784722222, 45356], ["45355,8784722222", "45356"], ["45355.8784722222", "45356"]):
        for column in forms(cells, name):
            assert count_cells(column, PLAIN).dates == len(column) * dated
            assert listed(train(column).values, 2) == [seconds("2024-03-04T21:05"), seconds("2024-03-05")]
    assert count_cells(Column(name, ["45355", "2024-03-05"]), PLAIN).dates == 2


def test_typed_dates_keep_the_clock_of_their_zone():
    moment = dt.datetime(1969, 7, 20, 21, 56, 15, 500000)
    zoned = moment.replace(tzinfo=zoneinfo.ZoneInfo("America/Chicago"))
    for array, iso in [
        (pa.array([moment, None], pa.timestamp("ns")), "1969-07-20T21:56:15"),
        (pa.array([zoned, None]), "1969-07-20T21:56:15"),
        (pa.array([moment.date(), None], pa.date32()), "1969-07-20"),
        (pa.array([moment.date(), None], pa.date64()), "1969-07-20"),
    ]:
        column = Column("x", pa.chunked_array([array]))
        assert listed(train(column).values) == [seconds(iso), None]
        assert listed(train(Column("x", column.values())).values) == [seconds(iso), None]


def test_a_databases_infinite_timestamp_is_the_end_of_the_calendar():
    column = Column("x", pa.chunked_array([[0, 2**63 - 1]], pa.timestamp("us")))
    reading = read_dates(column, DateFormat(), PLAIN)
    assert (listed(reading.values), [row for row, _ in reading.invalid]) == ([0, 253402300799], [])
    assert isinstance(column.value(1), str)
