"""Every view passes axe, on a desk and on a phone, and fits the phone."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.web import season
from tests.web.looks import CUT_FIGURES
from tests.web.page.steps import TARGET, drop, expect, field, follow, press, task
from tests.web.tables import SHIPMENTS, train

RUN = """async () => (await axe.run({ iframes: false, resultTypes: ["violations"] })).violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html}`)"""


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    if shutil.which("npm") is None:
        pytest.skip("npm is not installed")
    folder = tmp_path_factory.mktemp("axe")
    for name in ("package.json", "package-lock.json"):
        shutil.copy(Path(__file__).with_name(name), folder)
    subprocess.run(["npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit"], cwd=folder, check=True)
    return (folder / "node_modules" / "axe-core" / "axe.min.js").read_text(encoding="utf-8")


@pytest.fixture
def check(page, axe):
    def at_both_widths(ready):
        expect(ready).to_be_visible()
        if page.evaluate("typeof axe") == "undefined":
            page.evaluate(axe)
        page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
        for width in (390, 1280):
            page.set_viewport_size({"width": width, "height": 900})
            page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
            assert page.evaluate(RUN) == []
            assert page.evaluate(CUT_FIGURES) == []

    return at_both_widths


def test_the_views_of_the_page(page, server, seasoned, check):
    page.refusals = [422]
    week = season.week(0)
    page.goto(server.url)
    check(page.locator(".steps"))
    drop(page, week)
    field(page, TARGET).select_option("carrier")
    field(page, "Alias (optional)").fill("new")
    field(page, "By what mistakes cost").check()
    check(page.get_by_text("What does each value mean?"))

    follow(page, seasoned)
    field(page, "order_id").fill(week["order_id"][0])
    press(page, "Look up")
    expect(page.locator(".charts")).to_be_visible()
    check(page.locator(".case"))
    press(page, "Promote it")
    check(page.get_by_role("dialog"))
    press(page, "Cancel")
    follow(page, "Try a row")
    check(page.locator("#probability"))
    follow(page, "Score a file")
    drop(page, week[:5].assign(weight_kg="heavy"))
    press(page, "Score and download")
    check(task(page).get_by_role("alert"))

    follow(page, "Overview")
    press(page, "Compare the two")
    drop(page, week)
    press(page, "Compare them")
    check(page.get_by_role("table"))
    follow(page, "Models")
    check(page.get_by_role("table", name="Models"))


def test_the_report(page, server, http, check):
    page.goto(f"{server.url}/models/{train(http, SHIPMENTS)['id']}/report")
    check(page.locator("#cost"))
