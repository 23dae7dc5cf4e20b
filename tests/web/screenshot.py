"""Remakes the README's picture of an alias's home: python -m tests.web.screenshot"""

import tempfile

from playwright.sync_api import sync_playwright

from tests.support.reference import ROOT
from tests.support.servers import start_server
from tests.web.conftest import CHROMIUM, OFFLINE
from tests.web.season import live_through

ALIAS = "late-shipments"
PICTURE = ROOT / "docs" / "images" / "alias.png"


def main():
    with tempfile.TemporaryDirectory() as store, start_server(store) as server, sync_playwright() as driver:
        live_through(server.client(), ALIAS)
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1280, "height": 1060}, locale="en-GB")
        page.goto(f"{server.url}/#/aliases/{ALIAS}")
        page.get_by_role("heading", name="How it is doing").wait_for()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    main()
