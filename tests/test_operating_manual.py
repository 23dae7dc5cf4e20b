"""The container files and the operator's manual agree with the code."""

import json
import re
import shutil
import subprocess

import httpx
import pytest

from oddsmith.api.http.problems import status_of
from oddsmith.api.settings import Settings
from oddsmith.api.telemetry.metrics import FAMILIES
from oddsmith.errors import error_types
from tests.support.caddy import start_caddy
from tests.support.reference import ROOT

MANUAL = (ROOT / "docs" / "operating.md").read_text()


def test_the_manual_lists_every_setting_metric_and_error():
    assert set(re.findall(r"^\| `ODDSMITH_(\w+)`", MANUAL, re.M)) == {name.upper() for name in Settings.model_fields}
    listed = {name.removesuffix("_total") for name in re.findall(r"^\| `oddsmith_(\w+)`", MANUAL, re.M)}
    assert listed == FAMILIES.keys()
    statuses = {code: int(status) for status, code in re.findall(r"^\| (\d{3}) \| `(\w+)`", MANUAL, re.M)}
    assert statuses == {code: status_of(kind) for code, kind in error_types().items()}


def compose_config(*arguments):
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not on PATH")
    command = ["docker-compose", *arguments, "config", "--format", "json"]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, capture_output=True).stdout)


def test_compose_runs_one_service_with_its_store_on_a_volume():
    (service,) = compose_config()["services"].values()
    assert [(volume["type"], volume["target"]) for volume in service["volumes"]] == [("volume", "/model_store")]


def test_the_cluster_uses_real_settings_and_publishes_only_on_loopback():
    services = compose_config("--profile", "cluster")["services"]
    assert services["replica-1"] == services["replica-2"]
    assert services["replica-1"]["environment"]["ODDSMITH_STORE"].startswith("s3://")
    assert services["replica-1"]["environment"]["ODDSMITH_DATABASE"].endswith("@postgres/oddsmith")
    assert "postgres" in services["replica-1"]["depends_on"]
    for service in services.values():
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        ours = [name for name in service.get("environment", {}) if name.startswith("ODDSMITH_")]
        assert {name.removeprefix("ODDSMITH_").lower() for name in ours} <= Settings.model_fields.keys()


def test_the_clusters_proxy_reaches_a_replica(server, model):
    site = compose_config("--profile", "cluster")["configs"]["proxy"]["content"].partition(":8080 {")[2]
    with start_caddy(site.rpartition("}")[0].replace("replica-1:8000 replica-2:8000", server.url)) as url:
        assert httpx.get(f"{url}/models/{model}", trust_env=False).json()["id"] == model
