"""Nothing acknowledged is lost, and predict never fails for the ledger. A tenth of SOAK_KILLS fall here."""

import os
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import psutil
import pytest
from sqlalchemy.exc import DBAPIError

from oddsmith.errors import NewerFormat
from oddsmith.store import open_blobs
from oddsmith.store.ledger import LazyLedger, tables
from oddsmith.store.ledger.database import Database
from oddsmith.store.ledger.postgres import WatchedConnection
from tests.deployment.monitoring.aliases import Recorded, cases, codes
from tests.support.calls import answer, metric, problem
from tests.support.postgres import suspended
from tests.support.servers import start_server, wait_for

KILLS = int(os.environ.get("SOAK_KILLS", 20)) // 10 or 1
ROW = {"weight": 80.5, "items": 2, "carrier": "UPS", "zone": "b"}


def test_every_acknowledged_prediction_outlasts_kill_9(fresh):
    acknowledged, numbers = [], count()

    def load(server, rows, stopped):
        with server.client() as http, suppress(httpx.TransportError):
            while not stopped.is_set():
                ids = [str(next(numbers)) for _ in range(rows)]
                reply = http.post("/models/late/predict", json={"rows": [ROW | {"id": each} for each in ids]})
                if reply.is_success and not reply.json()["notices"]:
                    acknowledged.append(ids)

    for kill in range(KILLS):
        with start_server(fresh.store, "--workers", 2, env=fresh.env) as server, ThreadPoolExecutor(7) as threads:
            if not kill:
                Recorded(server.client(), "late").train()
            stopped, start = threading.Event(), len(acknowledged)
            loads = [threads.submit(load, server, rows, stopped) for rows in (1, 1, 1, 1, 1, 7, 4500)]
            try:
                wait_for(lambda start=start: len(new := acknowledged[start:]) > 300 and max(map(len, new)) > 7)
            finally:
                for process in [psutil.Process(server.process.pid), *server.descendants()]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                stopped.set()
            for each in loads:
                each.result()
    stored = [row_id for (row_id,) in fresh.query("SELECT row_id FROM predictions")]
    assert len(stored) == len(set(stored))
    assert {each for ids in acknowledged for each in ids} <= set(stored)


def test_no_detour_turns_a_ledgers_classes_round_until_its_cases_are_erased(alias):
    def refusal(response):
        assert f"DELETE {path}/predictions?to=2999-12-31" in problem(response, 409, "incompatible_model").detail

    http, path, first = alias.http, f"/aliases/{alias.name}", alias.train()
    other_class = {"target": "y", "positive": first["negative"]}
    opposite = alias.api.train(cases(0), **other_class)["id"]
    unrelated = alias.api.train(cases(0).assign(y=["a", "b"] * 300), positive="a")["id"]
    refusal(alias.put(model=opposite, force=True))
    alias.predict([ROW | {"id": 1}])
    refusal(alias.put(model=opposite, force=True, row_id=None))
    answer(alias.put(model=unrelated, force=True))
    refusal(alias.put(model=opposite, force=True))

    http.delete(path).raise_for_status()
    http.delete(f"/models/{first['id']}").raise_for_status()
    refusal(alias.put(model=opposite))
    refusal(alias.put(model=opposite, row_id="id"))
    refusal(alias.api.post("/train", cases(0), other_class | {"alias": alias.name, "row_id": "id"}))

    answer(alias.erase(to="2999-12-31"))
    answer(alias.put(model=opposite, row_id="id"))
    alias.predict([ROW | {"id": 1}])
    http.delete(path).raise_for_status()
    alias.train(**other_class)


def check_outage(alias, begin, end):
    alias.train()
    expected = alias.predict([ROW | {"id": "before"}])["probabilities"]
    begin()
    try:
        for data in ([ROW | {"id": "during"}], [ROW | {"id": "during", "zone": "new"}], cases(1, 50)):
            reply = alias.predict(data)
            assert (codes(reply)[0], reply["notices"][0]["count"]) == ("not_recorded", len(data))
        assert alias.predict([ROW | {"id": "during"}])["probabilities"] == expected
        health = answer(alias.http.get("/health"))
        assert (health["status"], health["ledger"], metric(alias.http, "ledger_failing")) == ("degraded", "failing", 1)
        assert metric(alias.http, "notices_total", code="not_recorded") == 53
    finally:
        end()
    wait_for(lambda: answer(alias.http.get("/health"))["status"] == "ok")
    assert codes(alias.predict([ROW | {"id": "after"}])) == []
    assert [each["row_id"] for each in alias.listed()] == ["after", "before"]


def test_a_locked_database_costs_only_the_record(fresh):
    lock = "LOCK TABLE predictions, days" if fresh.url else "BEGIN IMMEDIATE"
    with start_server(fresh.store, env=fresh.env) as server, server.client() as http, fresh.connect() as other:
        check_outage(Recorded(http, "late"), lambda: other.execute(lock), other.rollback)


def test_so_does_one_that_is_down_or_cannot_grow(fresh, postgres):
    def limit_files(size):
        for process in [psutil.Process(server.process.pid), *server.descendants()]:
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with start_server(fresh.store, env=fresh.env) as server, server.client() as http:
        if postgres:
            check_outage(Recorded(http, "late"), postgres.stop, postgres.start)
        else:
            check_outage(
                Recorded(http, "late"), lambda: limit_files(16_000), lambda: limit_files(resource.RLIM_INFINITY)
            )


def test_a_silent_database_is_not_waited_for(fresh, postgres):
    if not postgres:
        pytest.skip("only a server can fall silent")
    with start_server(fresh.store, env=fresh.env) as server, server.client() as http:
        alias = Recorded(http, "late")
        model = alias.train()
        assert codes(alias.predict([ROW | {"id": 1}])) == []
        alias.performance()
        with postgres.frozen(), ThreadPoolExecutor(4) as threads:
            outcomes = threads.submit(alias.api.post, "/aliases/late/outcomes", cases(1, 5), {})
            reads = [threads.submit(alias.get, what) for what in ("performance", "performance", "predictions")]
            assert [codes(alias.predict([ROW | {"id": each}])) for each in (2, 3)] == [["not_recorded"]] * 2
            answer(http.post(f"/models/{model['id']}/predict", files={"file": cases(1).to_csv().encode()}))
            for each in (outcomes, *reads):
                assert "does not answer" in problem(each.result(), 503, "unavailable").detail
        wait_for(lambda: codes(alias.predict([ROW | {"id": 4}])) == [] and alias.get("performance").is_success)


def test_a_quiet_connection_is_kept_only_while_its_query_is_being_served(fresh, postgres, monkeypatch):
    if not postgres:
        pytest.skip("only a server can fall silent")
    verdicts, is_served = [], WatchedConnection._is_served
    monkeypatch.setattr(WatchedConnection, "_is_served", lambda it: verdicts.append(is_served(it)) or verdicts[-1])
    with Database(fresh.url).reading() as connection, fresh.connect() as other, ThreadPoolExecutor(1) as thread:
        backend = psutil.Process(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar_one())
        other.execute("SELECT pg_advisory_xact_lock(1)")
        slow = thread.submit(connection.exec_driver_sql, "SELECT pg_advisory_xact_lock(1)")
        wait_for(lambda: verdicts)
        other.rollback()
        slow.result()
        with suspended([backend]), pytest.raises(DBAPIError, match="ConnectionTimeout"):
            thread.submit(connection.exec_driver_sql, "SELECT 1").result(60)


def test_workers_that_start_together_make_the_tables_once(fresh):
    open_blobs(str(fresh.store), create=True)
    program = (
        "import sys, alembic.command, oddsmith.store.ledger.queries; from oddsmith.store.ledger import LazyLedger;"
        "print(flush=True); sys.stdin.read(); LazyLedger(sys.argv[1], sys.argv[2]).open().probe(10)"
    )
    command = [sys.executable, "-c", program, fresh.store, fresh.url or ""]
    workers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
    for each in workers:
        each.stdout.readline()
    for each in workers:
        each.stdin.close()
    assert [each.wait() for each in workers] == [0, 0, 0]
    with fresh.connect() as connection:
        for table in tables.metadata.tables.values():
            assert [each[0] for each in connection.execute(f"SELECT * FROM {table.name}").description] == table.c.keys()
        connection.execute("UPDATE ledger_version SET version_num = '999'")
        connection.commit()
    with pytest.raises(NewerFormat):
        LazyLedger(str(fresh.store), fresh.url).open()


def test_those_who_record_nothing_have_no_database(tmp_path):
    program = "import sys, oddsmith.api.app, oddsmith.api.pool.process; print(*sys.modules)"
    assert not {"sqlalchemy", "alembic"} & set(
        subprocess.check_output([sys.executable, "-c", program], text=True).split()
    )
    with start_server(tmp_path) as server, server.client() as http:
        alias = Recorded(http, "late")
        alias.api.train(cases(0), alias="late")
        alias.predict([ROW | {"id": 1}])
        problem(alias.get("predictions"), 422, "invalid_option")
        assert (answer(http.get("/health"))["ledger"], list(tmp_path.glob("ledger*"))) == ("unused", [])


def test_a_store_on_s3_records_only_with_a_database(s3, fresh):
    with start_server(s3.new_location(), env=s3.env | fresh.env) as server, server.client() as http:
        alias = Recorded(http, "late")
        alias.api.train(cases(0), alias="late")
        if fresh.url:
            answer(alias.put(row_id="id"))
            alias.predict([ROW | {"id": 1}])
            assert len(alias.listed()) == 1
        else:
            training = alias.api.post("/train", cases(0), {"like": "late", "alias": "late", "row_id": "id"})
            for reply in (alias.put(row_id="id"), training):
                assert "ODDSMITH_DATABASE" in problem(reply, 422, "invalid_option").detail
