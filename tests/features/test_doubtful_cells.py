"""Cells that can be taken for something else are read rightly, or the reply says so."""

import io

import duckdb
import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.replies import notices
from tests.support.synthetic import outcomes


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    x = random.normal(size=400)
    return pd.DataFrame({"x": x, "other": random.normal(size=400), "y": outcomes(random, 1.5 * x)})


@pytest.mark.parametrize(("brands", "scored"), [(["Shell", "BP", "Total"], 3), (["Shell", "BP"], 2)])
@pytest.mark.parametrize("litres", [22, 23])
def test_a_last_row_that_adds_up_is_data_if_its_label_is_a_level(api, table, brands, scored, litres):
    model = api.train(pd.DataFrame({"brand": np.resize(brands, 400), "litres": 15 + 5 * table.x, "y": table.y}))
    rows = f"id,brand,litres\n1,Shell,10\n2,BP,12\n3,Total,{litres}\n".encode()
    assert len(api.probabilities(model, rows)) == scored


@pytest.mark.parametrize("nines", [-999, 9999, 99999999, 999.9])
@pytest.mark.parametrize("every", [4, 16])
def test_nines_for_no_value_do_not_erase_a_column(api, table, nines, every):
    kg, gap = 20 + 5 * table.x, table.index % every == 0
    model = api.train(table.assign(x=kg.mask(gap, nines)))
    blank = table.assign(x=kg.mask(gap))
    reply = api.predict(model, table.assign(x=kg.mask(gap, nines)))
    assert reply["probabilities"] == approx(api.probabilities(api.train(blank), blank), abs=1e-9)
    assert notices(model, "placeholder").keys() == notices(reply, "placeholder").keys() == {"x"}
    assert api.probabilities(model, [{"x": nines, "other": table.other[0]}]) == reply["probabilities"][:1]

    database = duckdb.connect()
    database.register("input", table.assign(x=kg.mask(gap, nines)))
    query = api.http.get(f"/models/{model['id']}/export", params={"format": "sql", "dialect": "duckdb"}).text
    assert database.sql(query).df().probability.tolist() == approx(reply["probabilities"], abs=1e-9)


def test_nines_within_reach_of_the_rest_or_allowed_are_numbers(api, table):
    assert not notices(api.train(table.assign(x=(600 + 300 * table.x).round().clip(upper=999))), "placeholder")
    assert not notices(api.train(table.assign(x=table.x.mask(table.index < 30, 999)), allow="x"), "placeholder")


def test_an_alias_keeps_a_placeholder_that_its_next_table_lacks(api, table):
    api.train(table.assign(x=table.x.mask(table.index < 9, -999)), alias="nines")
    api.train(table, alias="nines", like="nines")
    nines, blank = api.probabilities({"id": "nines"}, [{"x": -999, "other": 0}, {"x": None, "other": 0}])
    assert nines == blank


def test_a_worksheet_of_plain_days_for_a_duration_is_questioned(api, table):
    table["x"] = pd.to_timedelta((30 + 5 * table.x).round(), unit="h")
    model, sheet = api.train(table), io.BytesIO()
    table.assign(x=table.x / pd.Timedelta(days=1)).to_excel(sheet, index=False)
    assert notices(api.predict(model, sheet.getvalue()), "unit_assumed")["x"]["count"] == 400
    assert api.predict(model, table)["notices"] == []


def test_times_that_count_from_1970_are_questioned(api, table):
    seconds = 1_700_000_000 + 3600 * np.arange(400)
    model = api.train(table.assign(ordered_at=seconds, paid_at=1000 * seconds[::-1] + table.index % 7, size=seconds**2))
    assert notices(model, "maybe_codes").keys() >= {"ordered_at"}
    assert "size" not in notices(model, "maybe_codes")


def test_shortened_amounts_are_named_as_such(api, table):
    amounts = [f"{each / 1000:.2f}M" if each >= 1000 else f"{each:.0f}K" for each in 1200 + 300 * table.x]
    assert "1.3M" in notices(api.train(table.assign(x=amounts)), "column_unusable")["x"]["message"]


@pytest.mark.parametrize("layout", ["%Y. %m. %d. %H:%M", "%Y.%m.%d. %H:%M:%S"])
def test_dates_with_a_point_after_each_part(api, table, layout):
    table["at"] = pd.date_range("2026-01-05", periods=400, freq="7h")
    dotted = table.assign(at=table["at"].dt.strftime(layout))
    assert api.probabilities(api.train(dotted), dotted) == api.probabilities(api.train(table), table)
