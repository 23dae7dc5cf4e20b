"""Whatever one caller does, another's predictions succeed, and the server's memory returns to its level."""

import json
import socket
import sys
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import numpy as np
import psutil
import pytest

from oddsmith.api.container import container
from oddsmith.api.loop_budget import LoopBudget, OverBudget
from oddsmith.api.settings import Settings
from tests.support.calls import (
    CSV,
    ROW,
    SHIPMENTS,
    answer,
    begin,
    metric,
    paused,
    post_training,
    predicting,
    problem,
    response_on,
    train,
    uploads,
)
from tests.support.servers import start_server, wait_for

MIB = 1 << 20
NOTED = b"carrier,weight_kg,distance_km,note\n" + (b"DHL,3,800," + b"n" * 1000 + b"\n") * 16_000
"""With keep=note, its reply has 16 MB."""
WIDE = [f"feature_{n}" for n in range(300)]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("store"), "--stall-seconds", 15) as started, started.client() as http:
        train(http, alias="late")
        assert http.post("/models/late/predict?keep=note", content=NOTED, headers=CSV).is_success
        yield started


@pytest.fixture
def http(server):
    with server.client() as client:
        yield client


def resident(server):
    return psutil.Process(server.process.pid).memory_info().rss


@contextmanager
def unharmed(server):
    """Gives how far the server's memory has grown."""
    level = resident(server)
    with predicting(server, "late") as answered:
        yield lambda: resident(server) - level
        wait_for(lambda: answered)
    wait_for(lambda: resident(server) - level < 60 * MIB and not uploads(server))


def ask_for_a_large_reply(server):
    connection = begin(server, "/models/late/predict?keep=note", CSV | {"Content-Length": len(NOTED)}, NOTED)
    connection.recv(1, socket.MSG_PEEK)
    return connection


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux drops a connection that is not read")
def test_unread_replies_wait_on_disk_and_then_end(server, http):
    with unharmed(server) as growth, ExitStack() as held:
        connections = [held.enter_context(ask_for_a_large_reply(server)) for _ in range(20)]
        wait_for(lambda: len(uploads(server)) >= 2 and growth() < 60 * MIB, 12)
        slow = answer(response_on(connections[-1]))
        assert slow["kept"]["note"] == ["n" * 1000] * 16_000
        assert http.get("/models/late/report").is_success
        wait_for(lambda: not uploads(server))


def test_idle_uploads_keep_nobody_out(server, http):
    with unharmed(server), ExitStack() as held:
        for path in ["/models/late/predict", "/train?target=late"] * 40:
            held.enter_context(begin(server, path, CSV | {"Content-Length": 1 << 30}, b"carrier"))
        assert http.get("/models/late/report").is_success
        answer(http.post("/models/late/evaluate", content=SHIPMENTS, headers=CSV))
        train(http)


@pytest.fixture(scope="module")
def wide(server):
    random = np.random.default_rng(0)
    columns = {name: random.normal(size=700).round(2).tolist() for name in WIDE}
    body = {"columns": columns | {"y": random.integers(0, 2, 700).tolist()}, "target": "y", "l2": 1, "folds": 0}
    with server.client() as http:
        return answer(http.post("/train", json=body | {"method": "penalized"}), 201)["id"]


@pytest.mark.parametrize(
    "body",
    [
        {"rows": [{f"feature_{n}x": 1 for n in range(1900)}], "on_error": "skip"},
        {"rows": [dict.fromkeys(WIDE, 1)], "missing": [str(20_000_000 + n) for n in range(10_000)]},
    ],
    ids=["unused keys", "many markers"],
)
def test_slow_work_leaves_the_event_loop(server, http, wide, body):
    """It is seen waiting for the pool, where a stopped process cannot answer it."""
    content = json.dumps(body).encode()
    head = {"Content-Type": "application/json", "Content-Length": len(content)}
    with unharmed(server), ExitStack() as held:
        with paused(server, "scoring"):
            connection = held.enter_context(begin(server, f"/models/{wide}/predict", head, content))
            wait_for(lambda: metric(http, "running", pool="scoring"))
        assert len(answer(response_on(connection))["probabilities"]) == 1


def test_the_budget_interrupts_work_that_swallows_the_first_interruption():
    def endless():
        with suppress(BaseException):
            for _ in count():
                pass
        for _ in count():
            pass

    with pytest.raises(OverBudget):
        LoopBudget().run(endless)
    assert sum(range(5_000_000)), "nothing is interrupted outside it"


def test_a_request_has_a_limit_of_time_and_uploads_one_of_space(tmp_path):
    limits = ("--max-training-seconds", 8, "--max-scratch-bytes", "3MiB", "--max-file-bytes", "3MiB")
    with start_server(tmp_path, *limits) as server, server.client() as http:
        train(http, alias="late")
        with paused(server):
            assert "MAX_TRAINING_SECONDS" in problem(post_training(http), 413, "too_large").detail
        with begin(server, "/train?target=late", CSV | {"Content-Length": 3 * MIB}, b"0" * (3 * MIB - 1)):
            wait_for(lambda: sum(each.stat().st_size for each in uploads(server)) > MIB // 4)
            large = SHIPMENTS.ljust(3 * MIB, b"\n")
            assert "MAX_SCRATCH_BYTES" in problem(post_training(http, content=large), 429, "busy").detail
            answer(http.post("/models/late/predict", json={"rows": [ROW]}))
        wait_for(lambda: not uploads(server))
        train(http, content=large)


@pytest.fixture
def groups(tmp_path):
    """A machine's files, for a process in a group without a limit, inside one of 1 GiB."""
    outer = tmp_path / "sys/fs/cgroup/pod"
    (outer / "service").mkdir(parents=True)
    (outer / "memory.max").write_text(f"{1024 * MIB}\n")
    (outer / "service/memory.max").write_text("max\n")
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/pod/service\n")
    return outer


def test_defaults_fit_a_containers_limit(groups, tmp_path, monkeypatch):
    assert container(tmp_path / "no such machine") is None
    monkeypatch.setattr("oddsmith.api.settings.container", lambda: container(tmp_path))
    fitted = Settings(workers="2")
    assert (fitted.max_memory_bytes // MIB, fitted.model_cache_bytes // MIB) == (682, 64)
    monkeypatch.setenv("ODDSMITH_MAX_MEMORY_BYTES", "900MiB")
    assert Settings().max_memory_bytes == 900 * MIB


@pytest.mark.parametrize(("anon", "used", "shed"), [(900, 300, True), (900, 10, False), (500, 300, False)])
def test_a_full_container_sheds_only_a_large_request(groups, tmp_path, anon, used, shed):
    (groups / "memory.stat").write_text(f"anon {anon * MIB}\nfile {400 * MIB}\nshmem 0\n")
    assert container(tmp_path).must_shed(used * MIB, processes=4) == shed
