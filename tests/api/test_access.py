"""Keys, foreign pages, what is logged, and refusing to start."""

import os
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from oddsmith.api.http.access import Access
from oddsmith.api.settings import Settings
from oddsmith.errors import Forbidden
from tests.support.calls import ROW, answer, post_training, predict, problem, train
from tests.support.servers import start_server, wait_for

KEYS = {"ODDSMITH_API_KEYS": "secret-one, secret-two", "ODDSMITH_PREDICT_KEYS": "secret-scorer"}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("store"), env=KEYS | {"ODDSMITH_LOG_LEVEL": "info"}) as started:
        yield started


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_every_route_in_the_spec_needs_a_key_but_health(guarded):
    with guarded.client() as http:
        for path, operations in answer(http.get("/openapi.json"))["paths"].items():
            for method in operations.keys() if path != "/health" else ():
                response = http.request(method, path)
                problem(response, 401, "unauthorized")
                assert response.headers["www-authenticate"] == "Bearer"
                if not path.endswith("/predict"):
                    problem(http.request(method, path, headers=bearer("secret-scorer")), 403, "forbidden")
        assert answer(http.get("/health"))["keys_required"]
        for path in ("/", "/docs", "/docs/static/swagger-ui.css", "/static/index.html"):
            assert http.get(path).status_code == 200
        problem(http.get("/static/%2e%2e/models"), 404, "not_found")


def test_which_keys_predict(guarded):
    with guarded.client(headers=bearer("secret-two")) as http:
        model = train(http)
        for authorization in ("Bearer secret-one", "bearer  secret-two", "Bearer secret-scorer"):
            http.headers["Authorization"] = authorization
            answer(predict(http, model))
        for authorization in ("Bearer secret", "Bearer secret-one1", "Bearer", "secret-one", "Basic secret-one"):
            http.headers["Authorization"] = authorization
            problem(predict(http, model), 401, "unauthorized")


def test_with_keys_any_host_name_works(guarded):
    with guarded.client(headers=bearer("secret-one") | {"Host": "models.example.com"}) as http:
        answer(http.get("/models"))


def test_the_log_has_request_ids_and_no_keys_or_cells(guarded):
    with guarded.client(headers=bearer("secret-one")) as http:
        model = train(http)
        quiet = predict(http, model).headers["x-request-id"]
        assert "secret" in predict(http, model, rows=[ROW | {"weight_kg": "secret-cell"}]).text
        assert "secret" in post_training(http, positive="secret-label").text
        http.get("/models", headers=bearer("secret-wrong"))
        assert http.get("/health", headers={"X-Request-ID": "a b"}).headers["x-request-id"] != "a b"
        assert http.get("/nothing", headers={"X-Request-ID": "trace-1"}).headers["x-request-id"] == "trace-1"
    (entry,) = wait_for(lambda: [event for event in guarded.events() if event.get("request_id") == "trace-1"])
    assert (entry["method"], entry["path"], entry["status"], entry["code"]) == ("GET", "/nothing", 404, "not_found")
    log = guarded.log.read_text()
    assert len(guarded.events()) == len(log.splitlines())
    assert "secret" not in log
    assert f'"{quiet}"' not in log


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_without_keys_another_site_is_refused(http, model, headers):
    problem(http.get("/models", headers=headers), 403, "forbidden")
    problem(http.post(f"/models/{model}/predict", json={"rows": [ROW]}, headers=headers), 403, "forbidden")


def test_without_keys_its_own_page_is_not(server, http):
    for headers in ({"Origin": server.url}, {"Host": "LocalHost:9"}, {"Host": "[::1]:9", "Origin": "http://[::1]:9"}):
        assert not answer(http.get("/health", headers=headers))["keys_required"]


def test_an_open_service_answers_to_addresses_and_listed_names():
    access = Access(Settings(host="0.0.0.0", allow_no_keys=True, allowed_hosts="Models.internal"))
    for host in (b"192.0.2.7:8000", b"models.internal"):
        access.check({b"host": host}, "/models", False)
    with pytest.raises(Forbidden):
        access.check({b"host": b"other.example"}, "/models", False)


def refusal(tmp_path, *arguments):
    env = {name: value for name, value in os.environ.items() if not name.startswith("ODDSMITH_")}
    command = [sys.executable, "-m", "oddsmith", "serve", *map(str, arguments)]
    done = subprocess.run(command, cwd=tmp_path, env=env | {"ODDSMITH_API_KEYS": " ,"}, capture_output=True, timeout=60)
    assert done.returncode == 1
    assert b"Traceback" not in done.stderr
    return done.stderr.decode()


def test_it_says_why_it_will_not_start(server, tmp_path):
    (tmp_path / "file").touch()
    assert "--allow-no-keys" in refusal(tmp_path, "--host", "192.0.2.7")
    assert "--port" in refusal(tmp_path, "--port", urlsplit(server.url).port)
    assert "max_file_bytes" in refusal(tmp_path, "--max-file-bytes", "lots")
    assert "cannot use the store" in refusal(tmp_path, "--store", "file")
