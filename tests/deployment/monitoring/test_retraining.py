"""Recorded inputs mean what they meant, however they were sent."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.deployment.monitoring.aliases import cases, codes
from tests.support.calls import answer, problem

ZONE = "Europe/Berlin"


def shipments(seed, rows):
    random, table = np.random.default_rng(seed), cases(seed, rows, gaps=True)
    sent = pd.Timestamp("2026-03-10", tz="UTC") + pd.to_timedelta(random.integers(0, 40 * 1440, rows), unit="min")
    due = sent.tz_convert(None).normalize() + pd.to_timedelta(random.integers(2, 9, rows), unit="D")
    return table.assign(
        sent=sent.tz_convert(ZONE),
        due=due,
        share=random.integers(10, 900, rows) / 10,
        depot=random.choice(["01", "02", "10"], rows),
        gift=random.choice([True, False], rows),
    )


def german(table):
    text = table.assign(
        sent=table.sent.dt.strftime("%d.%m.%Y %H:%M"),
        due=table.due.dt.strftime("%d.%m.%Y"),
        share=[f"{each} %".replace(".", ",") for each in table.share],
        gift=table.gift.map({True: "yes", False: "no"}),
    )
    return text.to_csv(index=False, sep=";", decimal=",").encode()


def american(table):
    text = table.assign(sent=table.sent.dt.strftime("%m/%d/%Y %H:%M"), due=table.due.dt.strftime("%m/%d/%Y"))
    return text.fillna({"weight": -999, "zone": "unknown"}).to_csv(index=False).encode()


def parquet(table):
    table.assign(sent=table.sent.dt.tz_convert("Asia/Tokyo")).to_parquet(file := io.BytesIO())
    return file.getvalue()


def json_rows(table):
    text = table.assign(
        sent=table.sent.dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ"), due=table.due.astype(str)
    )
    return text.astype(object).where(text.notna(), None).to_dict("records")


WAYS = [
    (german, {}),
    (american, {"decimal": ".", "day_first": False, "missing": ["-999", "unknown"]}),
    (parquet, {}),
    (json_rows, {}),
]
OPTIONS = {"timezone": ZONE, "days_between": "sent:due", "categorical": ["depot", "items"]}


def test_inputs_read_back_to_the_same_probabilities(alias):
    model = alias.train(german(shipments(0, 3000)), **OPTIONS)
    for seed, (way, options) in enumerate([*WAYS, (json_rows, {"timezone": "America/New_York"})], 1):
        alias.predict(way(shipments(seed, 150)), **options)
    alias.predict(json_rows(shipments(9, 5)))
    listed = alias.listed()
    assert len(listed) == 755
    for zone in (None, "America/New_York"):
        own = [each for each in listed if each.get("timezone") == zone]
        again = alias.api.probabilities(model, [each["inputs"] for each in own], timezone=zone)
        assert again == [each["probability"] for each in own]


@pytest.mark.parametrize("promoting", [True, False])
def test_a_retrain_from_the_ledger_is_the_one_from_the_file(alias, promoting):
    first = alias.train(german(shipments(0, 2000)), **OPTIONS)
    alias.predict(german(old := shipments(8, 300)), at="2026-01-01")
    tables = [shipments(seed, 500) for seed in range(1, 5)]
    for table, (way, options) in zip(tables, WAYS, strict=True):
        alias.predict(way(table), **options)
    for row in json_rows(single := shipments(5, 20)):
        alias.predict([row])
    alias.predict(german(shipments(6, 100)))  # no outcomes yet
    whole = pd.concat([*tables, single])
    alias.predict(german(whole.assign(weight=1.5)))  # no case's first
    alias.outcomes(pd.concat([whole, old])[["id", "y"]])

    options = {"like": alias.name, "ledger": alias.name, "since": "2026-01-02"}
    from_file = alias.api.train(german(whole), like=first["id"])
    model = answer(alias.http.post("/train", params=options | ({"alias": alias.name} if promoting else {})), 201)
    assert model["row_count"] == 2020
    assert [each["count"] for each in model["notices"] if each["code"] == "rows_dropped"] == [100]

    def conventions(model):
        keys = ("kind", "number_format", "date_format", "level_count")
        return {each["name"]: [each.get(key) for key in keys] for each in model["features"]}

    assert conventions(model) == conventions(first)
    fresh = german(shipments(7, 200))
    assert alias.api.probabilities(model, fresh) == approx(alias.api.probabilities(from_file, fresh), abs=1e-8)
    assert (answer(alias.http.get(f"/aliases/{alias.name}"))["model"] == model["id"]) == promoting
    assert alias.api.train(german(whole), like=model["id"])["options"]["ledger"] is None


def test_it_passes_through_the_checks(alias):
    alias.train(cases(0, 2000))
    options = {"like": alias.name, "ledger": alias.name, "alias": alias.name}
    assert "outcomes" in problem(alias.http.post("/train", json=options), 422, "invalid_value").detail
    alias.predict(table := cases(1, 2000))
    alias.outcomes(table.assign(y=1 - table.y))
    problem(alias.http.post("/train", json=options), 409, "held_back")
    alias.outcomes(table)
    answer(alias.http.post("/train", json=options), 201)
    alias.api.refused("invalid_option", "/train", table, **options)


def test_one_week_of_swapped_outcomes_holds_it_back(alias):
    alias.train()
    for week in range(6):
        alias.predict(table := cases(1 + week, 700), at=f"2026-0{1 + week}-01")
        alias.outcomes(table.assign(y=1 - table.y) if week == 3 else table)
    held = problem(alias.http.post("/train", json={"ledger": alias.name, "alias": alias.name}), 409, "held_back")
    assert re.search(r"swapped in the rows from (49|5\d)% to 6\d%", held.detail)


def test_columns_that_only_guided_the_training_have_stand_ins(alias):
    alias.train(cases(0, 2000).assign(k=1, week=lambda table: table.index // 100), sample_weight="k", order_by="week")
    for day in range(1, 11):
        alias.predict(table := cases(day, 200), at=f"2026-03-{day:02}")
        alias.outcomes(table)
    model = answer(alias.http.post("/train", json={"ledger": alias.name, "alias": alias.name}), 201)
    assert (model["options"]["order_by"], model["validation"]["basis"]) == ("week", "holdout")
    assert "reading_chosen" in codes(model)
