"""The main path in a stock Firefox, which Playwright cannot drive."""

import shutil

import pandas as pd
import pytest

from tests.support.servers import wait_for
from tests.web.season import orders

webdriver = pytest.importorskip("selenium.webdriver")
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
GECKODRIVER = shutil.which("geckodriver")


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    if not (FIREFOX and GECKODRIVER):
        pytest.skip("Firefox and geckodriver are not on the PATH")
    options = webdriver.FirefoxOptions()
    options.binary_location = FIREFOX
    options.add_argument("-headless")
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    offline = {"network.dns.disabled": True, "network.proxy.type": 0}
    for name, value in (offline | {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}).items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(GECKODRIVER)) as driver:
        driver.implicitly_wait(60)
        yield driver


def test_from_a_file_to_a_monitored_alias(firefox, server, http, name, tmp_path):
    def find(path):
        return firefox.find_element("xpath", path)

    def click(text):
        find(f"//*[self::a or self::button or self::option][normalize-space()='{text}']").click()

    def field(label):
        return find(f"//*[@id=//label[.='{label}']/@for]")

    def choose(table, file_name):
        table.to_csv(tmp_path / file_name, index=False)
        find("//input[@type='file']").send_keys(str(tmp_path / file_name))

    firefox.get(server.url)
    choose(orders(600, 1), "past.csv")
    click("late")
    field("Alias (optional)").send_keys(name)
    click("Train the model")
    firefox.switch_to.frame(find("//iframe"))
    find("//*[@id='cost'][contains(., 'per 100 rows')]")
    firefox.switch_to.default_content()

    click("Try a row")
    field("weight_kg").send_keys(webdriver.Keys.CONTROL, "a")
    field("weight_kg").send_keys("2,5")
    find("//*[@id='prediction'][contains(., 'weight_kg is 2.5')]")

    click("Score a file")
    find("//p[starts-with(., 'Get a CSV')]")
    choose(orders(200, 2), "new.csv")
    click("Score and download")
    find("//h2[contains(., 'Results for 200 rows')]")
    results = tmp_path / "new-scored.csv"
    wait_for(lambda: results.exists() and results.stat().st_size)
    assert len(pd.read_csv(results)) == 200

    click("Overview")
    find("//h2[.='How it is doing']")
    choose(orders(200, 2), "outcomes.csv")
    click("Record the outcomes")
    find("//h2[contains(., 'recorded for 200 cases')]")
    auc = http.get(f"/aliases/{name}/performance").json()["overall"]["metrics"]["roc_auc"]
    find(f"//dd/b[.='{auc:.2f}']")
