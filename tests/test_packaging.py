"""The wheel holds the whole product, and the pins cover what it needs."""

import re
import subprocess
import sys
import tomllib
import zipfile

from tests.support.reference import ROOT
from tests.support.servers import start_server


def test_the_wheel_does_the_main_job(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        packed = set(wheel.namelist())
    source = ROOT / "service"
    files = [each for each in (source / "oddsmith").rglob("*") if each.is_file() and each.suffix != ".pyc"]
    assert {each.relative_to(source).as_posix() for each in files} <= packed

    with (
        start_server(tmp_path / "store", env={"PYTHONPATH": str(tmp_path / "site")}) as server,
        server.client() as http,
    ):
        table = {"file": (ROOT / "examples" / "shipments.csv").read_bytes()}
        model = http.post("/train?target=late", files=table).headers["location"]
        assert len(http.post(f"{model}/predict", files=table).json()["labels"]) == 2000
        assert [http.get(path).status_code for path in ("/", "/docs", f"{model}/report")] == [200] * 3


def test_every_dependency_is_pinned():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    service = project["project"]["dependencies"]
    extras = [each for extra in project["project"]["optional-dependencies"].values() for each in extra]
    needs = {
        "service": service,
        "extras": service + extras,
        "dev": service + extras + project["dependency-groups"]["dev"],
    }
    for name, needed in needs.items():
        pinned = set(re.findall(r"^([\w-]+)==", (ROOT / "requirements" / f"{name}.txt").read_text(), re.MULTILINE))
        assert {re.match(r"[\w-]+", each)[0].lower() for each in needed} <= pinned
