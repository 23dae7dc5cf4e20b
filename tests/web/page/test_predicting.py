"""Trying a row and scoring a file."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.web.page.steps import (
    drop,
    expect,
    field,
    press,
    run_copied_command,
    shown_probability,
    speaks_plainly,
    task,
    tiles,
)
from tests.web.tables import parcels, train


@pytest.fixture(scope="module")
def model(http):
    return train(http, parcels())["id"]


def probability(http, model, **row):
    answer = http.post(f"/models/{model}/predict", json={"rows": [row]}).json()
    return pytest.approx(answer["probabilities"][0], abs=0.00051)


def test_any_level_can_be_tried(page, server, http):
    towns = [*np.resize(["Ayr", "Bath", "Cork"], 370), *(f"Hamlet {number}" for number in range(30))]
    model = train(http, parcels().assign(town=towns), features=["town", "carrier"])["id"]
    page.goto(f"{server.url}/#/models/{model}/try")
    field(page, "town").select_option("Another value…")
    field(page, "Other value of town").fill("Hamlet 7")
    expect(page.locator("#prediction")).to_contain_text("seldom or never, such as “Hamlet 7”")
    assert shown_probability(page) == probability(http, model, town="Hamlet 7", carrier="Swift")


def test_a_number_is_read_as_it_was_meant_or_not_at_all(page, server, http, model):
    page.goto(f"{server.url}/#/models/{model}/try")
    for typed, meant in [("9,5", 9.5), ("10.25", 10.25), ("1,000.5", 1000.5), ("1.000,5", 1000.5), ("", None)]:
        field(page, "weight").clear()
        field(page, "weight").press_sequentially(typed)
        assert shown_probability(page) == probability(http, model, weight=meant, carrier="Swift"), typed
    for typed, complaint in [("1,250", "could be 1250 or 1.25"), ("12kg", "plain number"), ("1e", "plain number")]:
        field(page, "weight").fill(typed)
        expect(page.get_by_text(complaint)).to_be_visible()
        expect(page.locator("#probability")).to_have_count(0)


@pytest.mark.parametrize("mark", [".", ","])
def test_a_number_with_two_readings_asks_and_a_printed_one_reads_as_itself(page, server, http, tmp_path, mark):
    table = parcels().assign(weight=np.linspace(5.725, 4431, 400).round(3))
    table.to_csv(tmp_path / "table.csv", sep=";", decimal=mark, index=False)
    page.goto(f"{server.url}/#/models/{train(http, tmp_path / 'table.csv', decimal=mark, folds=0)['id']}/try")

    def sent(typed):
        field(page, "weight").fill(typed)
        expect(page.locator("#probability")).to_be_visible()
        return float(re.search(r'"weight": ?([\d.]+)', page.locator(".command pre").text_content())[1])

    assert list(map(sent, page.get_by_text("Seen from").inner_text().split()[2::2])) == [5.725, 4431]
    for typed in ("4,431", "4.431"):
        field(page, "weight").fill(typed)
        expect(page.locator("#probability")).to_have_count(0)
        offered = re.search(r"could be (\S+) or (\S+)\. ", page.locator(".wrong").inner_text()).groups()
        assert list(map(sent, offered)) == [4431, 4.431]


def test_the_first_row_is_a_middling_one(page, server, http):
    rng = np.random.default_rng(0)
    start, days = pd.Series(pd.date_range("2024-01-01", periods=400)), rng.lognormal(4, 1.2, 400).round()
    table = parcels().assign(value=rng.lognormal(6, 1.5, 400).round(2), ordered=start, other=start[::-1].to_numpy())
    table["returns"] = np.resize([0, 0, 0, 40], 400)
    table["promised"] = start + pd.to_timedelta(days, "D")
    page.goto(f"{server.url}/#/models/{train(http, table, days_between='ordered:promised', folds=0)['id']}/try")
    assert float(field(page, "value").input_value()) == pytest.approx(table["value"].median(), rel=0.05)
    assert field(page, "returns").input_value() == "0"
    ordered, promised = (pd.Timestamp(field(page, each).input_value()) for each in ("ordered", "promised"))
    assert (promised - ordered).days == pytest.approx(np.median(days), rel=0.05)
    expect(page.get_by_text("how far it usually is from the other dates")).to_have_count(1)
    expect(field(page, "other")).to_have_accessible_description(re.compile("Set this"))


def test_an_impossible_date_is_no_gap(page, server, http):
    table = parcels().assign(sent=pd.date_range("2026-01-01", periods=400).date)
    page.goto(f"{server.url}/#/models/{train(http, table, folds=0)['id']}/try")
    expect(page.locator("#probability")).to_be_visible()
    field(page, "sent").fill("2026-02-30")
    expect(page.locator("#prediction")).to_contain_text("Correct “sent”")


def test_no_probability_stands_beside_other_values(page, server, http, model):
    page.goto(f"{server.url}/#/models/{model}/try")
    expect(page.locator("#probability")).to_be_visible()
    page.route("**/predict", lambda route: None, times=1)
    with page.expect_request("**/predict"):
        field(page, "weight").fill("12")
    expect(page.locator("#probability")).to_have_count(0)
    field(page, "weight").fill("9")
    assert shown_probability(page) == probability(http, model, weight=9, carrier="Swift")


def test_scored_skipped_and_unusual_rows_are_counted(page, server, model):
    page.refusals = [422]
    rows = {
        "remark": 'a "b",\nc',
        "weight": [9, "heavy", 11, "heavy", "heavy", 12],
        "carrier": ["Slow", "Slow", "Pigeon", "Slow", "Slow", "Slow"],
    }
    page.goto(f"{server.url}/#/models/{model}/score")
    drop(page, pd.DataFrame(rows))
    press(page, "Score and download")
    expect(task(page).get_by_role("listitem")).to_have_count(3)
    assert speaks_plainly(page)
    with page.expect_download() as download:
        press(page, "Continue")
    flagged = (pd.read_csv(download.value.path())["label"] == "yes").sum()
    assert tiles(task(page)) == {"Scored": "3", "Flagged": str(flagged), "Unusual": "1", "Skipped": "3"}
    expect(task(page)).to_contain_text("carrier: a new or rare value, in 1 row")


def test_a_file_with_no_readable_row_gives_no_results(page, server, model, tmp_path):
    page.refusals = [422]
    pd.DataFrame({"weight": ["heavy"] * 20, "carrier": "Slow"}).to_parquet(tmp_path / "new.parquet")
    page.goto(f"{server.url}/#/models/{model}/score")
    drop(page, tmp_path / "new.parquet")
    press(page, "Score and download")
    expect(task(page)).to_contain_text("“weight”, row 1:")
    press(page, "Continue")
    expect(task(page)).to_contain_text("No row could be scored")
    assert tiles(task(page))["Skipped"] == "20"
    expect(page.get_by_role("button", name="Download again")).to_have_count(0)


def test_an_old_result_is_not_offered_for_new_choices(page, server, http, model, name):
    http.put(f"/aliases/{name}", json={"model": model}).raise_for_status()
    again = page.get_by_role("button", name="Download again")
    page.goto(f"{server.url}/#/aliases/{name}/score")
    drop(page, parcels(50))
    press(page, "Score and download")
    expect(again).to_be_visible()
    field(page, "The likeliest few").check()
    expect(again).to_have_count(0)
    field(page, "Flag at most").fill("7")
    press(page, "Score and download")
    assert tiles(task(page))["Flagged"] == "7"

    http.put(f"/aliases/{name}", json={"model": model, "threshold": 0.1}).raise_for_status()
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(task(page)).to_contain_text("The alias has changed")
    expect(again).to_have_count(0)


def test_the_copied_command_fails_on_a_refused_file_and_spares_the_results(page, server, model, tmp_path):
    path, results = tmp_path / "new.csv", tmp_path / "new-scored.csv"
    parcels(5).to_csv(path, index=False)
    page.goto(f"{server.url}/#/models/{model}/score")
    drop(page, path)
    expect(page.locator("#setup")).to_be_visible()
    assert run_copied_command(page, tmp_path).returncode == 0
    earlier = results.read_text()
    parcels(5).assign(weight="heavy").to_csv(path, index=False)
    refused = run_copied_command(page, tmp_path)
    assert refused.returncode != 0
    assert "heavy" in refused.stderr
    assert results.read_text() == earlier
    assert sorted(tmp_path.iterdir()) == [results, path]


def test_an_alias_that_moves_while_open_takes_its_heading_with_it(page, server, http, model, name):
    http.put(f"/aliases/{name}", json={"model": model, "threshold": 0.05}).raise_for_status()
    page.goto(f"{server.url}/#/models/{name}/try")
    expect(page.locator("#prediction")).to_contain_text("threshold of 5%")
    expect(page.locator(".command")).to_contain_text(f"/models/{name}/predict")
    newer = train(http, parcels(strength=0.5))["id"]
    http.put(f"/aliases/{name}", json={"model": newer}).raise_for_status()
    field(page, "weight").fill("11")
    expect(page.locator("#prediction")).to_contain_text(newer[-6:])
    assert newer[-6:] in page.locator(".heading").inner_text()
    assert shown_probability(page) == probability(http, newer, weight=11, carrier="Swift")
