"""Requests as stock clients, browsers and proxies send them."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress

import pytest

from oddsmith.api.settings import Settings
from tests.support.reference import ROOT
from tests.support.servers import start_server

SITE, FILE = "https://app.example.com", ROOT / "examples" / "shipments.csv"
TRAIN = "/train?target=late&features=carrier&features=weight_kg&alias=late&promote=always"
ROW = json.dumps({"rows": [{"carrier": "DHL", "weight_kg": 3}]})
JAVA = """
import java.net.URI; import java.net.http.*; import java.nio.file.Path;
public class Call { public static void main(String[] a) throws Exception {
  var request = HttpRequest.newBuilder(URI.create(a[0])).header("Content-Type", "text/csv")
    .POST(HttpRequest.BodyPublishers.ofFile(Path.of(a[1]))).build();
  System.out.print(HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString()).body());
} }
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ("--cors-origins", f"{SITE}/", "--root-path", "/ml", "--idle-seconds", 1)
    with start_server(tmp_path_factory.mktemp("store"), *flags) as server, server.client() as http:
        assert http.post(TRAIN, files={"file": FILE.read_bytes()}).status_code == 201
        yield server


@pytest.fixture
def http(server):
    with server.client() as http:
        yield http


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_curl_may_offer_http2(server, http):
    curl, url = ("curl", "-s", "--noproxy", "*", "--http2"), f"{server.url}/models/late/predict"
    expected = http.post(url, content=ROW, headers={"Content-Type": "application/json"}).text
    assert output(*curl, "--json", ROW, url, url) == 2 * expected
    assert json.loads(output(*curl, "-F", f"file=@{FILE}", server.url + TRAIN))["row_count"] == 2000


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_default_client(server, tmp_path):
    (source := tmp_path / "Call.java").write_text(JAVA)
    assert json.loads(output("java", source, server.url + TRAIN, FILE))["row_count"] == 2000


@pytest.mark.parametrize("rows", [1, 60_000])
def test_a_body_may_come_in_chunks(http, rows):
    body, path = b"carrier,weight_kg\n" + b"DHL,3.00000000000000000000\n" * rows, "/models/late/predict"
    chunks = (body[start : start + 10 + rows] for start in range(0, len(body), 10 + rows))
    whole, chunked = (http.post(path, content=each, headers={"Content-Type": "text/csv"}) for each in (body, chunks))
    assert (len(chunked.json()["labels"]), chunked.content) == (rows, whole.content)


def test_only_a_listed_site_may_call(http):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization,content-type"}
    for origin, allowed in ((SITE, True), ("https://other.example.com", False)):
        before = http.options("/models/late/predict", headers={"Origin": origin, **asking})
        reply = http.post("/models/late/predict", json=json.loads(ROW), headers={"Origin": origin})
        assert (before.is_success, reply.is_success) == (allowed, allowed)
        assert (reply.headers.get("access-control-allow-origin") == origin) == allowed


@pytest.mark.parametrize("prefix", ["", "/ml"], ids=["stripped", "kept"])
def test_links_have_the_proxys_prefix(http, prefix):
    preferences = [("Prefer", "respond-async"), ("Prefer", "return=minimal")]
    job = http.post(prefix + TRAIN, files={"file": FILE.read_bytes()}, headers=preferences)
    assert (job.status_code, job.headers["location"]) == (202, f"/ml/jobs/{job.json()['id']}")
    docs = http.get(f"{prefix}/docs").text
    for path in ("/openapi.json", "/docs/static/swagger-ui-bundle.js"):
        assert f"/ml{path}" in docs
    for path in ("/", "/static/main.js", "/openapi.json", "/docs/static/swagger-ui-bundle.js"):
        assert http.get(prefix + path).status_code == 200
    assert http.post(f"{prefix}/models/late/predict", json=json.loads(ROW)).status_code == 200


def test_a_head_that_drips_does_not_outlive_the_idle_limit(server, http):
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
        dripped = 0
        with suppress(OSError):
            while dripped < 300:
                dripped += connection.send(b"a")
                time.sleep(0.1)
        assert dripped < 300


def test_kept_columns_are_there_once_under_names_of_their_own(http):
    rows = [{"carrier": "DHL", "weight_kg": 3, "label": "fragile"}]
    keep = ["label", "carrier", " CARRIER", "carrier"]
    reply = http.post("/models/late/predict", json={"rows": rows, "keep": keep}, headers={"Accept": "text/csv"})
    assert reply.text.splitlines()[0].replace('"', "") == "kept_label,carrier,probability,label,notices"


def test_a_removed_scratch_folder_is_made_again(server, http):
    shutil.rmtree(server.scratch)
    body = b"carrier,weight_kg\n" + b"DHL,3.00000000000000000000\n" * 200_000
    assert http.post("/models/late/predict", files={"file": body}).status_code == 200


def test_a_kubernetes_service_link_is_no_port(monkeypatch):
    monkeypatch.setenv("ODDSMITH_PORT", "tcp://10.0.0.7:80")
    assert Settings().port == 8000
