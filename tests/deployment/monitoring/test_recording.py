"""What is recorded, looked up and erased."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta

import pandas as pd
import pyarrow.parquet as pq
import pytest
from pytest import approx
from scipy.special import expit

from oddsmith import Client
from tests.deployment.monitoring.aliases import Recorded, cases, codes
from tests.support.calls import answer, problem
from tests.support.servers import start_server, wait_for

ROW = {"weight": 80.5, "items": 2, "carrier": "UPS", "zone": "b"}


def test_every_way_of_predicting_is_recorded(alias):
    model = alias.train()
    assert "id" not in {feature["name"] for feature in model["features"]}
    served, path = {}, f"/models/{alias.name}/predict"
    for seed, rows in enumerate([1, 5, 300, 4500], 1):
        for way, table in enumerate([cases(10 * seed + way, rows).drop(columns="y") for way in range(3)]):
            if way == 0:
                reply = alias.predict(table.to_dict("records"))
            elif way == 1:
                reply = answer(
                    alias.http.post(path, content=table.to_csv(index=False), headers={"Content-Type": "text/csv"})
                )
            else:
                reply = alias.predict(table, explain=1)
            assert "not_recorded" not in codes(reply)
            served |= dict(zip(table.id, reply["probabilities"], strict=True))
    listed = pq.read_table(io.BytesIO(alias.get("predictions", {"Accept": "application/vnd.apache.parquet"}).content))
    assert len(listed) == len(served)
    assert dict(zip(listed["row_id"].to_pylist(), listed["probability"].to_pylist(), strict=True)) == served


def test_a_look_up_says_which_model_scored_a_case_and_why(alias):
    first = alias.train()["id"]
    served = alias.predict([ROW | {"id": "X", "customer": "not an input"}], threshold=0.2, explain=4)
    second = alias.api.train(cases(1, 4000), alias=alias.name)
    alias.predict([ROW | {"id": "X"}])
    later, earlier = alias.listed(row_id="X", explain=4)
    assert (earlier["model"], later["model"]) == (first, second["id"])
    assert (earlier["inputs"], earlier["threshold"], earlier["label"], earlier["outcome"]) == (ROW, 0.2, 1, None)
    assert earlier["reasons"] == served["reasons"][0]
    total = served["base_log_odds"] + sum(each["contribution"] for each in earlier["reasons"])
    assert earlier["probability"] == approx(expit(total))


def test_nothing_is_recorded_without_a_row_id(alias):
    model = alias.train()
    alias.api.predict(model, [ROW | {"id": "by the model's id"}])
    assert codes(alias.api.predict(model, [ROW], at="2026-01-01")) == ["not_recorded"]
    ids = ["kept", None, " ", "N/A", "x" * 256, "a\0b", 2.0**60, [1], True]
    reply = alias.predict([*(ROW | {"id": each} for each in ids), ROW])
    assert None not in reply["probabilities"]
    assert [(each["code"], each["row_indices"]) for each in reply["notices"]] == [("no_row_id", list(range(1, 10)))]
    assert codes(alias.predict([ROW])) == codes(alias.predict(pd.DataFrame([ROW]))) == ["no_row_id"]
    alias.predict([ROW | {"id": "skipped", "weight": "heavy"}], on_error="skip")
    assert answer(alias.put(row_id=None))["row_id"] is None
    assert codes(alias.predict([ROW | {"id": "after"}])) == []
    assert [each["row_id"] for each in alias.listed()] == ["kept"]


def test_ids_are_exact_text(alias):
    alias.train()
    alias.predict(pd.DataFrame([ROW | {"id": each} for each in ("007", "1e3", "12345678901234567890123", "a")]))
    alias.predict([ROW | {"id": 8}, ROW | {"id": 9.0}])
    sent = pd.DataFrame({"id": ["7", "007", "1000", "12345678901234567890123", "A", "8", "9"], "y": 1})
    receipt = alias.outcomes(sent)
    assert (receipt["matched"], receipt["unmatched"], receipt["notices"][0]["row_indices"]) == (4, 3, [0, 2, 4])
    assert {each["row_id"] for each in alias.listed() if each["outcome"]} == {
        "007",
        "12345678901234567890123",
        "8",
        "9",
    }


def test_outcomes_can_be_sent_again_and_corrected(alias):
    alias.train()
    table = cases(1, 2500)
    alias.predict(table)

    def counts(data, **options):
        receipt = alias.outcomes(data, **options)
        return receipt["matched"], receipt["added"], receipt["changed"], codes(receipt)

    assert counts(table) == (2500, 2500, 0, [])
    before = alias.performance()
    assert counts(table[["y", "id"]]) == (2500, 0, 0, [])
    assert counts([{"id": "1-0", "y": None}]) == (0, 0, 0, ["rows_dropped"])
    alias.api.refused("invalid_value", f"/aliases/{alias.name}/outcomes", table.assign(y=[*(1 - table.y[1:]), 7]))
    assert alias.performance() == before
    right, wrong = ("late", "fine") if table.y[0] else ("fine", "late")
    corrected = [{"order": "1-0", "state": right}, {"order": "1-0", "state": wrong}]
    options = {"row_id": "order", "target": "state", "positive": "late", "negative": "fine"}
    assert counts(corrected, **options) == (1, 0, 1, ["repeated_ids"])
    assert alias.listed(row_id="1-0")[0]["outcome"] == 1 - table.y[0]
    assert alias.performance()["overall"]["metrics"]["prevalence"] == approx(
        (table.y.sum() + 1 - 2 * table.y[0]) / 2500
    )


def test_a_case_is_judged_by_its_first_prediction_even_when_that_is_back_filled(alias):
    alias.train()

    def judged():
        return [(each["start"], each["mean_probability"]) for each in alias.performance(period="day")["periods"]]

    reply = alias.predict([ROW | {"id": "X", "weight": weight} for weight in (10, 200)], at="2026-03-05")
    assert codes(reply) == ["repeated_ids"]
    alias.predict([ROW | {"id": "X"}], at="2026-03-09")
    assert judged() == [("2026-03-05", reply["probabilities"][0])]
    earliest = alias.predict([ROW | {"id": "X", "weight": 99}], at="2026-03-03T01:00:00+02:00")
    assert judged() == [("2026-03-02", earliest["probabilities"][0])]
    assert len(alias.listed(row_id="X")) == 4
    assert len(alias.listed(**{"from": "2026-03-05", "to": "2026-03-05"})) == 2
    for at in ("yesterday", "2999-01-01"):
        alias.api.refused("invalid_option", f"/models/{alias.name}/predict", [ROW | {"id": "X"}], at=at)


def test_csv_stays_text_in_a_spreadsheet(alias):
    alias.train()
    alias.predict([ROW | {"id": "=1+1", "carrier": "@SUM(A1)"}])
    (row,) = csv.DictReader(io.StringIO(alias.get("predictions", {"Accept": "text/csv"}, explain=1).text))
    assert (row["row_id"], row["carrier"], row["weight"], row["reason_1"] in ROW) == (
        "'=1+1",
        "'@SUM(A1)",
        "80.5",
        True,
    )
    assert alias.get("predictions", {"Accept": "text/csv"}, row_id="nobody").text.startswith("row_id,at,")


def test_erasure_leaves_no_trace(alias, shared):
    alias.train()
    old, new = cases(1, 1200), cases(2, 300)
    secret = ROW | {"id": "person-to-forget", "carrier": "their-private-courier"}
    alias.predict(old, at="2026-01-31T23:59:59")
    alias.predict([secret], at="2026-02-01")
    alias.predict(new, at="2026-02-01")
    alias.outcomes(pd.concat([old, new, pd.DataFrame([secret | {"y": 1}])]))
    assert alias.performance()["overall"]["with_outcome"] == 1501
    problem(alias.erase(), 422, "invalid_option")

    def on_disk():
        content = b"".join(path.read_bytes() for path in shared[0].store.glob("ledger.sqlite*"))
        return b"person-to-forget" in content, b"their-private-courier" in content

    assert shared[0].url or on_disk() == (True, True)
    assert answer(alias.erase(row_id=secret["id"])) == {"predictions": 1, "outcomes": 1}
    assert on_disk() == (False, False)
    alias.http.delete(f"/aliases/{alias.name}").raise_for_status()
    assert answer(alias.erase(to="2026-01-31")) == {"predictions": 1200, "outcomes": 1200}
    assert alias.performance()["overall"]["with_outcome"] == len(alias.listed()) == 300
    assert shared[0].query(f"SELECT count(*) FROM outcomes WHERE alias = '{alias.name}'") == [(300,)]


def test_refusals_name_their_cause(alias):
    problem(alias.get("performance"), 404, "alias_not_found")
    for options in ({"row_id": "id"}, {"alias": alias.name, "row_id": "y"}, {"since": "2026-01-01"}):
        alias.api.refused("invalid_option", "/train", cases(0), target="y", **options)
    alias.api.refused("invalid_option", "/train", cases(0), target="y", alias=alias.name, row_id="id", allow="id")
    alias.api.refused("missing_column", "/train", cases(0), target="y", alias=alias.name, row_id="order")
    alias.api.train(cases(0), alias=alias.name)
    assert "row_id" in problem(alias.get("performance"), 422, "invalid_option").detail
    problem(alias.put(row_id="Y"), 422, "invalid_option")
    answer(alias.put(row_id="id"))
    assert alias.performance()["periods"] == []
    assert "`from`" in problem(alias.get("performance", **{"from": "March"}), 422, "invalid_option").detail


def test_an_id_that_looks_like_a_measurement_is_no_feature_in_later_trainings(alias):
    table = cases(0, 2000).assign(id=lambda table: table.index % 50)
    alias.train(table)
    for data, options in [(table, {}), (table, {"like": alias.name}), (table.drop(columns="id"), {})]:
        model = alias.api.train(data, alias=alias.name, **options)
        assert {feature["name"] for feature in model["features"]} == ROW.keys()
    assert answer(alias.http.get(f"/aliases/{alias.name}"))["row_id"] == "id"


def test_recording_outlasts_a_release_that_drops_the_row_id(fresh):
    with start_server(fresh.store, env=fresh.env) as server, server.client() as http:
        alias, path = Recorded(http, "late"), fresh.store / "aliases.json"
        alias.train()
        stored = json.loads(path.read_text())["aliases"]["late"]
        stripped = {name: stored[name] for name in ("name", "model", "previous", "threshold")}
        path.with_suffix(".new").write_text(json.dumps({"format": 1, "aliases": {"late": stripped}}))
        path.with_suffix(".new").replace(path)
        assert answer(http.get("/aliases/late"))["row_id"] == "id"


def test_keys_and_forgetting(fresh):
    env = fresh.env | {"ODDSMITH_API_KEYS": "full", "ODDSMITH_PREDICT_KEYS": "app"}
    with start_server(fresh.store, env=env) as server:
        full, app = (
            Recorded(server.client(headers={"Authorization": f"Bearer {key}"}), "late") for key in ("full", "app")
        )
        full.train()
        for days in (29, 31):
            app.predict([ROW | {"id": days}], at=(datetime.now(UTC) - timedelta(days)).isoformat())
        sending = app.api.post("/aliases/late/outcomes", [{"id": 29, "y": 1}], {})
        for reply in (app.get("predictions"), app.get("performance"), app.erase(row_id="29"), sending):
            problem(reply, 403, "forbidden")
        assert len(full.listed()) == 2
    with start_server(fresh.store, "--ledger-days", 30, env=fresh.env) as server, server.client() as http:
        wait_for(lambda: [each["row_id"] for each in Recorded(http, "late").listed()] == ["29"])


@pytest.mark.parametrize("rows", [30, 1100])
def test_the_client_has_it_all(alias, rows):
    with Client(str(alias.http.base_url), trust_env=False) as client:
        client.set_alias(alias.name, client.train(cases(0).drop(columns="id"), "y"), row_id="id")
        table, day = cases(1, rows), datetime(2026, 3, 4).date()
        client.predict(alias.name, table, at=day)
        assert client.send_outcomes(alias.name, table).matched == rows
        assert client.performance(alias.name, "month", start=day, to=day).to_frame().with_outcome["2026-03-01"] == rows
        assert sorted(each.row_id for each in client.predictions(alias.name)) == sorted(table.id)
        assert len(client.predictions(alias.name, "1-3", explain=2)[0].reasons) == 2
        assert client.erase(alias.name, "1-3").predictions == 1
        assert client.train(ledger=alias.name, folds=0).row_count == rows - 1
