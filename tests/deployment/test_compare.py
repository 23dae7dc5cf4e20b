import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score

from oddsmith.core.scores import ScoredRows
from oddsmith.deployment import paired
from tests.support.calls import problem
from tests.support.synthetic import orders

FRESH = orders(2, 3000)


@pytest.fixture(scope="module")
def models(api):
    return api.train(orders(1, 2000), features="items"), api.train(orders(1, 2000))


def compare(api, table, *models, **options):
    return api.answer("/compare", table, {"models": [each["id"] for each in models], **options})


def test_the_figures_are_those_of_scikit_learn_and_scipy(api, models):
    found = compare(api, FRESH, *models, fp_cost=1, fn_cost=3)
    weak, strong = (np.array(api.probabilities(each, FRESH)) for each in models)
    auc, loss, cost = found["differences"]
    assert auc["difference"] == pytest.approx(roc_auc_score(FRESH.y, strong) - roc_auc_score(FRESH.y, weak))
    assert loss["difference"] == pytest.approx(log_loss(FRESH.y, strong) - log_loss(FRESH.y, weak))
    costs = [((each >= 0.5) != FRESH.y) * (1 + 2 * FRESH.y) for each in (strong, weak)]
    assert cost["ci"] == pytest.approx(list(stats.ttest_rel(*costs).confidence_interval()))
    assert found["models"][1]["metrics"] == api.evaluate(models[1], FRESH)["metrics"]
    assert (found["better"], found["row_count"], found["notices"]) == (models[1]["id"], 3000, [])


def test_a_base_rate_counts_in_whichever_place_its_model_is(api):
    corrected, plain = api.train(orders(1, 2000), base_rate=0.03), api.train(orders(1, 2000))
    winners = {compare(api, FRESH, *order)["better"] for order in [(corrected, plain), (plain, corrected)]}
    assert winners == {corrected["id"]}


def test_a_weight_counts_as_copies(api, models):
    table = FRESH.head(300).assign(k=np.arange(300) % 3)
    weighted, copied = (
        compare(api, table, *models, sample_weight="k"),
        compare(api, table.loc[table.index.repeat(table.k)], *models),
    )
    for one, other in zip(weighted["differences"], copied["differences"], strict=True):
        assert one["ci"] == pytest.approx(other["ci"])


def test_rows_that_cannot_tell(api, models):
    assert compare(api, FRESH, models[1], models[1])["better"] is None
    assert compare(api, FRESH.head(1), *models)["better"] is None
    assert compare(api, FRESH[FRESH.y == 1], *models)["differences"][0]["ci"] is None
    assert {each["code"] for each in compare(api, orders(1, 2000), *models)["notices"]} == {"compared_on_seen_rows"}


def test_an_alias_brings_its_threshold(api, http, models, name):
    http.put(f"/aliases/{name}", json={"model": models[1]["id"], "threshold": 0.25})
    rows = FRESH.to_dict("records")
    reply = api.post("/compare", rows, {"models": [models[1]["id"], name], "fp_cost": 1, "fn_cost": 3})
    assert [each["threshold"] for each in reply.json()["models"]] == [0.5, 0.25]
    assert reply.headers["oddsmith-model"] == f"{models[1]['id']}, {models[1]['id']}"


def test_refusals(api, models):
    first, opposite = models[0]["id"], api.train(orders(1), positive=0)["id"]
    api.refused("invalid_option", "/compare", FRESH)
    api.refused("invalid_option", "/compare", FRESH, models=first)
    api.refused("invalid_option", "/compare", FRESH, models=[first, opposite])
    api.refused("missing_column", "/compare", FRESH.drop(columns="y"), models=[first, first])
    api.refused("invalid_value", "/compare", FRESH.assign(y=None), models=[first, first])
    problem(api.post("/compare", FRESH, {"models": [first, "nothing"]}), 404, "model_not_found")


def differences(random, count):
    first, second = random.normal(size=(2, count))
    outcome = random.random(count) < expit(first + 0.6 * second - 1)
    old, new = (ScoredRows(expit(each - 1), outcome, None) for each in (first, first + 0.6 * second))
    ones = np.ones(count)
    return [
        paired.auc_of(paired.placements(new) - paired.placements(old), new),
        paired.mean_of(paired.log_losses(new) - paired.log_losses(old), ones),
        paired.mean_of(paired.costs(new, 0.25, 1, 3) - paired.costs(old, 0.25, 1, 3), ones),
    ]


@pytest.mark.parametrize("count", [100, 1000])
def test_intervals_cover_the_true_difference_as_often_as_they_say(count):
    random = np.random.default_rng(count)
    truth = np.array([each.value for each in differences(random, 1_000_000)])
    low, high = np.array([[each.interval(0.95) for each in differences(random, count)] for _ in range(1500)]).T
    coverage = ((low <= truth[:, None]) & (truth[:, None] <= high)).mean(axis=1)
    assert coverage == pytest.approx([0.95] * 3, abs=0.02)
