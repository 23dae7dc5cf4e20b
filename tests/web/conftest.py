import shutil
from urllib.parse import urlsplit

import pytest

from tests.web import season

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
LOST = "net::ERR_"
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@pytest.fixture(scope="package")
def browser():
    """Ends with this package, because Playwright's event loop would get in the way of other tests' own."""
    playwright = pytest.importorskip("playwright.sync_api")
    if CHROMIUM is None:
        pytest.skip("Chromium is not on the PATH")
    playwright.expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the policy, a dialog, or a request to another host.

    The browser logs every refusal as an error, so a test lists those that it expects in `page.refusals`: a status, or
    `LOST` for a connection.
    """
    context = browser.new_context(viewport={"width": 1280, "height": 900}, locale="en-GB")
    context.grant_permissions(["clipboard-read", "clipboard-write"])
    page = context.new_page()
    page.refusals = []
    errors, urls = [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("dialog", lambda dialog: (errors.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    context.on("request", lambda request: urls.append(urlsplit(request.url)))
    yield page
    context.close()
    expected = [each if each == LOST else f"status of {each}" for each in page.refusals]
    assert [error for error in errors if not any(each in error for each in expected)] == []
    assert len({url.netloc for url in urls if url.scheme in ("http", "https")}) <= 1


@pytest.fixture(scope="session")
def seasoned(http):
    """The name of an alias with a past and a held-back model. Tests leave it as it is."""
    season.live_through(http, "seasoned")
    season.send_damaged_export(http, "seasoned")
    return "seasoned"
