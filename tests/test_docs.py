"""Runs the examples of the README and the docs, as written, against a real service."""

import json
import os
import re
import shutil
import subprocess
import sys
from typing import get_args

import pytest

from oddsmith.schemas.notices import NoticeCode
from tests.support.reference import ROOT
from tests.support.servers import start_server

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```json\n(.*?)^```)?", re.MULTILINE | re.DOTALL)


def examples(page):
    return [block for block in BLOCK.findall(page.read_text()) if block[0] == "python" or block[1].startswith("curl")]


def cut_to(shown, found):
    """The part of a reply that a shortened example shows, rounded as it is."""
    if isinstance(shown, dict) and isinstance(found, dict):
        return {key: cut_to(value, found[key]) for key, value in shown.items() if key in found}
    if isinstance(shown, list) and isinstance(found, list) and len(shown) == len(found):
        return list(map(cut_to, shown, found))
    if isinstance(shown, float) and isinstance(found, float):
        return round(found, len(repr(shown).partition(".")[2]))
    return found


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run_as_written(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / ".curlrc").write_text("silent\nshow-error\nfail-with-body\nnoproxy = *\n")
    with start_server(tmp_path / "store") as server, server.client() as http:

        def run(*command):
            newest = http.get("/models", params={"limit": 1}).json()["models"]
            variables = {"CURL_HOME": str(tmp_path), "ID": newest[0]["id"] if newest else ""}
            command = [part.replace("localhost:8000", server.url.removeprefix("http://")) for part in command]
            done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)
            assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
            return done.stdout

        for language, code, shown in examples(page):
            if language == "sh":
                output = run("sh", "-ec", code)
                if shown:
                    assert cut_to(json.loads(shown), json.loads(output)) == json.loads(shown)
        if program := "\n".join(code for language, code, _ in examples(page) if language == "python"):
            run(sys.executable, "-c", program)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_manual_explains_each_notice_once():
    manual = (ROOT / "docs" / "reading-a-model.md").read_text().partition("## Notices")[2]
    listed = [code for cell in re.findall(r"^\| (`.*?) \|", manual, re.MULTILINE) for code in re.findall(r"\w+", cell)]
    assert sorted(listed) == sorted(get_args(NoticeCode))
