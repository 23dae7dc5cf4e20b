"""A client that a stock generator makes from openapi.json compiles strictly, and does the main job."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.reference import ROOT

HERE = Path(__file__).parent


def test_the_caller_needs_no_casts():
    code = re.sub("//.*", "", (HERE / "caller.ts").read_text())
    assert not re.search(r"\bas\b|\bany\b|\w![.;,)\[]", code)


def test_it_trains_predicts_and_evaluates(server, http, tmp_path):
    if not (shutil.which("node") and shutil.which("npm")):
        pytest.skip("Node and npm are not installed")
    for name in ("package.json", "package-lock.json", "tsconfig.json", "caller.ts"):
        shutil.copy(HERE / name, tmp_path)

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("npm", "ci", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund")
    run("node_modules/.bin/openapi-typescript", ROOT / "openapi.json", "--output", "oddsmith.ts")
    run("node_modules/.bin/tsc")
    found = json.loads(run("node", "caller.js", server.url, ROOT / "examples" / "shipments.csv"))

    expected = http.post(f"/models/{found['id']}/predict", json={"columns": {"days": [1, 2, 3, 4, 5, 6]}}).json()
    assert found["probabilities"] == expected["probabilities"]
    assert found["auc"] == pytest.approx(8 / 9)
    assert found["code"] == "missing_column"
    assert http.get(f"/models/{found['fileModel']}").json()["options"]["exclude"] == ["region", "items"]
