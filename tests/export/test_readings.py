"""SQL reads durations, instants, placeholders and booleans as predict does."""

import re
import sqlite3
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest
import sqlglot
from pytest import approx

from oddsmith.export.sql.query import export_sql
from tests.features.reading import fit, scored

MOMENTS = [datetime(2024, 1, 2, tzinfo=UTC) + timedelta(hours=31 * step, minutes=7 * step) for step in range(240)]
BERLIN, EAST = ZoneInfo("Europe/Berlin"), timezone(timedelta(hours=-5))


def assert_agrees(database, model, columns, kind, sent=None):
    rows = database.run(export_sql(model, database.dialect), columns, dict.fromkeys(columns, kind))
    assert [row["probability"] for row in rows] == approx(scored(model, sent or columns)[0], abs=1e-9)


@pytest.mark.parametrize("kind", ["INTERVAL", "TEXT"])
def test_durations_are_hours(database, kind):
    model = fit({"wait": [f"{step}:{step:02}:30" for step in range(60)]})
    assert_agrees(database, model, {"wait": ["1:30:00", "49:00:30.5", "-0:45:00", None]}, kind)
    assert_agrees(database, model, {"wait": [1.5, None]}, "DOUBLE PRECISION")


def test_minutes_and_seconds(database):
    model = fit({"call": [f"{n}:15" if n < 60 else f"1:{n - 60:02}:15" for n in range(20, 80)]})
    assert_agrees(database, model, {"call": ["59:30", "1:01:30"]}, "TEXT")


@pytest.mark.parametrize("pair", [("t", "f"), (1, 0), ("Ja", "Nein")])
def test_booleans(database, pair):
    model = fit({"fragile": [*pair, pair[0]] * 21})
    assert_agrees(database, model, {"fragile": [True, False, None]}, "BOOLEAN")
    assert_agrees(database, model, {"fragile": ["t", "f", "1", "No"]}, "TEXT")


def test_versions_and_time_slots(database):
    model = fit({"x": ["beta", "3.1", "3.10", "2.50", "3.9"] * 21})
    assert_agrees(database, model, {"x": ["3.1", "3.10", "2.5", "2.50", "beta"]}, "TEXT")
    assert_agrees(database, fit({"x": ["9:00", "13:30", "17:00"] * 21}), {"x": ["09:00:00", "13:30:00"]}, "TIME")


def zoned_model(zone, **options):
    ends = [each + timedelta(hours=5 * (n % 9)) for n, each in enumerate(MOMENTS)]
    cells = {"a": [each.astimezone(zone) for each in MOMENTS], "b": [each.astimezone(zone) for each in ends]}
    return fit(cells, days_between=["a:b"], **options)


@pytest.mark.parametrize(
    ("zone", "options", "kind"),
    [
        (EAST, {}, "TIMESTAMPTZ"),
        (UTC, {"timezone": "Europe/Berlin"}, "TIMESTAMPTZ"),
        (EAST, {}, "TEXT"),
        (BERLIN, {}, "TEXT"),
    ],
)
def test_instants(database, zone, options, kind):
    model = zoned_model(zone, **options)
    starts, ends = MOMENTS[:200:7], [each.astimezone(EAST) for each in MOMENTS[9:209:7]]
    assert_agrees(database, model, {"a": list(map(str, starts)), "b": list(map(str, ends))}, kind)
    local = {"a": ["2024-03-30 12:00:00", "2024-10-27 02:30:00"], "b": ["2024-03-31 02:30:00", "2024-10-28 12:00:00"]}
    assert_agrees(database, model, local, "TIMESTAMP")


def test_placeholders_and_missing_dates(database):
    days = [date(2024, 1, 5) + timedelta(step) for step in range(120)]
    ends = [day + timedelta(n % 7) if n % 9 else "" for n, day in enumerate(days)]
    model = fit({"a": days, "b": ends}, days_between=["a:b"], missing=["15.06.2000"])
    odd = ["9999-12-31", "1753-01-01", "1900-01-01", "1970-01-01", "2000-06-15 08:00:00", "1970-06-01", "2025-01-01"]
    assert_agrees(database, model, {"a": ["2024-03-04"] * 7, "b": odd}, "TIMESTAMP")


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake"])
def test_the_warehouses_queries_parse(dialect):
    query = export_sql(zoned_model(UTC, timezone="Europe/Berlin"), dialect)
    assert "Europe/Berlin" in sqlglot.parse_one(query, dialect=dialect).sql(dialect)


@pytest.mark.parametrize(
    ("trained", "cell"),
    [
        *(([str(n % 30 / 4) for n in range(60)], cell) for cell in ("$2,751", "1e999")),
        *(([f"{each:%F %R}" for each in MOMENTS], cell) for cell in ("03/14/2024", "46033", "now", "2024-02-30")),
    ],
)
def test_sqlite_fails_on_text_that_it_cannot_read(trained, cell):
    model, database = fit({"x": trained}, missing=["ask"]), sqlite3.connect(":memory:")
    gaps = [trained[3], "", " N/A ", "Ask", None]
    database.execute("CREATE TABLE input (x TEXT)")
    database.executemany("INSERT INTO input VALUES (?)", zip(gaps))
    query = export_sql(model, "sqlite")
    assert [row[1] for row in database.execute(query)] == approx(scored(model, {"x": gaps})[0], abs=1e-9)
    database.execute("INSERT INTO input VALUES (?)", [cell])
    with pytest.raises(sqlite3.OperationalError, match=f"column x needs .* {re.escape(cell)}"):
        database.execute(query).fetchall()
