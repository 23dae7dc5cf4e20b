"""A blank or a new level is scored about as well as by a model that never had the column."""

import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit
from sklearn.metrics import log_loss

from tests.support.reference import reference_file
from tests.support.replies import features, notices
from tests.support.synthetic import outcomes, routes

TABLE, FRESH = routes(), routes(3000, seed=1)
NAMES = ["destination", "distance", "hour", "carrier"]


def blanked(table, names):
    return table.assign(**dict.fromkeys(names, "NULL"))


def loss_ratio(api, model, table, fresh, names, target="y", **options):
    without = api.train(table, target, exclude=names, folds=0, **options)
    truth = fresh[target].astype(str) == str(model["positive"])
    return log_loss(truth, api.probabilities(model, blanked(fresh, names))) / log_loss(
        truth, api.probabilities(without, fresh)
    )


@pytest.fixture(scope="module")
def twins(api):
    return api.train(TABLE)


@pytest.mark.parametrize(
    "names", [list(each) for size in (1, 2, 3) for each in itertools.combinations(NAMES, size)], ids=str
)
def test_blanks_cost_no_more_than_training_without_them(api, twins, names):
    assert loss_ratio(api, twins, TABLE, FRESH, names) < 1.02


@pytest.mark.parametrize("terms", ["linear", "flexible"])
@pytest.mark.parametrize("gaps", [0, 2])
def test_a_new_place_far_away_is_not_certain(api, terms, gaps):
    table = TABLE.copy()
    table.loc[: gaps - 1, "destination"] = None  # too few to learn from
    row = {"distance": 3400, "hour": 12, "carrier": "DHL"}
    found = api.probabilities(
        api.train(table, terms=terms, folds=0), [row | {"destination": each} for each in ("new", None)]
    )
    assert found == approx([TABLE.y[(TABLE.hour == 12) & (TABLE.carrier == "DHL")].mean()] * 2, abs=0.12)


def test_twins_are_named_and_do_not_pass_for_the_top_reasons(api, twins):
    assert set(notices(twins, "collinear").popitem()[1]["columns"]) == {"destination", "distance"}
    assert features(twins)["distance"]["twins"] == ["destination"]
    assert max(twins["features"], key=lambda each: each["importance"])["name"] == "hour"
    reasons = api.predict(twins, FRESH, explain=1)["reasons"]
    assert np.mean([row[0]["feature"] in ("hour", "carrier") for row in reasons]) > 0.8


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_with_any_blanks_reasons_add_up_and_a_row_has_one_answer(api, terms):
    model, table = api.train(TABLE, terms=terms, folds=0), FRESH[NAMES][:64].astype(object)
    table = table.mask(np.arange(64)[:, None] >> np.arange(4) & 1 == 1, None)
    rows = table.to_dict("records")
    reply = api.predict(model, rows, explain=4)
    totals = [reply["base_log_odds"] + sum(each["contribution"] for each in row) for row in reply["reasons"]]
    assert totals == approx(logit(reply["probabilities"]), abs=1e-9)
    assert [api.probabilities(model, [row])[0] for row in rows] == reply["probabilities"]
    imported = api.http.post(
        "/models",
        content=api.http.get(f"/models/{model['id']}/export").content,
        headers={"Content-Type": "application/json"},
    )
    assert api.probabilities(imported.json(), rows) == reply["probabilities"]


def test_the_levels_of_another_column_stand_in_for_a_strong_one(api):
    def household(seed):
        random = np.random.default_rng(seed)
        role = random.choice(["husband", "wife", "child", "single"], 4000)
        married = np.isin(role, ["husband", "wife"]) ^ (random.random(4000) < 0.05)
        effects = pd.Series(role).map({"husband": 0, "wife": 1, "child": -0.5, "single": 0.8})
        return pd.DataFrame({"role": role, "married": married, "y": outcomes(random, -2.5 + 3 * married + effects)})

    assert loss_ratio(api, api.train(household(0)), household(0), household(1), ["married"]) < 1.02


def test_gaps_that_tell_the_outcome_keep_their_effect(api):
    table = TABLE.copy()
    table.loc[table.index[table.y == 1][:20], "carrier"] = None
    assert np.mean(api.probabilities(api.train(table, folds=0), blanked(FRESH[:50], ["carrier"]))) > 0.9


@pytest.mark.parametrize(
    ("name", "target", "separator"),
    [
        ("telco_churn.csv", "Churn", ","),
        ("bank_marketing.csv", "y", ";"),
        ("ecommerce_shipping.csv", "Reached.on.Time_Y.N", ","),
    ],
)
def test_the_strongest_features_of_public_tables(api, name, target, separator):
    table = pd.read_csv(reference_file(name), sep=separator).sample(frac=1, random_state=0)
    known, fresh = table[1500:], table[:1500]
    model = api.train(known, target, folds=0)
    for feature in sorted(model["features"], key=lambda each: -each["importance"])[:4]:
        assert loss_ratio(api, model, known, fresh, [feature["name"]], target) < 1.05, feature["name"]
