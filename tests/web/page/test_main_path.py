"""From a raw export to a monitored alias, and what every view must hold to."""

import json

import httpx
import pandas as pd
import pytest

from tests.support.reference import ROOT, reference_file
from tests.support.servers import start_server
from tests.web import tables
from tests.web.page.steps import (
    TARGET,
    drop,
    expect,
    field,
    follow,
    press,
    run_copied_command,
    shown_probability,
    task,
    tiles,
    trained_model,
)
from tests.web.tables import parcels, train

ORDERS = ROOT / "examples" / "orders.csv"


def test_from_a_raw_export_to_a_monitored_alias(page, server, http, name):
    page.goto(server.url)
    drop(page, ORDERS)
    field(page, "By what mistakes cost").check()
    field(page, "Cost of a miss").fill("2,5")
    field(page, "Cost of a false alarm").fill("1")
    field(page, "Alias (optional)").fill(name)
    press(page, "Train the model")
    options = trained_model(page, http)["options"]
    chosen = {"target_when": "delivered_at>promised_on", "fn_cost": 2.5, "fp_cost": 1, "terms": "flexible"}
    assert chosen.items() <= options.items()
    assert http.get(f"/aliases/{name}").json()["row_id"] == "order_id"

    follow(page, "Overview")
    follow(page, "Score the first file")
    drop(page, ORDERS)
    expect(page.get_by_label("Record these predictions")).not_to_be_checked()  # it is the training file
    page.get_by_label("Record these predictions").check()
    with page.expect_download() as download:
        press(page, "Score and download")
    scored, table = pd.read_csv(download.value.path()), pd.read_csv(ORDERS)
    assert scored["order_id"].equals(table["order_id"])
    assert tiles(task(page))["Flagged"] == f"{scored['label'].sum():,}"

    follow(page, "Overview")
    drop(page, ORDERS)
    press(page, "Record the outcomes")
    expect(task(page)).to_contain_text(f"recorded for {table['delivered_at'].count():,} cases")
    auc = http.get(f"/aliases/{name}/performance").json()["overall"]["metrics"]["roc_auc"]
    expect(page.get_by_role("region", name="How it is doing").locator(".tiles b").first).to_have_text(f"{auc:.2f}")


def test_a_real_table_is_trained_tried_and_scored(page, server, http):
    path, target = reference_file("ecommerce_shipping.csv"), "Reached.on.Time_Y.N"
    page.goto(server.url)
    drop(page, path)
    field(page, TARGET).select_option(target)
    page.get_by_label("I need p-values").check()
    press(page, "Train the model")
    model = trained_model(page, http)
    assert (model["target"], model["fit"]["inference"]) == (target, "wald")

    follow(page, "Score a file")
    page.locator("input[type=file]").set_input_files(path)
    with page.expect_download() as download:
        press(page, "Score and download")
    answer = http.post(f"/models/{model['id']}/predict", files={"file": path.read_bytes()}).json()
    assert list(pd.read_csv(download.value.path())["probability"]) == pytest.approx(answer["probabilities"])


def test_every_way_to_print_prints_the_report_alone(page, server, http):
    page.goto(f"{server.url}/#/models/{train(http, parcels())['id']}")
    trained_model(page, http)
    report = page.frame_locator("iframe").locator("body")
    report.evaluate("body => { let count = 0; window.print = () => (body.dataset.printed = ++count); }")
    press(page, "Print")
    page.keyboard.press("Control+p")
    report.get_by_role("slider").press("Control+p")
    expect(report).to_have_attribute("data-printed", "3")


def test_hostile_names_stay_text_in_the_page_and_in_a_real_shell(page, server, http, tmp_path):
    path, note = tmp_path / '-it\'s "a", b;type=c \\ $(touch pwned).csv', "<img src=x onerror=alert(3)>"
    tables.hostile().to_csv(path, index=False)
    page.goto(server.url)
    drop(page, path)
    field(page, TARGET).select_option(tables.HOSTILE_TARGET)
    page.get_by_label(tables.HOSTILE_CLASSES[0]).check()
    page.get_by_text("Choose among").click()
    page.get_by_label("201~").select_option("Leave out")
    page.get_by_label("I need p-values").check()
    field(page, "Note (optional)").fill(note)
    by_curl = json.loads(run_copied_command(page, tmp_path).stdout)
    press(page, "Train the model")
    model = trained_model(page, http)
    assert (model["target"], model["positive"]) == (tables.HOSTILE_TARGET, tables.HOSTILE_CLASSES[0])
    assert [column["reason"] for column in model["excluded"]] == ["requested"]
    assert by_curl["coefficients"] == model["coefficients"]
    expect(page.get_by_role("heading", level=1)).to_contain_text(tables.HOSTILE_TARGET)
    expect(page.frame_locator("iframe").locator(".drivers")).to_contain_text(tables.HOSTILE_NUMBER)

    follow(page, "Try a row")
    field(page, tables.HOSTILE_CATEGORY).select_option(tables.HOSTILE_LEVELS[1])
    expect(page.locator(".reasons")).to_contain_text(tables.HOSTILE_LEVELS[1])
    answer = json.loads(run_copied_command(page, tmp_path).stdout)
    assert answer["notices"] == []
    assert shown_probability(page) == pytest.approx(answer["probabilities"][0], abs=0.00051)

    follow(page, "Score a file")
    drop(page, path)
    with page.expect_download() as download:
        press(page, "Score and download")
    assert tiles(task(page))["Flagged"] == str(pd.read_csv(download.value.path())["label"].str.contains("@").sum())
    assert run_copied_command(page, tmp_path).returncode == 0
    assert (tmp_path / download.value.suggested_filename).read_bytes() == download.value.path().read_bytes()
    assert not (tmp_path / "pwned").exists()

    follow(page, "Models")
    expect(page.get_by_role("table")).to_contain_text(note)
    assert page.locator("main :is(img, script, [onload])").count() == 0


def test_under_a_prefix_and_with_keys_it_asks_until_it_has_a_full_one(page, tmp_path):
    page.refusals = [401, 403]
    full, limited = "full-key-0123456789abcdef", "predict-key-0123456789abcdef"
    env = {"ODDSMITH_API_KEYS": full, "ODDSMITH_PREDICT_KEYS": limited, "ODDSMITH_ROOT_PATH": "/tools/odds"}
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    with start_server(tmp_path / "store", env=env) as server:
        with httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {full}"}, timeout=60) as http:
            model = train(http, parcels())
        page.goto(f"{server.url}/tools/odds/#/models/{model['id']}")
        for key, complaint in [("wrong", "not accepted"), (limited, "may only predict")]:
            field(page, "API key").fill(key)
            press(page, "Continue")
            expect(page.get_by_role("alert")).to_contain_text(complaint)
        field(page, "API key").fill(full)
        press(page, "Continue")
        expect(page.locator("iframe")).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)

        page.reload()
        with page.expect_download() as download:
            press(page, "Download the report")
        assert model["id"] in download.value.path().read_text(encoding="utf-8")
        follow(page, "Try a row")
        assert json.loads(run_copied_command(page, tmp_path, ODDSMITH_API_KEY=full).stdout)["model"] == model["id"]
        assert full not in page.content()
        page.goto("about:blank")
    assert [url for url in urls if url.startswith("http") and "/tools/odds/" not in url] == []


@pytest.mark.parametrize("address", ["models/nothing-here", "models/01JGZ8X3V7Q2M5T9R4K6W1B0CD/try"])
def test_an_unknown_model_says_so(page, server, address):
    page.refusals = [404]
    page.goto(f"{server.url}/#/{address}")
    expect(page.get_by_role("alert")).to_contain_text("There is no such")
    expect(page.get_by_role("alert")).not_to_contain_text("GET")


def test_the_page_is_served_under_a_strict_policy(http):
    policy = http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy


def test_a_file_can_be_uploaded_from_the_api_reference(page, server):
    page.goto(server.url)
    follow(page, "API reference")
    train_route = page.locator("#operations-Training-train")
    train_route.get_by_text("/train", exact=True).click()
    train_route.get_by_role("button", name="Try it out").click()
    train_route.get_by_label("Request content type").select_option("multipart/form-data")
    train_route.locator("[data-param-name=target] input").fill("late")
    train_route.locator("input[type=file]").set_input_files(tables.SHIPMENTS)
    with page.expect_response(lambda response: response.request.method == "POST") as sent:
        train_route.get_by_role("button", name="Execute").click()
    assert (sent.value.status, sent.value.url) == (201, f"{server.url}/train?target=late")
