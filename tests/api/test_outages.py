"""A store that loses replies, refuses the service or vanishes."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.calls import (
    ASYNC,
    CSV,
    ROW,
    SHIPMENTS,
    answer,
    job_when,
    post_training,
    predict,
    predicting,
    problem,
    train,
)
from tests.support.seaweed import relay
from tests.support.servers import start_server, wait_for


def test_jobs_aliases_and_imports_stay_right_while_replies_are_lost(s3):
    with relay(s3) as link, start_server(s3.new_location(), env=link.env) as server, server.client() as http:
        serving = train(http, alias="late")
        export, moves, before = http.get("/models/late/export").content, [serving], link.writes
        link.loss = 0.3
        with predicting(server, "late"):
            for _ in range(8):
                job = answer(post_training(http, ASYNC, alias="late", promote="always"), 202)
                moves.append(job_when(http, job["id"], "succeeded", "failed")["model"])
                assert answer(http.get(f"/jobs/{job['id']}"))["status"] == "succeeded"
                imported = http.post("/models", content=export, headers={"Content-Type": "application/json"})
                moves.append(answer(imported, 201)["id"])
                moved = answer(http.put("/aliases/late", json={"model": moves[-1], "expected": moves[-2]}))
                assert (moved["model"], moved["previous"]) == (moves[-1], moves[-2])
        assert link.lost > 10
        assert link.writes - before < 400
        assert [event["model"] for event in answer(http.get("/aliases/late/history"))["events"]] == moves[::-1]
        assert {each["id"] for each in answer(http.get("/models"))["models"]} == set(moves)


@pytest.fixture(scope="module")
def replica(s3):
    with (
        relay(s3) as link,
        start_server(s3.new_location(), "--job-lease-seconds", 2, env=link.env) as server,
        server.client() as http,
    ):
        yield link, server, http


def served(http, name):
    return [event["model"] for event in answer(http.get(f"/aliases/{name}/history"))["events"]]


@pytest.mark.parametrize("acknowledged", [True, False])
def test_a_training_whose_bucket_goes_as_its_alias_moves_never_denies_the_move(replica, name, acknowledged):
    def send():
        return post_training(http, {"Idempotency-Key": name}, alias=name)

    link, _, http = replica
    old = train(http, alias=name)
    link.cut_after("aliases.json", reply=acknowledged)
    response = send()
    link.mend()
    if acknowledged:
        new = answer(response, 201)["id"]
    else:
        doubt = problem(response, 503, "unconfirmed")
        assert "may or may not" in doubt.detail
        assert "not moved" not in doubt.detail
        new = doubt.model
    assert answer(wait_for(lambda: (again := send()).status_code != 409 and again), 201)["id"] == new
    assert served(http, name) == [new, old]


@pytest.mark.parametrize("acknowledged", [True, False])
def test_such_a_job_has_succeeded_once_the_bucket_is_back(replica, name, acknowledged):
    def endings():
        return [event for event in server.events() if event["event"] in ("model stored", "training failed")]

    link, server, http = replica
    before = len(endings())
    link.cut_after("aliases.json", reply=acknowledged)
    response = post_training(http, ASYNC, alias=name)
    wait_for(lambda: len(endings()) > before)
    link.mend()
    job = job_when(http, answer(response, 202)["id"], "succeeded", "failed")
    assert (job["status"], [job["model"]], job["error"]) == ("succeeded", served(http, name), None)


def test_a_rollback_or_a_deletion_whose_reply_is_lost_is_unconfirmed(replica, name):
    link, _, http = replica
    old, new = train(http, alias=name), train(http, alias=name)
    for method, body in (("PUT", {"model": old, "expected": new}), ("DELETE", None)):
        link.cut_after("aliases.json", reply=False)
        response = http.request(method, f"/aliases/{name}", json=body)
        link.mend()
        assert f"GET /aliases/{name}" in problem(response, 503, "unconfirmed").detail
    assert served(http, name) == [old, old, new, old]


class Refusing(BaseHTTPRequestHandler):
    """As S3 answers a key that may not list, for a file that does not exist."""

    def do_GET(self):
        content = b"<Error><Code>AccessDenied</Code><Message>no s3:ListBucket on this bucket</Message></Error>"
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(403)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_HEAD = do_GET

    def log_message(self, *_):
        pass


def test_a_buckets_refusal_is_named_and_its_cause_logged():
    with ThreadingHTTPServer(("127.0.0.1", 0), Refusing) as bucket:
        threading.Thread(target=bucket.serve_forever, daemon=True).start()
        env = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{bucket.server_port}", "AWS_REGION": "us-east-1"}
        env |= {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
        with start_server("s3://models/store", env=env) as server, server.client() as http:
            refusal = problem(post_training(http), 503, "unavailable")
            (logged,) = [event for event in server.events() if event["event"] == "store error"]
        bucket.shutdown()
    assert "s3:ListBucket" in refusal.detail
    assert logged["request_id"] == refusal.request_id
    assert "AccessDenied" in logged["cause"]


def test_a_folder_that_vanishes_is_an_outage(tmp_path):
    store, away = tmp_path / "store", tmp_path / "away"
    with start_server(store) as server, server.client() as http:
        train(http, alias="late")
        expected = answer(predict(http, "late"))
        for unmounted in (False, True):
            with predicting(server, "late"):
                store.rename(away)
                if unmounted:
                    store.mkdir()
                wait_for(lambda: answer(http.get("/health"))["status"] == "degraded")
                answer(http.post("/models/late/evaluate", content=SHIPMENTS, headers=CSV))
                for response in (post_training(http), http.get("/models"), http.get("/aliases"), predict(http, "x")):
                    problem(response, 503, "unavailable")
                assert not list(tmp_path.glob("store/*"))
                away.rename(store)
                wait_for(lambda: answer(http.get("/health"))["status"] == "ok")
            assert answer(predict(http, "late")) == expected


def test_a_prediction_says_so_when_the_ledgers_file_is_gone(tmp_path):
    def notices():
        reply = answer(http.post("/models/late/predict", json={"rows": [ROW | {"id": 1}]}))
        return [notice["code"] for notice in reply["notices"]]

    with start_server(store := tmp_path / "store") as server, server.client() as http:
        model = train(http)
        answer(http.put("/aliases/late", json={"model": model, "row_id": "id"}))
        wait_for(lambda: notices() == [])
        shutil.rmtree(store.rename(tmp_path / "away"))
        assert notices() == ["not_recorded"]
