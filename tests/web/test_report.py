"""The report on every kind of model, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest

from oddsmith.schemas.model import Model
from oddsmith.web import render_report
from tests.support.reference import reference_file
from tests.support.servers import wait_for
from tests.web import tables
from tests.web.looks import CUT_FIGURES, JARGON
from tests.web.tables import SHIPMENTS, parcels, train


@pytest.fixture
def report(page, server):
    def show(model):
        page.goto(f"{server.url}/models/{model['id']}/report")
        return page.locator("main").inner_text()

    return show


def chart(page, selector, expression):
    return page.locator(selector).first.evaluate(f"canvas => Chart.getChart(canvas).{expression}")


def figure(page, name):
    return float(page.locator(f"[data-figure={name}]").inner_text().replace(",", ""))


def separated():
    table = parcels(60)
    table.loc[table["carrier"] == "Slow", "late"] = "yes"
    return table


def weighted():
    return parcels().assign(share=np.resize([0.25, 1.5, 0.6], 400))


SIX_ROWS = pd.DataFrame({"hours": range(1, 7), "late": [0, 0, 0, 1, 1, 1]})
KINDS = {
    "dates": (SHIPMENTS, {"days_between": "ordered_at:promised_on"}, "Monday"),
    "flexible": (SHIPMENTS, {"terms": "flexible"}, "learned curves and interactions"),
    "penalised": (parcels(), {"method": "penalized"}, "no valid intervals"),
    "all shrunk away": (parcels(), {"method": "penalized", "l1": 1e6}, "No column moves the prediction"),
    "firth": (separated(), {}, "Firth’s method"),
    "six rows": (SIX_ROWS, {}, "every figure here is rough"),
    "weights": (weighted(), {"sample_weight": "share"}, "for unseen rows"),
    "repeated holdouts": (parcels(), {"holdout": 0.3, "repeats": 3}, "for unseen rows"),
    "nothing flagged": (parcels(), {"threshold": 1}, "no row is flagged"),
    "tiny units": (parcels().eval("weight = weight / 1e9"), {}, ">1,000,000"),
}


@pytest.mark.parametrize(("table", "options", "expected"), KINDS.values(), ids=KINDS)
def test_every_kind_of_model_draws_and_fits_a_phone(page, http, report, table, options, expected):
    page.set_viewport_size({"width": 360, "height": 740})
    text = report(train(http, table, **options))
    assert expected in text + page.locator("#data").text_content()
    assert not re.search(r"\b(None|nan|NaN|inf|null)\b", text)
    points = "all => all.map(canvas => Math.max(...Chart.getChart(canvas).data.datasets.map(set => set.data.length)))"
    assert min(page.locator("canvas:visible").evaluate_all(points)) > 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(CUT_FIGURES) == []
    assert not JARGON.search(page.locator(".opening").text_content())


@pytest.mark.parametrize(
    ("table", "options", "headline"),
    [
        (parcels(), {}, "fewer mistakes on unseen rows than always answering"),
        (parcels(strength=0), {}, "No better than guessing"),
        (parcels(strength=0), {"holdout": 0.3, "repeats": 20}, "No better than guessing"),
        (parcels(), {"folds": 0}, "Not tested on unseen rows"),
        (parcels(2000, strength=0.8, intercept=-3.5), {}, "no more accurate than always answering “no”"),
        (parcels(strength=60), {"allow": "weight"}, "check that no column gives the answer away"),
    ],
)
def test_the_opening_claims_no_more_than_the_rows_show(http, table, options, headline):
    html = render_report(Model.model_validate(train(http, table, **options)))
    assert headline in re.search('<h2 id="verdict">(.*?)</h2>', html)[1]


@pytest.mark.parametrize(
    ("table", "options", "threshold", "headline"),
    [
        (parcels(), {"fn_cost": 3, "fp_cost": 1}, None, r"it is [\d.]+% cheaper on unseen rows than flagging every"),
        (parcels(), {"fn_cost": 1, "fp_cost": 3}, None, r"it is [\d.]+% cheaper on unseen rows than flagging no row"),
        (parcels(), {"fn_cost": 1000, "fp_cost": 150}, 0.6, "does worse on unseen rows than flagging every row"),
        (parcels(), {"fn_cost": 1, "fp_cost": 9}, 0.3, "does worse on unseen rows than flagging no row"),
        (parcels(), {"fn_cost": 5, "fp_cost": 1}, 0, "does no better on unseen rows than flagging every row"),
        (parcels(strength=0.8), {"fn_cost": 3, "fp_cost": 1}, 0.25, "not clearly cheaper"),
        (parcels(), {"max_flagged": 0.1}, None, r"Flagging [\d.]+% of unseen rows catches [\d.]+% of the “yes” ones"),
        (parcels(), {"max_flagged": 0.1}, 0, "not clearly better than a random pick"),
        (parcels(), {"max_flagged": 0.1}, 1, "flags none of the unseen rows"),
        (parcels(strength=60), {"max_flagged": 0.3, "allow": "weight"}, None, "Ranks unseen rows almost perfectly"),
    ],
)
def test_costs_and_a_capacity_are_judged_as_such(page, server, http, name, table, options, threshold, headline):
    model = train(http, table, **options)
    http.put(f"/aliases/{name}", json={"model": model["id"], "threshold": threshold}).raise_for_status()
    page.goto(f"{server.url}/models/{name}/report")
    assert re.search(headline, page.locator("#verdict").inner_text())
    assert not re.search(
        "right for|Right answers|Useful|no better than chance",
        page.locator("main").inner_text().partition("Where to draw")[0],
    )


def test_the_saving_is_that_of_the_validation(page, http, report):
    model = train(http, parcels(), fn_cost=3, fp_cost=1)
    cost, said = model["validation"]["cost"], re.search(r"([\d.]+)% cheaper", report(model))
    assert float(said[1]) / 100 == pytest.approx(1 - cost["expected"] / cost["flag_all"], abs=0.00051)


def test_only_what_was_asked_for_is_left_out_on_request(http, report, name):
    table = parcels().assign(ID=range(400), colour=np.resize(["red", "blue", "green"], 400))
    text = report(train(http, table, alias=name, row_id="ID", exclude="colour"))
    assert "Left out for identifying a case: “ID”." in text
    assert "Left out on request: “colour”." in text
    assert "Left out as in the model before it: “colour”." in report(train(http, table, like=name, alias=name))


def test_a_stepped_effect_is_described_by_its_stretches(http):
    rng = np.random.default_rng(0)
    discount = rng.integers(1, 31, 3000)
    table = pd.DataFrame({"discount": discount, "late": tables.draw(rng, np.where(discount > 10, 2.0, -2.0))})
    html = render_report(Model.model_validate(train(http, table, terms="flexible", folds=0)))
    assert re.search(r"highest from 1[12] to 30 \(.*?\) and lowest from 1 to (9|10) ", html)


def test_a_number_that_matters_by_being_missing_says_so(http):
    table = parcels(strength=0)
    table.loc[table.index[table["late"] == "yes"][:90].union(table.index[table["late"] == "no"][:10]), "weight"] = None
    html = render_report(Model.model_validate(train(http, table, folds=0)))
    assert "The observed rate is 90% where it is missing" in html


def test_the_opening_gives_the_validation_figures(http, report):
    model = train(http, SHIPMENTS)
    text = report(model)
    metrics = model["validation"]["metrics"]
    said = re.search(r"right for ([\d.]+)% of rows that it had not seen.*“no” is right for ([\d.]+)%", text)
    assert [float(share) / 100 for share in said.groups()] == pytest.approx(
        [metrics["accuracy"], metrics["baseline_accuracy"]], abs=0.00051
    )
    assert "every row, scored by a model that was fitted without it." in text
    assert not re.search("folds|baseline|F1|classes", text.partition("For the statistician")[0])
    assert "Left out as an identifier: “order_id”" in text


def test_one_number_shows_the_published_sigmoid_and_cutoff(page, http, report):
    text = report(train(http, reference_file("bodymeas.csv"), target="Gender", positive="M", features="Hand", folds=0))
    assert "It answers “M” when Hand is above 8.408" in text
    assert "24.6 13 to 46.7" in text
    assert [figure(page, name) for name in ("true_positives", "false_negatives", "false_positives")] == [153, 17, 23]
    assert chart(page, "[data-chart=effect]", "options.plugins.marker.at") == pytest.approx(8.408, abs=1e-3)
    for point in chart(page, "[data-chart=effect]", "data.datasets[0].data"):
        assert point["y"] == pytest.approx(1 / (1 + np.exp(26.9237 - 3.2023 * point["x"])), abs=1e-3)


def test_the_observed_rate_of_a_whole_number_is_drawn_at_that_number(page, http, report):
    table = parcels().assign(items=np.resize([0, 1, 2], 400))
    report(train(http, table, features="items", folds=0))
    dots = {dot["x"]: dot["y"] for dot in chart(page, "[data-chart=effect]", "data.datasets[1].data")}
    assert dots == pytest.approx((table["late"] == "yes").groupby(table["items"]).mean().to_dict())


def test_an_odds_ratio_is_for_a_round_step_of_its_column(page, http, report):
    model = train(http, parcels().eval("weight = weight * 100"))
    report(model)
    slope = next(term["estimate"] for term in model["coefficients"] if term["term"] == "weight")
    row = page.locator(".ratios tr", has_text="weight each 100 more")
    assert float(row.locator("b").inner_text()) == pytest.approx(np.exp(100 * slope), rel=0.01)


def test_the_slider_and_the_costs_follow_the_threshold_table(page, http, report):
    model = train(http, parcels())
    report(model)
    rows = model["validation"]["thresholds"]
    page.get_by_role("slider").press("End")
    assert figure(page, "false_negatives") == rows[-1]["false_negatives"]

    assert page.get_by_label("Cost of a miss").input_value() == ""
    page.get_by_label("Cost of a miss").fill("$8")
    page.get_by_label("Cost of a false alarm").fill("1,000")
    assert "could be 1000 or 1" in page.locator("#cost").inner_text()
    page.get_by_label("Cost of a false alarm").fill("1")
    page.get_by_role("button", name="Go to the cheapest").click()
    least = min(8 * row["false_negatives"] + row["false_positives"] for row in rows)
    assert 8 * figure(page, "false_negatives") + figure(page, "false_positives") == least
    said = re.search(r"cost ([\d.]+) per 100 rows", page.locator("#cost").inner_text())
    assert float(said[1]) == pytest.approx(least / 4, rel=0.01)

    page.get_by_role("button", name="Back to 50%").click()
    assert figure(page, "true_positives") == model["validation"]["confusion_matrix"]["true_positives"]
    page.get_by_label("Cost of a miss").fill("")
    assert "Give both costs" in page.locator("#cost").inner_text()


def test_a_wide_model_says_what_it_cuts(page, http, report):
    rng = np.random.default_rng(1)
    numbers = pd.DataFrame(rng.normal(size=(4000, 170)).round(2)).add_prefix("x")
    table = pd.concat([parcels(4000), numbers], axis=1).assign(city=np.resize([f"c{n}" for n in range(200)], 4000))
    table.loc[table["city"].str.endswith("7"), "late"] = "yes"
    text = report(train(http, table, folds=0, method="penalized", l2=1))
    for cut in ("strongest 150 of 173 columns", "commonest of its 200 values", "20 clearest of", "coefficients: the"):
        assert cut in text
    last = page.locator("[data-feature='149'] canvas").first
    last.scroll_into_view_if_needed()
    wait_for(lambda: last.evaluate("canvas => Chart.getChart(canvas)?.width"))


def test_every_column_is_printed_with_its_charts(page, http, report):
    numbers = pd.DataFrame(np.random.default_rng(1).normal(size=(400, 17)).round(2)).add_prefix("x")
    report(train(http, pd.concat([parcels(), numbers], axis=1), folds=0))
    page.pdf()
    page.emulate_media(media="print")
    drawn = page.locator(".feature canvas:visible").evaluate_all(
        "all => all.filter(each => Chart.getChart(each)).length"
    )
    assert drawn == 2 * 19


def test_gaps_are_told_in_words_and_not_drawn_as_large_numbers(page, http, report):
    table = parcels()
    table.loc[:149, "weight"] = None
    text = report(train(http, table, features="weight", folds=0))
    assert sum(sum(each) for each in chart(page, "[data-chart=histogram]", "data.datasets.map(set => set.data)")) == 250
    said = re.search(r"leave out: 150, with ([\d.]+)% “yes”", text)
    assert float(said[1]) == pytest.approx(100 * (table["late"][:150] == "yes").mean(), abs=0.051)


def test_long_levels_stay_apart_on_a_chart(page, http, report):
    levels = [f"Regional distribution centre {name} (temperature controlled)" for name in ("North", "South", "Soho")]
    report(train(http, parcels().assign(depot=np.resize(levels, 400)), features="depot", folds=0))
    ticks = chart(page, "[data-chart=histogram]", "scales.y.ticks.map(tick => tick.label)")
    assert sorted(re.search("North|South|Soho", tick)[0] for tick in ticks) == ["North", "Soho", "South"]


def test_each_part_of_a_date_is_compared_only_with_itself(page, http, report):
    text = report(train(http, SHIPMENTS, features="ordered_at", folds=0))
    story = page.locator(".feature header + p").inner_text()
    by_weekday, by_time = story.split("By time of day")
    assert "Friday" in by_weekday
    assert not re.search(r"\d\d:\d\d", by_weekday)
    assert "day”" not in by_time
    rows = "all => all.map(each => Chart.getChart(each).data.datasets.flatMap(set => set.data).reduce((a, b) => a + b))"
    assert page.locator("[data-chart=histogram]").evaluate_all(rows) == [2000, 2000]
    assert "By weekday" in text


def test_after_back_the_costs_are_those_of_their_inputs(page, http, report):
    model = train(http, parcels(), fn_cost=1.125, fp_cost=1)
    report(model)
    assert "Mistakes cost" in page.locator("#cost").inner_text()
    page.get_by_label("Cost of a miss").fill("2,5")
    page.goto("about:blank")
    page.go_back()
    miss = float(page.get_by_label("Cost of a miss").input_value().replace(",", "."))
    said = re.search(r"cost ([\d.]+) per 100 rows", page.locator("#cost").inner_text())
    mistakes = miss * figure(page, "false_negatives") + figure(page, "false_positives")
    assert float(said[1]) == pytest.approx(mistakes / 4, rel=0.01)


def test_names_and_levels_stay_text(page, http, report):
    text = report(train(http, tables.hostile(), target=tables.HOSTILE_TARGET, positive=tables.HOSTILE_CLASSES[0]))
    names = [tables.HOSTILE_TARGET, tables.HOSTILE_NUMBER, tables.HOSTILE_CATEGORY]
    assert [name for name in (*names, *tables.HOSTILE_CLASSES, *tables.HOSTILE_LEVELS) if name not in text] == []
    assert tables.HOSTILE_TARGET in page.title()
    assert (page.locator("script").count(), page.locator("img, [onload]").count()) == (2, 0)
    histogram = ".feature:has(h3:has-text('onerror')) canvas"
    assert chart(page, histogram, "data.labels") == tables.HOSTILE_LEVELS


def test_a_mailed_report_works_offline_and_prints(page, http, tmp_path):
    saved = tmp_path / "report.html"
    saved.write_bytes(http.get(f"/models/{train(http, SHIPMENTS)['id']}/report").content)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(saved.as_uri())
    assert chart(page, "[data-chart=roc]", "data.datasets[1].data.length") > 20
    assert requests == [saved.as_uri()]
    assert 3 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 10
