"""Cancelling, reloading and bad connections: the page says what the service did."""

import pytest

from tests.support.calls import job_when
from tests.support.servers import wait_for
from tests.web.conftest import LOST
from tests.web.page.steps import drop, expect, follow, press, set_up, task, trained_model
from tests.web.tables import parcels, train

JOBS = "**/jobs/*"


@pytest.fixture
def page(page):
    page.refusals = [LOST]
    return page


def start(page):
    """Gives the job's id."""
    with page.expect_response("**/train*") as accepted:
        press(page, "Train the model")
    return accepted.value.json()["id"]


def hide_the_end(page):
    """Drops every poll, so that the page believes the job to be running."""
    page.route(JOBS, lambda route: route.abort() if route.request.method == "GET" else route.continue_())


def slow_link(page, bytes_a_second):
    link = {"offline": False, "latency": 150, "downloadThroughput": 200_000, "uploadThroughput": bytes_a_second}
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", link)


def models_named(http, note):
    return [model for model in http.get("/models").json()["models"] if model["note"] == note]


def test_cancel_before_the_job_is_known_still_stops_it(page, server, http, name):
    set_up(page, server, parcels(20_000), alias=name)
    held = []
    page.route("**/train", lambda route: held.append(route))
    press(page, "Train the model")
    press(page, "Cancel")
    expect(task(page)).to_contain_text("Cancelling")
    with page.expect_response(lambda response: response.request.method == "DELETE") as cancelled:
        held[0].continue_(url=f"{held[0].request.url}?folds=100")
    expect(task(page)).to_contain_text(f"No model was stored, and {name} has not changed")
    assert http.get(cancelled.value.url).json()["status"] == "cancelled"
    assert http.get(f"/aliases/{name}").status_code == 404
    expect(task(page)).to_be_focused()
    expect(page.get_by_role("button", name="Train the model")).to_be_enabled()


def test_a_cancel_that_comes_too_late_says_so(page, server, http, name):
    set_up(page, server, parcels(), alias=name)
    hide_the_end(page)
    job_when(http, start(page), "succeeded")
    press(page, "Cancel")
    expect(task(page)).to_contain_text("it had already finished")
    expect(task(page)).to_contain_text(f"{name} has moved to it")
    expect(task(page)).to_be_focused()


def test_a_cancel_that_fails_says_so(page, server):
    set_up(page, server, parcels())
    page.route(JOBS, lambda route: route.abort())
    start(page)
    press(page, "Cancel")
    expect(task(page)).to_contain_text("could not be cancelled, and may still be running")
    page.unroute(JOBS)
    expect(task(page)).to_contain_text("could not be cancelled, and has finished")


def test_progress_outlasts_dropped_polls_and_a_reload(page, server, http):
    set_up(page, server, parcels())
    hide_the_end(page)
    job = start(page)
    expect(task(page)).to_contain_text("The connection was lost")
    page.reload()
    expect(task(page).get_by_role("progressbar")).to_be_visible()
    page.unroute(JOBS)
    assert trained_model(page, http)["id"] == http.get(f"/jobs/{job}").json()["model"]


def test_a_poll_that_is_never_answered_is_given_up(page, server, http):
    page.clock.install()
    set_up(page, server, parcels())
    page.route(JOBS, lambda route: None, times=1)
    with page.expect_request(JOBS):
        job = start(page)
    page.clock.fast_forward(11_000)
    assert trained_model(page, http)["id"] == http.get(f"/jobs/{job}").json()["model"]


def test_going_offline_for_a_moment_loses_nothing(page, server, http):
    set_up(page, server, parcels(250))
    page.context.set_offline(True)
    press(page, "Train the model")
    expect(task(page)).to_contain_text("The connection was lost")
    page.context.set_offline(False)
    assert trained_model(page, http)["row_count"] == 250


def test_a_lost_reply_does_not_train_twice(page, server, http, name):
    def lose_reply(route):
        request = route.request
        headers = {key: request.headers[key] for key in ("prefer", "idempotency-key")}
        options = {"target": "late", "positive": "yes", "terms": "flexible", "note": name}
        http.post("/train", data=options, files={"file": parcels().to_csv(index=False)}, headers=headers)
        route.abort()

    set_up(page, server, parcels())
    page.get_by_label("Note (optional)").fill(name)
    page.route("**/train", lose_reply, times=1)
    press(page, "Train the model")
    model = trained_model(page, http)
    assert [each["id"] for each in models_named(http, name)] == [model["id"]]


def test_on_a_slow_link_the_upload_shows_and_can_be_cancelled(page, server):
    set_up(page, server, parcels(20_000))
    slow_link(page, 20_000)
    requests = []
    page.on("requestfailed", lambda request: requests.append(request.url))
    press(page, "Train the model")
    expect(task(page)).to_contain_text("Sending the file")
    press(page, "Cancel")
    expect(task(page)).to_contain_text("No model was stored")
    wait_for(lambda: page.title() and f"{server.url}/train" in requests)


def test_a_reload_during_an_upload_is_owned_up_to(page, server):
    set_up(page, server, parcels())
    page.route("**/train", lambda route: None)
    press(page, "Train the model")
    page.reload()
    expect(task(page)).to_contain_text("reloaded before the service had answered")


def test_work_stays_in_sight_in_other_views(page, server, http):
    other = train(http, parcels())["id"]
    set_up(page, server, parcels())
    hide_the_end(page)
    start(page)
    page.goto(f"{server.url}/#/models/{other}/score")
    held = []
    page.route("**/predict", lambda route: held.append(route))
    drop(page, parcels(30), "new.csv")
    press(page, "Score and download")
    follow(page, "New model")
    expect(page.locator(".news").get_by_role("progressbar")).to_have_count(2)
    expect(page.locator(".drop input")).to_be_enabled()

    with page.expect_download():
        held[0].continue_()
    page.unroute(JOBS)
    expect(page.locator(".news")).to_contain_text("Training on orders.csv. Finished.")
    page.locator(".news .card", has_text="Scoring new.csv").get_by_role("button", name="Show").click()
    expect(task(page)).to_contain_text("Results for 30 rows")
