"""What the report says is what predict and evaluate give."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.reference import reference_file
from tests.support.synthetic import orders, routes
from tests.training.flexible.known import bent_orders

NUMBER, SHARE = r"(−?[\d,.]+(?:e[-+−]\d+)?)", r"([\d.]+)%"


def report(api, reference):
    return api.http.get(f"/models/{reference}/report").raise_for_status().text


def stories(text):
    found = re.findall(r"<h3>([^<]*)</h3><span[^\n]*\n\s*<p>(.*?)</p>", text)
    return {html.unescape(name): html.unescape(story) for name, story in found}


def data(text):
    return json.loads(re.search(r'id="data">(.*?)</script>', text)[1])


def quoted_chances(story):
    """Each value that a sentence names, with its chance. Of a level stretch, the ends."""
    for start, end, *chances in re.findall(
        f"goes from {NUMBER} to {NUMBER}, the chance \\w+ from {SHARE} to {SHARE}", story
    ):
        yield from zip(([start], [end]), chances, strict=True)
    for level, chance in re.findall(rf"est for “(.*?)” \({SHARE}\)", story):
        yield [level], chance
    for *ends, chance in re.findall(rf"est (?:near|from) {NUMBER}(?: to {NUMBER})? \({SHARE}\)", story):
        yield list(filter(None, ends)), chance


@pytest.mark.parametrize("terms", ["linear", "flexible"])
@pytest.mark.parametrize("name", ["bent", "gaps", "ecommerce_shipping.csv"])
def test_every_chance_is_the_average_prediction_over_real_rows(api, name, terms):
    made = {"bent": bent_orders(3000).table, "gaps": orders(rows=900, gaps=True)}
    table = (
        made[name] if name in made else pd.read_csv(reference_file(name)).rename(columns={"Reached.on.Time_Y.N": "y"})
    )
    model, checked = api.train(table, terms=terms, folds=0), 0

    def average(feature, value):
        return np.mean(api.probabilities(model, table.assign(**{feature: None if value == "(missing)" else value})))

    for feature, story in stories(report(api, model["id"])).items():
        for values, chance in quoted_chances(story):
            found = [average(feature, value.replace("−", "-").replace(",", "")) for value in values]
            assert found == approx([float(chance) / 100] * len(found), abs=0.012 if len(found) == 1 else 0.06), story
            checked += 1
    assert checked >= 6
    for feature in api.full(model)["features"]:
        point = feature["effect"][-1]
        assert point["probability"] == approx(average(feature["name"], point["value"]), abs=0.01)


def test_twins_get_no_direction_of_their_own(api):
    text = report(api, api.train(routes())["id"])
    assert "moves together with “destination”" in stories(text)["distance"]
    assert "chance" not in stories(text)["distance"]
    assert "the chance rises" in stories(text)["hour"]
    assert next(each for each, *_ in data(text)["features"] if each.get("name") == "distance")["curve"] == []


def test_telco_does_not_say_that_higher_charges_cut_churn(api):
    story = stories(report(api, api.train(reference_file("telco_churn.csv"), "Churn")["id"]))["MonthlyCharges"]
    assert "moves together with" in story
    assert "falls" not in story


@pytest.mark.parametrize("features", [["weight", "carrier"], ["carrier"]], ids=str)
def test_an_aliass_report_is_at_its_threshold(api, name, features):
    table = orders(rows=3000)
    model = api.train(table, features=features, alias=name)
    api.http.put(f"/aliases/{name}", json={"model": model["id"], "threshold": 0.31}).raise_for_status()
    shown, expected = data(report(api, name)), api.train(table, features=features, threshold=0.31)["validation"]
    own = shown["stops"][shown["ownStop"]]
    assert own["threshold"] == 0.31
    assert expected["confusion_matrix"].items() <= own["figures"].items()


def test_the_slider_offers_only_what_the_stored_model_can_give(api):
    table = orders(rows=3000)
    model = api.train(table, features=["carrier"])
    for stop in data(report(api, model["id"]))["stops"]:
        assert (
            api.evaluate(model, table, threshold=stop["threshold"])["confusion_matrix"].items()
            <= stop["figures"].items()
        )


@pytest.mark.parametrize(("miss", "alarm"), [(1, 1), (4, 1), (1, 2.5), (17, 3)])
def test_the_sliders_cheapest_is_the_apis(api, miss, alarm):
    table = orders(rows=5000)
    model = api.train(table, folds=0)
    stops = [stop["figures"] for stop in data(report(api, model["id"]))["stops"]]
    least = min(miss * each["false_negatives"] + alarm * each["false_positives"] for each in stops) / 5000
    assert least == approx(api.evaluate(model, table, fn_cost=miss, fp_cost=alarm)["cost"]["expected"])
