"""An alias keeps its word, and `like` its columns."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.support.calls import SHIPMENTS, answer, post_training, problem, train
from tests.support.replies import excluded, kinds
from tests.support.synthetic import orders, outcomes

RANDOM = np.random.default_rng(0)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RANDOM.integers(0, 200, 1500), "D")
TABLE = orders(3, 1500).assign(discount=RANDOM.integers(0, 60, 1500) / 100, ordered=DAYS)
TABLE["y"] = outcomes(RANDOM, 4 * TABLE.discount - 2 + 2 * (DAYS.day_of_week == 2))
JSON = {"Content-Type": "application/json"}
ROW = {"weight": 50, "items": 2, "carrier": "DHL", "zone": "a", "discount": 0.35, "ordered": "2024-04-03"}


def dated(format):
    return TABLE.assign(ordered=DAYS.strftime(format))


def retrain(api, name, table, **options):
    return api.post("/train", table, {"like": name, "alias": name, **options})


def probability(api, name, row=ROW, **changes):
    return api.probabilities({"id": name}, [row | changes])[0]


def put(http, name, model, **fields):
    return http.put(f"/aliases/{name}", json={"model": model, **fields})


@pytest.mark.parametrize(
    ("before", "after", "cell"),
    [
        (dated("%d/%m/%Y"), dated("%m/%d/%Y"), {"ordered": "03/04/2024"}),
        (dated("%d/%m/%Y"), TABLE, {"ordered": "03/04/2024"}),
        (TABLE, TABLE.assign(weight=TABLE.weight.astype(str).str.replace(".", ",")), {"weight": "1.250"}),
        (TABLE.assign(weight=TABLE.weight.astype(str) + " kg"), TABLE, {"weight": "50 kg"}),
    ],
)
def test_spellings_carry_over_a_retrain_and_stop_a_put(api, http, name, before, after, cell):
    first = api.train(before, alias=name)
    expected = probability(api, name, **cell)
    refusal = problem(put(http, name, api.train(after)["id"]), 409, "incompatible_model")
    assert next(iter(cell)) in refusal.errors[0].detail
    second = answer(retrain(api, name, after), 201)
    assert probability(api, name, **cell) == pytest.approx(expected)
    shown = [[(each.get("date_format"), each.get("number_format")) for each in m["features"]] for m in (first, second)]
    assert shown[0] == shown[1]
    assert http.post("/models", content=http.get(f"/models/{name}/export").content, headers=JSON).status_code == 201


@pytest.mark.parametrize("promote", ["checked", "always"])
def test_a_percent_sign_that_changes_the_values_is_incompatible(api, name, promote):
    api.train(TABLE, alias=name)
    percent = TABLE.assign(discount=(TABLE.discount * 100).round().astype(int).astype(str) + "%")
    assert "discount" in problem(retrain(api, name, percent, promote=promote), 409, "incompatible_model").detail


@pytest.mark.parametrize("widths", [(2, 1), (1, 2)])
def test_codes_keep_their_leading_zeros(api, name, widths):
    codes = TABLE.carrier.map({"DHL": "1", "UPS": "7", "Post": "12"})
    before, after = (TABLE.assign(carrier=codes.str.zfill(width)) for width in widths)
    api.train(before, alias=name, categorical="carrier")
    assert "leading zeros" in problem(retrain(api, name, after), 409, "incompatible_model").detail
    answer(retrain(api, name, before), 201)


def test_summer_time_is_the_same_clock_and_another_zone_is_not(api, name):
    api.train(dated("%Y-%m-%dT12:00+01:00"), alias=name)
    answer(retrain(api, name, dated("%Y-%m-%dT12:00+02:00")), 201)
    assert "ordered" in problem(retrain(api, name, dated("%Y-%m-%dT12:00-05:00")), 409, "incompatible_model").detail


def test_naming_the_zone_of_local_times_is_no_change(api, name):
    api.train(TABLE, alias=name)
    problem(retrain(api, name, dated("%Y-%m-%dT12:00Z")), 409, "incompatible_model")
    answer(retrain(api, name, TABLE, timezone="Europe/Berlin"), 201)


def test_gaps_words_and_markers_stay_acceptable(api, name):
    weight = TABLE.weight.astype(object).mask(TABLE.index < 20, "pending").mask(TABLE.index > 1470, -1)
    api.train(TABLE.assign(weight=weight, zone=TABLE.zone.mask(TABLE.index < 30)), alias=name, missing="-1")
    model = answer(retrain(api, name, TABLE, missing=""), 201)
    assert "conventions_kept" in [each["code"] for each in model["notices"]]
    without = {key: value for key, value in ROW.items() if key not in ("weight", "zone")}
    assert probability(api, name, without) == probability(api, name, without, weight="pending")
    assert probability(api, name, without) == probability(api, name, without, weight=-1)


def test_a_column_that_was_blank_comes_back_as_callers_write_it(api, http, name):
    first = api.train(dated("%d/%m/%Y"), alias=name)
    expected = probability(api, name, ordered="03/04/2024")
    for _ in range(3):
        blank = answer(retrain(api, name, TABLE.assign(ordered=None), promote="always"), 201)
        assert excluded(blank) == {"ordered": "empty"}
    assert kinds(answer(retrain(api, name, dated("%m/%d/%Y")), 201)) == kinds(first)
    assert probability(api, name, ordered="03/04/2024") == pytest.approx(expected)


def test_a_column_that_callers_never_sent_stays_out(api, name):
    first = api.train(TABLE.assign(zone="a"), alias=name)
    for _ in range(2):
        second = answer(retrain(api, name, TABLE), 201)
        assert (kinds(second), excluded(second)) == (kinds(first), {"zone": "constant"})
    assert "zone" in kinds(api.answer("/train", TABLE, {"like": name}))
    assert kinds(api.answer("/train", TABLE.drop(columns="zone"), {"like": name})) == kinds(first)


def test_any_model_that_has_served_can_serve_again(api, http, name):
    first = api.train(TABLE, alias=name)["id"]
    for _ in range(3):
        last = answer(retrain(api, name, TABLE, exclude="zone"), 201)["id"]
    assert answer(put(http, name, first))["model"] == first

    assert http.delete(f"/aliases/{name}").status_code == 204
    answer(put(http, name, last))
    problem(put(http, name, first), 409, "incompatible_model")


def test_a_column_that_returns_may_still_be_left_out(http, name):
    frame = pd.read_csv(io.BytesIO(SHIPMENTS)).dropna(subset="weight_kg")
    without = frame[["carrier", "distance_km"]].head(3)
    train(http, alias=name)
    for week in (frame.assign(weight_kg=None), frame):
        retrained = post_training(
            http, content=week.to_csv(index=False), alias=name, promote="always", features=None, like=name
        )
        answer(retrained, 201)
    for sent in ({"json": {"rows": without.to_dict("records")}}, {"files": {"file": without.to_csv(index=False)}}):
        (notice,) = answer(http.post(f"/models/{name}/predict", **sent))["notices"]
        assert (notice["code"], notice["column"], notice["count"]) == ("missing_value", "weight_kg", 3)
