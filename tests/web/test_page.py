"""The page at /, driven in a real browser against a real server."""

import base64
import json
import os
import re
import shutil
import subprocess

import httpx
import pandas as pd
import pytest

from tests.support.reference import reference_file
from tests.support.servers import start_server
from tests.web import tables
from tests.web.tables import SHIPMENTS, parcels, train

expect = pytest.importorskip("playwright.sync_api").expect

DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def drop(page, path):
    expect(page.locator(".drop:visible")).to_be_visible()
    page.evaluate(DROP, [path.name, base64.b64encode(path.read_bytes()).decode()])


def saved(table, path, **options):
    table.to_csv(path, index=False, **options)
    return path


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def open_tab(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def trained_model(page, http):
    """Waits for the report, and gives its model."""
    expect(page.frame_locator("iframe").locator("#cost")).to_contain_text("per 100 rows")
    return http.get(page.url.partition("#")[2]).json()


def shown_probability(page):
    return float(page.locator("#probability").inner_text().removesuffix("%")) / 100


def run_copied_command(page, folder, **env):
    if shutil.which("curl") is None:
        pytest.skip("curl is not on the PATH")
    press(page, "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", command)
    env = os.environ | {"no_proxy": "*"} | env
    return subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    ("locate", "target", "number"),
    [
        (lambda: SHIPMENTS, "late", "distance_km"),
        (lambda: reference_file("ecommerce_shipping.csv"), "Reached.on.Time_Y.N", "Weight_in_gms"),
    ],
    ids=["shipments", "ecommerce"],
)
def test_from_a_dropped_file_to_a_prediction_and_a_scored_file(page, server, http, locate, target, number):
    path = locate()
    page.goto(server.url)
    drop(page, path)
    page.get_by_label("What do you want to predict?").select_option(target)
    press(page, "Train the model")
    model = trained_model(page, http)
    assert model["target"] == target
    expect(page.locator("#models [aria-current]")).to_contain_text(target)

    open_tab(page, "Try a row")
    before = shown_probability(page)
    with page.expect_request("**/predict") as sent:
        page.locator("#row-form").get_by_label(number).fill("1500")
    row = sent.value.post_data_json["rows"][0]
    assert row[number] == 1500
    answer = http.post(f"/models/{model['id']}/predict", json={"rows": [row]}).json()
    expect(page.locator(".reasons")).to_contain_text(f"{number} 1500")
    assert before != shown_probability(page) == pytest.approx(answer["probabilities"][0], abs=0.00051)

    open_tab(page, "Score a file")
    page.locator("#score-file input[type=file]").set_input_files(path)
    with page.expect_download() as download:
        press(page, "Score and download")
    scored, table = pd.read_csv(download.value.path()), pd.read_csv(path)
    answer = http.post(f"/models/{model['id']}/predict", files={"file": path.read_bytes()}).json()
    assert list(scored["probability"]) == pytest.approx(answer["probabilities"])
    assert scored.iloc[:, 0].equals(table.iloc[:, 0])


def test_hostile_names_stay_text_in_the_page_and_in_a_real_shell(page, server, http, tmp_path):
    path = saved(tables.hostile(), tmp_path / '-it\'s "a", b;type=c \\ $(touch pwned).csv')
    page.goto(server.url)
    drop(page, path)
    page.get_by_label("What do you want to predict?").select_option(tables.HOSTILE_TARGET)
    page.get_by_label(tables.HOSTILE_CLASSES[0]).check()
    page.get_by_text("Columns and options").click()
    page.get_by_label("201~").select_option("Leave out")
    by_curl = json.loads(run_copied_command(page, tmp_path))
    press(page, "Train the model")
    model = trained_model(page, http)
    assert (model["target"], model["positive"]) == (tables.HOSTILE_TARGET, tables.HOSTILE_CLASSES[0])
    assert [column["reason"] for column in model["excluded"]] == ["requested"]
    assert by_curl["coefficients"] == model["coefficients"]
    expect(page.get_by_role("heading", level=1)).to_contain_text(tables.HOSTILE_TARGET)
    expect(page.frame_locator("iframe").locator(".drivers")).to_contain_text(tables.HOSTILE_NUMBER)

    open_tab(page, "Try a row")
    page.locator("#row-form").get_by_label(tables.HOSTILE_CATEGORY).select_option(tables.HOSTILE_LEVELS[1])
    expect(page.locator(".reasons")).to_contain_text(tables.HOSTILE_LEVELS[1])
    answer = json.loads(run_copied_command(page, tmp_path))
    assert answer["notices"] == []
    assert shown_probability(page) == pytest.approx(answer["probabilities"][0], abs=0.00051)

    open_tab(page, "Score a file")
    drop(page, path)
    with page.expect_download() as download:
        press(page, "Score and download")
    run_copied_command(page, tmp_path)
    assert (tmp_path / download.value.suggested_filename).read_bytes() == download.value.path().read_bytes()
    assert not (tmp_path / "pwned").exists()
    assert page.locator("main :is(img, script, [onload])").count() == 0


def test_a_leak_becomes_a_choice_for_each_column(page, server, http, tmp_path):
    table = parcels()
    table.insert(0, "status", table["late"].map({"yes": "delayed", "no": "delivered"}))
    table.insert(0, "refund", (table["late"] == "yes") * (5 + table["weight"]))
    page.goto(server.url)
    drop(page, saved(table, tmp_path / "leaky.csv"))
    press(page, "Train the model")
    page.get_by_role("group", name="“status”").get_by_label("No, leave it out").check()
    page.get_by_role("group", name="“refund”").get_by_label("Yes, use it").check()
    press(page, "Continue")
    options = trained_model(page, http)["options"]
    assert (options["exclude"], options["allow"]) == (["status"], ["refund"])


def test_an_outcome_with_no_default_must_be_chosen(page, server, http, tmp_path):
    page.goto(server.url)
    drop(page, saved(parcels().replace({"yes": "delayed", "no": "punctual"}), tmp_path / "orders.csv"))
    expect(page.get_by_role("radio")).to_have_count(2)
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    page.get_by_label("punctual").check()
    press(page, "Train the model")
    assert trained_model(page, http)["positive"] == "punctual"


def test_ambiguous_dates_become_a_choice(page, server, http, tmp_path):
    table = parcels()
    table.insert(0, "sent", [f"{1 + row % 12:02}/{1 + row % 7:02}/2026" for row in range(len(table))])
    page.goto(server.url)
    drop(page, saved(table, tmp_path / "orders.csv"))
    press(page, "Train the model")
    page.get_by_label("3 April (day first)").check()
    press(page, "Continue")
    assert trained_model(page, http)["options"]["day_first"] is True


def test_a_workbook_asks_which_sheet(page, server, http, tmp_path):
    page.refusals = [422]
    with pd.ExcelWriter(tmp_path / "orders.xlsx") as workbook:
        parcels(300).to_excel(workbook, sheet_name="January", index=False)
        parcels(200).to_excel(workbook, sheet_name="February", index=False)
    page.goto(server.url)
    drop(page, tmp_path / "orders.xlsx")
    page.get_by_role("radio", name="February").check()
    press(page, "Continue")
    press(page, "Train the model")
    assert trained_model(page, http)["row_count"] == 200


def test_a_file_without_a_header_gets_its_names(page, server, http, tmp_path):
    page.refusals.append(422)
    page.goto(server.url)
    drop(page, saved(parcels(), tmp_path / "orders.data", header=False))
    names = page.get_by_label("If the file has no header row, name its columns")
    names.fill("weight, carrier, late")
    names.press("Enter")
    expect(page.get_by_label("What do you want to predict?")).to_have_value("late")
    press(page, "Train the model")
    assert trained_model(page, http)["row_count"] == 400


def test_unreadable_rows_can_be_skipped_when_scoring(page, server, http, tmp_path):
    page.refusals = [422]
    page.goto(f"{server.url}/#/models/{train(http, parcels())['id']}/score")
    drop(page, saved(pd.DataFrame({"weight": [9, "heavy", 11], "carrier": "Slow"}), tmp_path / "new.csv"))
    press(page, "Score and download")
    expect(page.get_by_role("alert")).to_contain_text("heavy")
    with page.expect_download() as download:
        press(page, "Continue")
    assert list(pd.read_csv(download.value.path())["probability"].isna()) == [False, True, False]


def test_cancel_stops_the_job(page, server, http, tmp_path):
    page.goto(server.url)
    drop(page, saved(parcels(20_000), tmp_path / "orders.csv"))
    page.route("**/train", lambda route: route.continue_(url=f"{route.request.url}?terms=flexible&folds=100"))
    with page.expect_request("**/jobs/*"):
        press(page, "Train the model")
    with page.expect_response(lambda response: response.request.method == "DELETE") as cancelled:
        press(page, "Cancel")
    assert http.get(cancelled.value.url).json()["status"] == "cancelled"
    expect(page.get_by_role("progressbar")).to_have_count(0)
    page.get_by_role("button", name="Train the model").click(trial=True)


def test_an_alias_is_listed_and_predicts_at_its_own_threshold(page, server, http):
    model = train(http, parcels())
    http.put("/aliases/page-orders", json={"model": model["id"], "threshold": 0.05}).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url)
    page.get_by_role("link", name="page-orders").click()
    open_tab(page, "Try a row")
    expect(page.locator("#prediction")).to_contain_text("threshold of 5%")
    expect(page.locator("#row-curl")).to_contain_text("/models/page-orders/predict")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_unknown_model_says_so(page, server):
    page.refusals = [404]
    page.goto(f"{server.url}/#/models/nothing-here")
    expect(page.get_by_role("alert")).to_contain_text("nothing-here")


def test_a_server_with_keys_asks_until_it_has_a_full_one(page, tmp_path):
    page.refusals = [401, 403]
    full, limited = "full-key-0123456789abcdef", "predict-key-0123456789abcdef"
    keys = {"ODDSMITH_API_KEYS": full, "ODDSMITH_PREDICT_KEYS": limited}
    with start_server(tmp_path / "store", env=keys) as server:
        page.goto(server.url)
        for key, complaint in [("wrong", "not accepted"), (limited, "may only predict")]:
            page.get_by_label("API key").fill(key)
            press(page, "Continue")
            expect(page.get_by_role("dialog")).to_contain_text(complaint)
        page.get_by_label("API key").fill(full)
        press(page, "Continue")
        drop(page, SHIPMENTS)
        press(page, "Train the model")
        with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {full}"}) as http:
            model = trained_model(page, http)

        page.reload()
        with page.expect_download() as download:
            press(page, "Download the report")
        assert model["id"] in download.value.path().read_text(encoding="utf-8")
        open_tab(page, "Try a row")
        assert json.loads(run_copied_command(page, tmp_path, ODDSMITH_API_KEY=full))["model"] == model["id"]
        assert full not in page.content()


def test_the_page_is_served_under_a_strict_policy(http):
    policy = http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_the_api_reference_loads_from_this_server_alone(page, server):
    page.goto(server.url)
    open_tab(page, "API reference")
    expect(page.get_by_text("/train", exact=True).first).to_be_visible()
