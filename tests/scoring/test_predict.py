import io
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from oddsmith.schemas.prediction import Prediction
from tests.support.replies import by_term, log_odds, notices
from tests.support.synthetic import orders

TABLE = orders(11)
ROW = {"weight": 80.5, "items": 3, "carrier": "UPS", "zone": "b"}


@pytest.fixture(scope="module")
def model(api):
    return api.train(TABLE)


@pytest.fixture(scope="module")
def with_gaps(api):
    table = orders(11, gaps=True).astype({"weight": object})
    table.loc[0, "weight"] = "pending"
    return api.train(table)


def path(model):
    return f"/models/{model['id']}/predict"


def test_a_row_scores_the_same_to_the_bit_however_it_is_sent(api):
    random = np.random.default_rng(0)
    table = orders(0, 70_000).join(pd.DataFrame(random.normal(size=(70_000, 20))).add_prefix("x"))
    model = api.train(table[:3000])
    whole = api.probabilities(model, table.to_parquet())
    rows = table[:40].to_dict("records")
    assert [api.probabilities(model, [row])[0] for row in rows] == whole[:40]
    assert api.probabilities(model, rows, explain=3, intervals=True) == whole[:40]
    assert api.probabilities(model, table.iloc[-2049:, ::-1]) == whole[-2049:]
    assert api.http.post(path(model), json={"columns": table[:7].to_dict("list")}).json()["probabilities"] == whole[:7]


def test_positive_means_at_or_above_the_threshold(api, model):
    (probability,) = api.probabilities(model, [ROW])
    assert api.predict(model, [ROW], threshold=probability)["labels"] == [1]
    assert api.predict(model, [ROW], threshold=np.nextafter(probability, 1))["flagged"] == [False]


def test_names_and_levels_match_loosely_and_other_columns_are_ignored(api, model):
    loose = {" WEIGHT": "80.5", "Items": 3.0, "carrier": " ups ", "zone": "B", "other": {"nested": [1]}}
    reply = api.predict(model, [loose])
    assert (reply["probabilities"], reply["notices"]) == (api.probabilities(model, [ROW]), [])


@pytest.mark.parametrize(
    ("name", "cell", "code"),
    [("carrier", "Pigeon", "unseen_level"), ("carrier", None, "missing_value"), ("weight", "", "missing_value")],
)
def test_what_training_never_saw_gets_about_the_average_effect_among_unrelated_features(api, model, name, cell, code):
    reply = api.predict(model, [ROW, ROW | {name: cell}])
    average = np.mean(api.probabilities(model, [ROW | {name: each} for each in TABLE[name].tolist()]))
    assert reply["probabilities"][1] == approx(average, abs=0.05)
    assert (notices(reply, code)[name]["row_indices"], len(reply["notices"])) == ([1], 1)


def test_gaps_get_the_effect_learned_for_them(api, with_gaps):
    without_weight = {name: cell for name, cell in ROW.items() if name != "weight"}
    filled = ROW | {"weight": with_gaps["features"][0]["fill"]}
    reply = api.predict(with_gaps, [filled, ROW | {"weight": None}, without_weight, ROW | {"weight": "lost"}])
    assert log_odds(reply)[1:] - log_odds(reply)[0] == approx([by_term(with_gaps)["weight[(missing)]"]] * 3)
    assert [(each["code"], each["row_indices"]) for each in reply["notices"]] == [("unreadable_value", [3])]
    assert api.probabilities(with_gaps, [without_weight]) == reply["probabilities"][1:2]
    for rows in ([without_weight | {"wieght": 3}], [ROW, without_weight | {"wieght": 3}]):
        assert "wieght" in api.refused("missing_column", path(with_gaps), rows)["detail"]


def test_a_far_number_is_scored_with_a_notice(api, model):
    reply = api.predict(model, [ROW | {"weight": 80_500}, ROW])
    assert reply["probabilities"][0] == 1
    assert notices(reply, "out_of_range")["weight"]["row_indices"] == [0]


BAD = [
    ("invalid_value", ROW | {"weight": "heavy"}),
    ("invalid_value", ROW | {"weight": 1e308, "items": 1e308}),
    ("invalid_value", ROW | {"carrier": ["UPS"]}),
    ("missing_column", {"items": 3, "carrier": "UPS", "zone": "new"}),
]


@pytest.mark.parametrize(("code", "row"), BAD)
def test_a_bad_row_is_refused_or_skipped(api, model, code, row):
    assert api.refused(code, path(model), [ROW, row])["errors"][0]["row_index"] == 1
    reply = api.predict(model, [ROW, row], on_error="skip", explain=1, intervals=True, keep=["zone"])
    Prediction.model_validate(reply, extra="forbid")
    for field in ("probabilities", "labels", "flagged", "reasons", "other_contributions", "probability_intervals"):
        assert [each is None for each in reply[field]] == [False, True]
    assert ({each["row_index"] for each in reply["errors"]}, reply["notices"]) == ({1}, [])
    assert api.probabilities(model, [row], on_error="skip") == [None]


def test_a_file_without_a_column_is_refused_with_the_nearest_name(api, model):
    refusal = api.refused("missing_column", path(model), TABLE.rename(columns={"weight": "weight_kg"}))
    assert (refusal["errors"][0]["column"], refusal["errors"][0]["value"]) == ("weight", "weight_kg")


def test_no_rows_get_no_answers(api, model):
    assert api.predict(model, [], explain=2, intervals=True)["probabilities"] == []


def test_reasons_add_up_and_point_towards_the_positive_class(api, model):
    reply = api.predict(model, TABLE, explain=2)
    parts = np.array([[each["contribution"] for each in row] for row in reply["reasons"]])
    assert reply["base_log_odds"] + parts.sum(axis=1) + reply["other_contributions"] == approx(log_odds(reply))
    assert (np.abs(parts[:, 0]) >= np.abs(parts[:, 1])).all()

    heavy = [ROW | {"weight": 400}]
    (reason, second), opposite = api.predict(model, heavy, explain=2)["reasons"][0], api.train(TABLE, positive=0)
    assert reason == {
        "feature": "weight",
        "value": 400,
        "message": ANY,
        "contribution": approx(by_term(model)["weight"] * (400 - TABLE.weight.mean())),
    }
    assert second["value"] == ROW[second["feature"]]
    assert api.predict(opposite, heavy, explain=1)["reasons"][0][0]["contribution"] == approx(-reason["contribution"])


def test_a_penalised_model_has_no_intervals(api):
    reply = api.predict(api.train(TABLE, l2=1), [ROW], intervals=True)
    assert reply["probability_intervals"] is None
    assert notices(reply, "no_intervals")


def test_a_csv_reply_has_kept_columns_and_each_rows_notices(api, model):
    sent = b'ref,weight,items,carrier,zone\n007,80.5,3,UPS,b\n"=SUM(A1)",9000,3,Pigeon,b\n1.50,heavy,3,UPS,b\n'
    reply = api.post(path(model), sent, {"keep": "ref", "on_error": "skip"}, {"Accept": "text/csv"})
    found = pd.read_csv(io.StringIO(reply.text), dtype=str, keep_default_na=False)
    assert list(found) == ["ref", "probability", "label", "notices"]
    assert list(found.ref) == ["007", "'=SUM(A1)", "1.50"]
    assert float(found.probability[0]) == api.probabilities(model, [ROW])[0]
    assert list(found.notices) == ["", "out_of_range: weight; unseen_level: carrier", "invalid_value: weight"]
    assert list(found.label[1:]) == ["1", ""]


def test_notices_count_rows_across_blocks(api, model):
    table = orders(1, 150_000)
    table.loc[[5, 149_999], "zone"] = "z"
    assert notices(api.predict(model, table), "unseen_level")["zone"]["row_indices"] == [5, 149_999]
