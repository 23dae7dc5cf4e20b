"""Requests as stock clients, browsers and proxies send them."""

import json
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from itertools import chain
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urljoin
from urllib.request import ProxyHandler, Request, build_opener

import httpx
import pytest

from oddsmith.api.settings import Settings
from tests.support.caddy import start_caddy
from tests.support.calls import begin, connect, response_on
from tests.support.reference import ROOT
from tests.support.servers import start_server

SITE, FILE = "https://app.example.com", ROOT / "examples" / "shipments.csv"
TRAIN = "/train?target=late&features=carrier&features=weight_kg&alias=late&promote=always"
ROW = json.dumps({"rows": [{"carrier": "DHL", "weight_kg": 3}]})
SIMS = [89014103211118510720, -9223372036854775809, 2**64 - 1, 7]
CLIENTS = Path(__file__).with_name("clients")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    flags = ("--cors-origins", f"{SITE}/", "--root-path", "/ml", "--idle-seconds", 2)
    with start_server(tmp_path_factory.mktemp("store"), *flags) as server, server.client() as http:
        assert http.post(TRAIN, files={"file": FILE.read_bytes()}).status_code == 201
        yield server


@pytest.fixture
def http(server):
    with server.client() as http:
        yield http


@pytest.fixture(scope="module", params=["directly", "handle_path", "handle"])
def url(server, request):
    """Caddy's handle_path strips the prefix, and its handle keeps it."""
    if request.param == "directly":
        yield server.url
        return
    upstream = f"reverse_proxy {server.url} {{\ntransport http {{\nkeepalive 1s\n}}\n}}"
    with start_caddy(f"{request.param} /ml/* {{\n{upstream}\n}}") as proxy:
        yield f"{proxy}/ml"


def output(program, *arguments):
    if not shutil.which(program):
        pytest.skip(f"{program} is not on PATH")
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout


def drips_taken(connection):
    dripped = 0
    with suppress(OSError):
        while dripped < 300:
            dripped += connection.send(b"a")
            time.sleep(0.1)
    return dripped


def by_program(*command):
    return lambda calls: [line.split(" ", 1) for line in output(*command, *chain(*calls)).splitlines()]


def by_curl(calls):
    options = ("-s", "--noproxy", "*", "--http2", "--write-out", "%{http_code}")
    replies = [
        output("curl", *options, url, "-H", f"Content-Type: {kind}", "--data-binary", f"@{path}")
        for url, kind, path in calls
    ]
    return [(reply[-3:], reply[:-3]) for reply in replies]


def by_urllib(calls):
    for url, kind, path in calls:
        try:
            reply = build_opener(ProxyHandler({})).open(Request(url, path.read_bytes(), {"Content-Type": kind}))
        except HTTPError as refusal:
            reply = refusal
        with reply:
            yield reply.status, reply.read()


@pytest.mark.parametrize(
    "post",
    [by_program("java", CLIENTS / "Call.java"), by_program("node", CLIENTS / "call.mjs"), by_curl, by_urllib],
    ids=["java", "node", "curl", "urllib"],
)
def test_a_stock_client_trains_predicts_and_hears_an_early_refusal(http, url, post, tmp_path):
    (row := tmp_path / "row.json").write_text(ROW)
    (large := tmp_path / "large.csv").write_bytes(b"carrier,weight_kg\n" + b"DHL,3.00000000000000000000\n" * 500_000)
    predict = (f"{url}/models/late/predict", "application/json", row)
    calls = [(url + TRAIN, "text/csv", FILE), predict, (f"{url}/train?taget=late", "text/csv", large), predict]
    statuses, replies = zip(*((int(status), json.loads(reply)) for status, reply in post(calls)), strict=True)
    assert statuses == (201, 200, 422, 200)
    assert (replies[0]["row_count"], replies[2]["code"]) == (2000, "invalid_option")
    assert replies[1] == replies[3] == http.post("/models/late/predict", json=json.loads(ROW)).json()


def test_a_location_can_be_followed_through_the_proxy(url):
    with httpx.Client(trust_env=False, timeout=120) as client:
        location = client.post(url + TRAIN, files={"file": FILE.read_bytes()}).headers["location"]
        assert client.get(urljoin(url, location)).json()["row_count"] == 2000


def test_a_body_refused_before_it_was_invited_ends_the_connection(server):
    """A next request would be taken for that body."""
    head = {"Content-Type": "text/csv", "Content-Length": 1000, "Expect": "100-continue"}
    with begin(server, "/train?taget=late", head) as connection:
        assert response_on(connection).status_code == 422
        connection.settimeout(1.5)  # before the idle limit
        assert connection.recv(1) == b""


def test_pipelined_replies_keep_their_order_with_or_without_a_body(server):
    lines = [b"HEAD /nowhere HTTP/1.1", b"GET /health HTTP/1.1", b"HEAD /nowhere HTTP/1.1\r\nConnection: close"]
    with connect(server) as connection:
        connection.sendall(b"".join(line + b"\r\nHost: localhost\r\n\r\n" for line in lines))
        replies = connection.makefile("rb").read().split(b"HTTP/1.1 ")[1:]
    found = [(each[:3], bool(each.partition(b"\r\n\r\n")[2])) for each in replies]
    assert found == [(b"404", False), (b"200", True), (b"404", False)]


def test_an_invitation_to_send_the_body_is_not_held_back(server):
    head = {"Content-Type": "text/csv", "Content-Length": 4, "Expect": "100-continue"}
    with begin(server, "/train?target=late", head) as connection:
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(b"a,b\n")
        assert response_on(connection).status_code == 422


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (b"GET /health HTTP/1.0\r\n\r\n", 200),
        (b"GET /models HTTP/1.0\r\nOrigin: https://other.example\r\n\r\n", 403),
        (
            b"POST /train?target=late HTTP/1.0\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Type: text/csv\r\nContent-Length: 4\r\n\r\na,b\n",
            422,
        ),
    ],
    ids=["health check", "foreign origin", "expect"],
)
def test_http_1_0_needs_no_host_and_gets_no_interim_reply(server, request_, status):
    with server.client() as http, connect(server) as connection:
        http.get("/health").raise_for_status()  # The service remembers the last host that it allowed.
        connection.sendall(request_)
        assert connection.makefile("rb").readline().split()[1] == b"%d" % status


def test_a_refused_body_that_drips_does_not_outlive_the_idle_limit(server):
    with begin(server, "/train?taget=late", {"Content-Type": "text/csv", "Content-Length": 1000}) as connection:
        assert drips_taken(connection) < 300


@pytest.mark.parametrize(
    "sent",
    [
        {"json": {"rows": [{"carrier": "DHL", "weight_kg": 3, "sim": sim} for sim in SIMS]}},
        {"json": {"columns": {"carrier": ["DHL"] * 4, "weight_kg": [3] * 4, "sim": SIMS}}},
        {"files": {"file": "\n".join(json.dumps({"carrier": "DHL", "weight_kg": 3, "sim": sim}) for sim in SIMS)}},
    ],
    ids=["rows", "columns", "lines"],
)
def test_a_long_integer_keeps_its_digits(http, sent):
    assert http.post("/models/late/predict?keep=sim", **sent).json()["kept"] == {"sim": SIMS}
    as_csv = http.post("/models/late/predict?keep=sim", headers={"Accept": "text/csv"}, **sent).text
    assert [line.split(",")[0] for line in as_csv.splitlines()[1:]] == list(map(str, SIMS))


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
    for path in ("/", "/static/start.js", "/openapi.json", "/docs/static/swagger-ui-bundle.js"):
        assert http.get(prefix + path).status_code == 200
    assert http.post(f"{prefix}/models/late/predict", json=json.loads(ROW)).status_code == 200


def test_a_head_that_drips_does_not_outlive_the_idle_limit(server, http):
    with socket.create_connection((http.base_url.host, http.base_url.port)) as connection:
        connection.sendall(b"GET /health HTTP/1.1\r\nX-Slow: ")
        assert drips_taken(connection) < 300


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


def test_a_json_body_may_start_with_a_byte_order_mark(http):
    marked = {"Content-Type": "application/json; charset=utf-8"}
    assert http.put("/aliases/other", content='{"model": "late"}'.encode("utf-8-sig"), headers=marked).is_success
    assert http.post("/models/other/predict", content=ROW.encode("utf-8-sig"), headers=marked).is_success
