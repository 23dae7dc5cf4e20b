"""One model after another: retraining like it, and importing it."""

import copy

import numpy as np
import pytest

from tests.support.replies import excluded, kinds
from tests.support.synthetic import orders

TABLE = orders(41, gaps=True)


def test_like_keeps_the_options_inputs_and_kinds(api):
    first = api.train(TABLE, categorical="items", exclude="zone", fp_cost=1, fn_cost=3, reference_level="carrier:UPS")
    later = orders(42).drop(columns="zone").assign(extra=np.arange(600) % 7)
    second = api.answer("/train", later, {"like": first["id"]})
    assert (kinds(second), excluded(second)) == (kinds(first), {"extra": "requested"})
    assert (second["validation"]["cost"]["fn_cost"], second["features"][2]["reference_level"]) == (3, "UPS")

    third = api.answer(
        "/train", later, {"like": second["id"], "threshold": 0.4, "exclude": "carrier", "numeric": "items"}
    )
    assert (third["threshold"], kinds(third)) == (0.4, {"weight": "numeric", "items": "numeric"})
    api.refused("missing_column", "/train", later.drop(columns="weight"), like=first["id"])


@pytest.fixture(scope="module")
def export(api):
    return api.http.get(f"/models/{api.train(TABLE)['id']}/export", params={"format": "json"}).json()


@pytest.mark.parametrize(
    ("place", "value"),
    [
        ("format", 0),
        ("format", "1"),
        ("model/negative", 1),
        ("model/threshold", 2),
        ("model/features/0/bins", None),
        ("scoring/encodings", []),
        ("scoring/encodings/0/name", "other"),
        ("scoring/intercept", "1"),
        ("scoring/intercept", 1e308),
        ("scoring/slopes/0/feature", "carrier"),
        ("scoring/lookups/0/effects", [0.5]),
        ("scoring/lookups/0/axes/0/size", 10**12),
        ("scoring/lookups/1/axes/0/groups", [0]),
        ("scoring/covariance", "AAAA"),
        ("scoring/covariance", "é"),
        ("scoring/baselines/0/axis/edges", [2, 1]),
        ("scoring/score_counts", [0]),
    ],
)
def test_an_export_that_does_not_hold_together_is_refused(api, export, place, value):
    damaged = inner = copy.deepcopy(export)
    *steps, last = [int(step) if step.isdigit() else step for step in place.split("/")]
    for step in steps:
        inner = inner[step]
    inner[last] = value
    reply = api.http.post("/models", json=damaged)
    assert (reply.status_code, reply.json()["code"]) == (422, "invalid_model")


def test_a_request_can_change_what_like_would_inherit(api):
    table = TABLE.assign(k=2, day=np.arange(600) // 9, depot=np.arange(600) % 7)
    like = {"like": api.train(table, sample_weight="k", order_by="day", exclude="depot")["id"]}
    assert api.answer("/train", table.drop(columns="k"), like | {"sample_weight": ""})["row_count"] == 600
    assert "zone" not in kinds(api.answer("/train", table.drop(columns="zone"), like | {"exclude": "zone"}))
    assert "zone" not in kinds(api.answer("/train", table, like | {"group": "zone", "folds": 4}))
    assert kinds(api.answer("/train", table, like | {"categorical": "depot"}))["depot"] == "categorical"
    assert api.answer("/train", table, like | {"folds": 5})["validation"]["basis"] == "cross_validation"
