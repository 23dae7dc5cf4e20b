"""An alias's home, the list and the comparison."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from oddsmith.deployment.monitoring.performance import APPROXIMATE
from tests.web import season
from tests.web.conftest import LOST
from tests.web.page.steps import TARGET, drop, expect, field, follow, press, speaks_plainly, task, tiles, trained_model
from tests.web.season import orders
from tests.web.tables import parcels, train


def state(http, name):
    return http.get(f"/aliases/{name}").json()


def probabilities(http, model, table):
    return http.post(f"/models/{model}/predict", files={"file": table.to_csv(index=False)}).json()["probabilities"]


def history(page):
    return page.get_by_role("region", name="History")


def test_the_home_shows_the_weeks_the_alerts_and_a_case(page, server, http, seasoned):
    serving = http.get(f"/models/{seasoned}").json()
    page.goto(f"{server.url}/#/aliases/{seasoned}")
    figures = page.get_by_role("region", name="How it is doing")
    week = season.week(season.WEEKS - 2)  # the last one lacks outcomes
    scores = probabilities(http, serving["id"], week)
    shown = tiles(figures)
    assert shown["Ranking (AUC)"] == f"{roc_auc_score(week['late'], scores):.2f}"
    flagged = sum(score >= serving["threshold"] for score in scores) / len(week)
    assert float(shown["Share flagged"].rstrip("%")) == pytest.approx(100 * flagged, abs=0.051)
    expect(figures).to_contain_text(f"promised {serving['validation']['metrics']['roc_auc']:.2f}")
    ranking = figures.get_by_role("img", name="Ranking")
    assert (ranking.locator("circle").count(), ranking.locator("circle.open").count()) == (season.WEEKS, 1)
    expect(page.get_by_role("region", name="Alerts")).to_contain_text("“distance_km” has shifted")
    expect(page.get_by_role("region", name="held back")).to_contain_text("“weight_kg” seems to be in another unit")

    lookup = page.get_by_role("region", name="Look up a case")
    field(page, "order_id").fill(week["order_id"][3])
    press(page, "Look up")
    assert float(lookup.locator("b").inner_text().rstrip("%")) == pytest.approx(100 * scores[3], abs=0.051)
    expect(lookup).to_contain_text(f"late was “{week['late'][3]}”")
    field(page, "order_id").fill("so-1")
    press(page, "Look up")
    expect(lookup).to_contain_text("No prediction is recorded")
    assert speaks_plainly(page)


def test_an_alias_is_called_healthy_only_on_recent_cases_and_outcomes(page, server, http, name):
    def send(path, table, **options):
        http.post(path, params=options, files={"file": table.to_csv(index=False)}).raise_for_status()
        page.reload()

    train(http, orders(600, 1), alias=name, row_id="order_id")
    page.goto(f"{server.url}/#/aliases/{name}")
    health = page.locator(".serving .pill")
    send(f"/models/{name}/predict", orders(20, 2), at="2024-03-06")
    expect(health).to_have_text("No cases since 11 Mar 2024")
    send(f"/models/{name}/predict", orders(20, 3))
    expect(health).to_have_text("No outcomes yet")
    send(f"/aliases/{name}/outcomes", orders(20, 3))
    expect(health).to_have_text("No alerts")


def test_a_retrain_is_held_back_promoted_and_rolled_back(page, server, http, name):
    first = train(http, orders(600, 1), alias=name)["id"]
    page.goto(f"{server.url}/#/aliases/{name}")
    drop(page, orders(600, 2).eval("weight_kg = weight_kg * 1000"))
    press(page, "Retrain")
    expect(task(page)).to_contain_text("The new model was held back")
    assert speaks_plainly(page)
    assert state(http, name)["model"] == first

    press(page, "Promote it")
    field(page, "Note for the history (optional)").fill("Grams from now on")
    press(page, "Promote")
    expect(history(page).get_by_role("listitem").first).to_contain_text("Promoted")
    expect(history(page)).to_contain_text("Grams from now on")
    expect(page.get_by_role("region", name="held back")).to_have_count(0)
    assert state(http, name)["previous"] == first
    assert page.evaluate("document.activeElement !== document.body")

    press(page, "Roll back")
    press(page, "Put it back")
    expect(page.locator(".serving")).to_contain_text(first[-6:])
    assert state(http, name)["model"] == first

    press(page, "Roll back")
    for text in ("orders.csv · trained", "This model failed the checks. “weight_kg”", "rolled back from this model"):
        expect(page.get_by_role("dialog")).to_contain_text(text)
    expect(page.get_by_role("button", name="Put it back anyway")).to_be_visible()


def test_a_second_rollback_passes_over_the_model_that_the_first_left(page, server, http, name):
    models = [train(http, parcels(seed=seed), folds=0, note=f"Week {seed}")["id"] for seed in range(3)]
    for model in (*models, models[1]):
        http.put(f"/aliases/{name}", json={"model": model}).raise_for_status()
    page.goto(f"{server.url}/#/aliases/{name}")
    press(page, "Roll back")
    expect(page.get_by_role("dialog").locator("dd").first).to_contain_text("table.csv · “Week 0” · trained")
    expect(page.get_by_role("dialog")).to_contain_text(f"{models[2][-6:]} served more lately")
    press(page, "Put it back")
    expect(page.locator(".serving")).to_contain_text(models[0][-6:])


def test_alerts_are_grouped_and_those_of_a_replaced_model_are_folded_away(page, server, http, name):
    def table(seed, shift):
        extra = np.random.default_rng(seed).normal(shift, size=(8, 600)).round(2)
        return orders(600, seed).assign(**{f"x{place}": values for place, values in enumerate(extra)})

    train(http, table(1, 0), alias=name, row_id="order_id")
    probabilities(http, name, table(2, 3).assign(weight_kg=None))
    page.goto(f"{server.url}/#/aliases/{name}")
    alerts = page.get_by_role("region", name="Alerts")
    expect(alerts.locator("li strong")).to_have_text(["Values are missing.", "The inputs have changed."])
    expect(alerts).to_contain_text("In 8 columns")
    expect(alerts.get_by_text("“x7” has shifted")).to_be_hidden()
    alerts.get_by_text("Read the 8 alerts").click()
    expect(alerts.get_by_text("“x7” has shifted")).to_be_visible()

    http.put(f"/aliases/{name}", json={"model": train(http, table(3, 3))["id"]}).raise_for_status()
    page.reload()
    expect(alerts.get_by_text("About a model that no longer serves (9)")).to_be_visible()
    expect(alerts.locator("li:visible")).to_have_count(0)
    expect(page.locator(".serving .pill")).to_have_text("9 alerts for another model")


def test_a_threshold_that_may_be_a_share_is_asked_about(page, server, http, name):
    train(http, parcels(), alias=name, folds=0)
    page.goto(f"{server.url}/#/aliases/{name}")
    press(page, "Change the threshold")
    field(page, "Flag from a chance of").fill("0.3")
    press(page, "Save")
    expect(page.get_by_text("Do you mean 30% or 0.3%?")).to_be_visible()
    assert state(http, name)["threshold"] is None
    field(page, "Flag from a chance of").fill("0.3%")
    press(page, "Save")
    expect(page.locator(".serving")).to_contain_text("0.3%")
    assert state(http, name)["threshold"] == 0.003
    press(page, "Change the threshold")
    expect(field(page, "Flag from a chance of")).to_have_value("0.3%")


def test_an_alias_with_a_space_is_explained_and_a_cost_may_have_its_currency(page, server, http):
    page.goto(server.url)
    drop(page, parcels())
    field(page, TARGET).select_option("late")
    field(page, "By what mistakes cost").check()
    field(page, "Cost of a miss").fill("$1,000")
    field(page, "Cost of a false alarm").fill("150,50 €")
    field(page, "Alias (optional)").fill("späte shipments")
    expect(page.get_by_text("with no spaces. Try spate-shipments.")).to_be_visible()
    assert not field(page, "Alias (optional)").evaluate("input => input.checkValidity()")
    field(page, "Alias (optional)").clear()
    press(page, "Train the model")
    assert {"fn_cost": 1000, "fp_cost": 150.5}.items() <= trained_model(page, http)["options"].items()


@pytest.mark.parametrize(
    ("options", "outcome", "in_report", "happened"),
    [
        (
            {"target": "status", "positive": "Overdue", "negative": ["Early", "On time"]},
            "“Overdue” in status",
            "of the “Overdue” rows",
            "status was not “Overdue”",
        ),
        ({"target": "slow", "target_when": "days>5"}, "“slow”", "of the “slow” rows", "it was not “slow”"),
    ],
    ids=["values", "comparison"],
)
def test_a_derived_outcome_keeps_its_name(page, server, http, name, options, outcome, in_report, happened):
    table = orders(600, 1)
    late = table.pop("late") == "yes"
    status = np.where(late, "Overdue", np.resize(["Early", "On time"], 600))
    table = table.assign(days=np.where(late, 9, 2)) if "target_when" in options else table.assign(status=status)
    model = train(http, table, alias=name, row_id="order_id", **options)["id"]
    probabilities(http, name, table)
    http.post(f"/aliases/{name}/outcomes", files={"file": table.to_csv(index=False)}).raise_for_status()
    page.goto(f"{server.url}/#/aliases/{name}")
    field(page, "order_id").fill(table["order_id"][~late].iloc[0])
    press(page, "Look up")
    expect(page.locator(".case")).to_contain_text(f"What happened: {happened}.")
    follow(page, "Try a row")
    expect(page.locator("#prediction")).to_contain_text(f"chance of {outcome}")
    follow(page, "Report")
    report = page.frame_locator("iframe").locator("main")
    expect(report).to_contain_text(in_report)
    assert "“true”" not in report.inner_text()
    assert "“false”" not in report.inner_text()
    follow(page, "Models")
    expect(page.get_by_role("row", name=model[-6:])).to_contain_text(outcome)


def test_a_rollback_does_not_undo_a_move_that_the_user_has_not_seen(page, server, http, name):
    page.refusals = [409]
    *known, unseen = (train(http, parcels(seed=seed), folds=0)["id"] for seed in range(3))
    for model in known:
        http.put(f"/aliases/{name}", json={"model": model}).raise_for_status()
    page.goto(f"{server.url}/#/aliases/{name}")
    press(page, "Roll back")
    press(page, "Cancel")
    expect(page.get_by_role("button", name="Roll back")).to_be_focused()
    press(page, "Roll back")
    http.put(f"/aliases/{name}", json={"model": unseen}).raise_for_status()
    press(page, "Put it back")
    expect(page.get_by_role("dialog")).to_contain_text("Someone else has changed this alias")
    assert state(http, name)["model"] == unseen


def test_a_model_is_named_recorded_and_retrained_from_its_records(page, server, http, name):
    first, later = train(http, orders(600, 1))["id"], orders(700, 2)
    page.goto(f"{server.url}/#/models/{first}/score")
    press(page, "Serve under an alias")
    field(page, "Alias").fill(name)
    press(page, "Create the alias")
    press(page, "Start recording")
    field(page, "Column that identifies a case").fill("order_id")
    press(page, "Save")
    expect(page.get_by_text("No predictions yet")).to_be_visible()
    press(page, "Change the threshold")
    field(page, "Flag from a chance of").fill("28,5")
    press(page, "Save")
    expect(page.locator(".serving")).to_contain_text("28.5%")
    assert state(http, name) == {
        "name": name,
        "model": first,
        "previous": None,
        "threshold": 0.285,
        "row_id": "order_id",
    }

    probabilities(http, name, later[:650])
    drop(page, later[["order_id", "late"]].set_axis(["Order", "Delayed"], axis=1))
    field(page, "Which column is order_id?").select_option("Order")
    field(page, "Which column says whether it was late?").select_option("Delayed")
    press(page, "Record the outcomes")
    assert tiles(task(page)) == {"New": "650", "Corrected": "0", "Already known": "0", "Never predicted": "50"}
    press(page, "Record the outcomes")
    expect(task(page).locator(".tiles b")).to_have_text(["0", "0", "650", "50"])
    press(page, "retrain on the 650 recorded cases")
    expect(task(page)).to_contain_text(f"{name} has moved to it")
    assert http.get(f"/models/{name}").json()["row_count"] == 650


def test_a_trial_scoring_is_not_recorded(page, server, http, name):
    train(http, orders(600, 1), alias=name, row_id="order_id")
    page.goto(f"{server.url}/#/aliases/{name}/score")
    drop(page, orders(20, 2))
    page.get_by_label("Record these predictions").uncheck()
    press(page, "Score and download")
    expect(task(page)).to_contain_text("Results for 20 rows")
    assert http.get(f"/aliases/{name}/predictions").json()["predictions"] == []


def test_a_home_that_cannot_be_refreshed_says_so_and_recovers(page, server, seasoned):
    page.refusals = [LOST]
    page.goto(f"{server.url}/#/aliases/{seasoned}")
    expect(page.get_by_text("How it is doing")).to_be_visible()
    page.context.set_offline(True)
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_text("may be out of date")).to_be_visible()
    expect(page.get_by_text("How it is doing")).to_be_visible()
    page.context.set_offline(False)
    expect(page.get_by_text("may be out of date")).to_have_count(0)


def test_figures_that_are_slow_to_follow_new_outcomes_say_so(page, server, http, name):
    train(http, orders(600, 1), alias=name, row_id="order_id")
    probabilities(http, name, orders(50, 2))
    page.goto(f"{server.url}/#/aliases/{name}")
    figures, held = page.get_by_role("region", name="How it is doing"), []
    expect(figures).to_contain_text("no outcomes yet")
    page.route("**/performance", lambda route: held.append(route))
    drop(page, orders(50, 2))
    press(page, "Record the outcomes")
    expect(figures.get_by_text("Updating…")).to_be_visible()
    answer = http.get(f"/aliases/{name}/performance").json()
    held[-1].fulfill(json=answer | {"notices": [APPROXIMATE.model_dump(mode="json")]})
    expect(figures).not_to_contain_text("no outcomes yet")
    expect(figures).not_to_contain_text("Updating…")
    expect(figures).not_to_contain_text("approximate")


def test_two_models_are_compared_on_a_file(page, server, http):
    weak, strong = (train(http, parcels(), features=features)["id"] for features in ("carrier", ["carrier", "weight"]))
    fresh = parcels(seed=5)
    page.goto(f"{server.url}/#/compare")
    field(page, "First model").select_option(weak)
    field(page, "Second model").select_option(strong)
    drop(page, fresh)
    press(page, "Compare them")
    expect(task(page)).to_contain_text("The second model is better")
    aucs = [f"{roc_auc_score(fresh['late'], probabilities(http, each, fresh)):.3f}" for each in (weak, strong)]
    expect(page.get_by_role("row", name="Ranking").get_by_role("cell")).to_have_text([*aucs, "Second is ahead"])
    field(page, "First model").select_option(strong)
    expect(page.get_by_role("table")).to_have_count(0)


def test_no_model_is_called_better_on_its_own_training_file(page, server, http):
    table = parcels()
    table.loc[:9, "late"] = None
    own = train(http, table, terms="flexible")["id"]
    other = train(http, parcels(300, seed=1).query("carrier != 'Slow'"), features="carrier")["id"]
    page.goto(f"{server.url}/#/compare")
    field(page, "First model").select_option(own)
    field(page, "Second model").select_option(other)
    drop(page, table, "table.csv")
    press(page, "Compare them")
    expect(task(page).get_by_role("heading")).to_have_text("No verdict: the first model was trained on this file")
    expect(task(page)).not_to_contain_text("is ahead")
    remark = (
        task(page).locator("table + details").get_by_role("listitem", include_hidden=True).filter(has_text="“Slow”")
    )
    expect(remark).to_contain_text("One or both models")
    expect(remark).to_be_hidden()


def test_on_a_phone_the_list_is_one_tap_away_and_tells_models_apart(page, server, http, name):
    model = train(http, parcels(), alias=name, note="With weights")["id"]
    page.set_viewport_size({"width": 390, "height": 740})
    page.goto(f"{server.url}/#/models/{model}/try")
    page.locator(".command").scroll_into_view_if_needed()
    expect(page.get_by_role("link", name="Models")).to_be_in_viewport()
    follow(page, "Models")
    row = page.get_by_role("row", name=model[-6:])
    for text in ("With weights", "table.csv", name):
        expect(row).to_contain_text(text)
