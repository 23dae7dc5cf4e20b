"""What a person does on the page."""

import base64
import os
import re
import shutil
import subprocess

import pytest

from tests.web.looks import JARGON

expect = pytest.importorskip("playwright.sync_api").expect

DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
TARGET = "What do you want to predict?"


def drop(page, content, name="orders.csv"):
    """A data frame, or the path of a file."""
    is_path = isinstance(content, os.PathLike)
    name, data = (content.name, content.read_bytes()) if is_path else (name, content.to_csv(index=False).encode())
    expect(page.locator(".drop")).to_be_visible()
    page.evaluate(DROP, [name, base64.b64encode(data).decode()])


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def field(page, label):
    return page.get_by_label(label, exact=True)


def set_up(page, server, table, alias=None):
    page.goto(server.url)
    drop(page, table)
    field(page, TARGET).select_option("late")
    if alias:
        field(page, "Alias (optional)").fill(alias)


def task(page):
    return page.locator("#task")


def tiles(region):
    expect(region.locator(".tiles")).to_be_visible()
    return dict(zip(*(region.locator(f".tiles {part}").all_inner_texts() for part in ("dt", "b")), strict=True))


def trained_model(page, http):
    """Waits for the report, and gives its model."""
    expect(page.frame_locator("iframe").locator("#cost")).to_contain_text("per 100 rows")
    return http.get(f"/models/{page.url.split('/')[-2]}").json()


def shown_probability(page):
    return float(page.locator("#probability").inner_text().removesuffix("%")) / 100


def speaks_plainly(page):
    return not JARGON.search(page.locator("main").inner_text())


def run_copied_command(page, folder, **env):
    if shutil.which("curl") is None:
        pytest.skip("curl is not on the PATH")
    if page.locator(".command pre").is_hidden():
        page.get_by_text("the same with curl").click()
    page.locator(".command button").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    command = page.evaluate("navigator.clipboard.readText()")
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f]", command)
    env = os.environ | {"no_proxy": "*"} | env
    return subprocess.run(["sh", "-c", command], cwd=folder, env=env, capture_output=True, text=True)
