"""A store that loses replies, refuses the service or vanishes."""

import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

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
