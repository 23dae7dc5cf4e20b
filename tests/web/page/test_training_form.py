"""What the training form offers, and what it keeps and forgets."""

import numpy as np
import pandas as pd

from tests.support.reference import ROOT
from tests.web.page.steps import TARGET, drop, expect, field, follow, press, set_up, speaks_plainly, task, trained_model
from tests.web.tables import parcels, train


def test_a_new_model_or_a_new_file_starts_afresh(page, server, http, name):
    set_up(page, server, parcels(), alias=name)
    press(page, "Train the model")
    first = trained_model(page, http)
    follow(page, "New model")
    drop(page, parcels(300))
    expect(field(page, "Alias (optional)")).to_have_value("")
    field(page, "Alias (optional)").fill(name)
    expect(page.get_by_text("This alias exists")).to_be_visible()

    drop(page, parcels(200), "other.csv")
    expect(page.locator(".drop")).to_contain_text("200 rows")
    field(page, TARGET).select_option("late")
    press(page, "Train the model")
    assert trained_model(page, http)["row_count"] == 200
    assert http.get(f"/aliases/{name}").json()["model"] == first["id"]


def test_a_threshold_that_the_alias_will_overrule_is_pointed_out(page, server, http, name):
    http.put(f"/aliases/{name}", json={"model": train(http, parcels())["id"], "threshold": 0.2}).raise_for_status()
    set_up(page, server, parcels(), alias=name)
    expect(page.locator("#setup")).to_contain_text(f"{name} flags from 20%, whichever line")


def test_reading_again_keeps_every_choice(page, server, http, name):
    set_up(page, server, parcels().assign(depot=np.resize(["a", "b", "??"], 400)), alias=name)
    field(page, "no").check()
    page.get_by_text("Choose among").click()
    field(page, "carrier").select_option("Leave out")
    page.get_by_text("Was the file read wrongly?").click()
    field(page, "Texts that mean no value").fill("??")
    with page.expect_response("**/columns"):
        press(page, "Read it again")
    press(page, "Train the model")
    options = trained_model(page, http)["options"]
    assert {"positive": "no", "exclude": ["carrier"], "missing": ["??"], "alias": name}.items() <= options.items()


def test_stray_outcomes_are_left_out_and_no_column_is_guessed(page, server, http):
    table = parcels().assign(insured=np.resize(["yes", "no"], 400))
    table.loc[:2, "late"] = "pending"
    page.goto(server.url)
    drop(page, table)
    expect(field(page, TARGET)).to_have_value("")
    field(page, TARGET).select_option("late")
    expect(page.get_by_text("Left out: 3 rows.")).to_be_visible()
    press(page, "Train the model")
    model = trained_model(page, http)
    assert (model["target"], model["positive"], model["row_count"]) == ("late", "yes", 397)


def test_of_two_likely_dates_neither_is_guessed(page, server):
    table = pd.read_csv(ROOT / "examples" / "orders.csv")
    page.goto(server.url)
    drop(page, pd.concat([table["ordered_at"].rename("delivered_to_carrier"), table], axis=1))
    expect(field(page, "It is a yes when")).to_have_value("")
    field(page, "It is a yes when").select_option("delivered_at")
    expect(field(page, "Deadline or limit")).to_have_value("promised_on")


def test_a_status_of_many_values_with_words_and_a_capacity(page, server, http):
    table, rng = parcels(), np.random.default_rng(0)
    bad, good = rng.choice(["lost", "delayed"], 400), rng.choice(["delivered", "collected"], 400)
    table["status"] = np.where(table.pop("late") == "yes", bad, good)
    table["remark"] = [" ".join(rng.choice(["box", "door", "call", "gate", "dog", "rain"], 5)) for _ in range(400)]
    page.goto(server.url)
    drop(page, table)
    field(page, TARGET).select_option("status")
    expect(page.get_by_text("At least one value must count as yes")).to_be_visible()
    for value in ("lost", "delayed"):
        field(page, value).select_option("Counts as yes")
    page.get_by_label("Learn from the words in remark").check()
    field(page, "By how many we can handle").check()
    field(page, "Flag at most").fill("10")
    press(page, "Train the model")
    model = trained_model(page, http)
    assert model["training"]["metrics"]["prevalence"] == table["status"].isin(["lost", "delayed"]).mean()
    assert (model["options"]["max_flagged"], model["options"]["text"]) == (0.1, ["remark"])


def test_a_number_is_compared_with_a_limit(page, server, http):
    table = parcels().drop(columns="late").assign(delay=np.resize(np.arange(23), 400))
    page.goto(server.url)
    drop(page, table)
    field(page, "Compare two dates or numbers").check()
    field(page, "It is a yes when").select_option("delay")
    field(page, "Comparison").select_option("is at least")
    field(page, "Deadline or limit").select_option("A fixed number")
    field(page, "The number").fill("15")
    press(page, "Train the model")
    assert trained_model(page, http)["training"]["metrics"]["prevalence"] == (table["delay"] >= 15).mean()


def test_an_outcome_with_no_default_must_be_chosen(page, server, http):
    set_up(page, server, parcels().replace({"yes": "delayed", "no": "punctual"}))
    outcomes = page.get_by_role("group", name="Which outcome should it look for?")
    expect(outcomes.get_by_role("radio", checked=False)).to_have_count(2)
    field(page, "punctual").check()
    press(page, "Train the model")
    assert trained_model(page, http)["positive"] == "punctual"


def test_a_leak_becomes_a_choice_for_each_column(page, server, http):
    table = parcels()
    table.insert(0, "status", table["late"].map({"yes": "delayed", "no": "delivered"}))
    table.insert(0, "refund", (table["late"] == "yes") * (5 + table["weight"]))
    set_up(page, server, table)
    press(page, "Train the model")
    page.get_by_role("group", name="“status”").get_by_label("No, leave it out").check()
    page.get_by_role("group", name="“refund”").get_by_label("Yes, use it").check()
    assert speaks_plainly(page)
    press(page, "Continue")
    options = trained_model(page, http)["options"]
    assert (options["exclude"], options["allow"]) == (["status"], ["refund"])


def test_ambiguous_dates_become_a_choice(page, server, http):
    set_up(page, server, parcels().assign(sent=[f"{1 + row % 12:02}/{1 + row % 7:02}/2026" for row in range(400)]))
    press(page, "Train the model")
    page.get_by_label("3 April (day first)").check()
    assert speaks_plainly(page)
    press(page, "Continue")
    assert trained_model(page, http)["options"]["day_first"] is True


def test_a_wrongly_chosen_worksheet_can_be_chosen_again(page, server, http, tmp_path):
    page.refusals = [422]
    with pd.ExcelWriter(tmp_path / "orders.xlsx") as workbook:
        parcels(300).to_excel(workbook, sheet_name="January", index=False)
        parcels(200).to_excel(workbook, sheet_name="February", index=False)
    page.goto(server.url)
    drop(page, tmp_path / "orders.xlsx")
    task(page).get_by_label("January").check()
    press(page, "Continue")
    field(page, TARGET).select_option("late")
    press(page, "Choose another worksheet")
    task(page).get_by_label("February").check()
    press(page, "Continue")
    press(page, "Train the model")
    assert trained_model(page, http)["row_count"] == 200


def test_a_file_without_a_header_gets_its_names(page, server, http, tmp_path):
    page.refusals = [422]
    parcels().to_csv(tmp_path / "orders.data", index=False, header=False)
    page.goto(server.url)
    drop(page, tmp_path / "orders.data")
    names = page.get_by_label("If the file has no header row, name its columns")
    names.fill("weight, carrier, late")
    assert speaks_plainly(page)
    names.press("Enter")
    field(page, TARGET).select_option("late")
    press(page, "Train the model")
    assert trained_model(page, http)["row_count"] == 400


def test_the_first_look_describes_each_column(http):
    table = parcels().assign(order_id=range(400), due_on="2026-03-04", paid_at="2026-03-05 10:00")
    table.loc[:2, "late"], table.loc[3:6, "late"] = "pending", None
    reply = http.post("/columns", files={"file": table.to_csv(index=False)}).json()
    columns = {each["name"]: each for each in reply["columns"]}
    assert [(each["kind"], each["hint"]) for each in columns.values()] == [
        ("numeric", None),
        ("categorical", None),
        ("categorical", None),
        ("numeric", "row_id"),
        ("date", "deadline"),
        ("date", "result"),
    ]
    late = columns["late"]
    assert {each["value"]: each["rows"] for each in late["levels"]} == table["late"].value_counts().to_dict()
    sides = {each["value"]: each["side"] for each in late["levels"]}
    assert sides == {"yes": "positive", "no": "negative", "pending": None}
    assert (late["blanks"], late["values"], columns["order_id"]["levels"]) == (4, None, [])
