"""Each limit is refused as soon as it is passed: these tests wait for the answer without sending the rest."""

import gzip
import io
import resource
import select
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest

from tests.support.calls import (
    CSV,
    SHIPMENTS,
    answer,
    begin,
    connect,
    post_training,
    predict,
    problem,
    response_on,
    train,
    uploads,
)
from tests.support.servers import start_server, wait_for

MIB = 1 << 20
LIMITS = {
    "ODDSMITH_MAX_FILE_BYTES": "4MiB",
    "ODDSMITH_MAX_JSON_BYTES": "1MiB",
    "ODDSMITH_MAX_COLUMNS": "20",
    "ODDSMITH_MAX_COEFFICIENTS": "30",
    "ODDSMITH_STALL_SECONDS": "1.5",
    "ODDSMITH_IDLE_SECONDS": "2",
}
CHUNKED = {"Transfer-Encoding": "chunked"}
FORM = "multipart/form-data; boundary=b"
TRAIN = "/train?target=late"
BOMB = gzip.compress(b"0" * 8 * MIB) * 512  # 4 GiB in 4 MiB


def part(name):
    return b'--b\r\nContent-Disposition: form-data; name="%s"\r\n\r\n' % name


def chunk(content):
    return b"%x\r\n%s\r\n" % (len(content), content)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Once warm, each of its processes may grow by 512 MiB and no more, where the system can enforce that."""
    with start_server(tmp_path_factory.mktemp("store"), env=LIMITS) as started:
        with started.client() as http:
            answer(http.post(f"/models/{train(http)}/evaluate", content=SHIPMENTS, headers=CSV))
        for process in [psutil.Process(started.process.pid), *started.descendants()]:
            if hasattr(process, "rlimit"):
                process.rlimit(resource.RLIMIT_DATA, (process.memory_info().data + 512 * MIB,) * 2)
        yield started


@pytest.fixture
def http(server):
    with server.client() as client:
        yield client
    wait_for(lambda: not uploads(server))


@pytest.mark.parametrize(
    ("headers", "sent", "named"),
    [
        ({"Content-Type": "text/csv", "Content-Length": 4 * MIB + 1}, b"", "MAX_FILE_BYTES"),
        ({"Content-Type": "application/json", "Content-Length": MIB + 1}, b"", "MAX_JSON_BYTES"),
        ({"Content-Type": "text/csv", "Content-Length": 1 << 50, "Expect": "100-continue"}, b"", "MAX_FILE_BYTES"),
        ({"Content-Type": "text/csv", **CHUNKED}, chunk(b"0" * (4 * MIB + 1)), "MAX_FILE_BYTES"),
        ({"Content-Type": "application/json", **CHUNKED}, chunk(b" " * (MIB + 1)), "MAX_JSON_BYTES"),
        ({"Content-Type": "text/csv", "Content-Encoding": "gzip", **CHUNKED}, chunk(BOMB[:MIB]), "MAX_FILE_BYTES"),
        ({"Content-Type": "application/json", "Content-Encoding": "gzip", **CHUNKED}, chunk(BOMB[:9000]), "MAX_JSON"),
        ({"Content-Type": FORM, **CHUNKED}, chunk(part(b"file") + b"0" * (4 * MIB + 1)), "MAX_FILE_BYTES"),
        ({"Content-Type": FORM, **CHUNKED}, chunk(part(b"file") + BOMB[:MIB]), "MAX_FILE_BYTES"),
        ({"Content-Type": FORM, **CHUNKED}, chunk(part(b"sheet") + b"0" * MIB), "Besides its `file`"),
        ({"Content-Type": FORM, **CHUNKED}, chunk((part(b"keep") + b"a\r\n") * 4100), "Besides its `file`"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_body_is_refused_at_the_byte_that_passes_the_limit(server, http, headers, sent, named):
    with begin(server, TRAIN, headers, sent) as connection:
        assert named in problem(response_on(connection), 413, "too_large").detail


def test_a_client_that_sends_it_all_still_hears_why(http):
    problem(post_training(http, content=b"0" * 20 * MIB), 413, "too_large")


def test_a_body_of_exactly_the_limit_is_taken(http):
    assert answer(post_training(http, content=SHIPMENTS.ljust(4 * MIB, b"\n")), 201)["row_count"] == 2000


def test_packed_formats_are_measured_unpacked(http):
    parquet = pd.DataFrame({"late": np.arange(3_000_000) // 2_000_000, "weight": 1.5}).to_parquet(use_dictionary=False)
    source, workbook = io.BytesIO(), io.BytesIO()
    pd.DataFrame({"late": [0, 1]}).to_excel(source, index=False)
    with zipfile.ZipFile(source) as small, zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED) as large:
        for entry in small.namelist():
            large.writestr(entry, small.read(entry) + b" " * 20 * MIB * entry.endswith("sheet1.xml"))
    for content in (parquet, workbook.getvalue()):
        assert len(content) < 4 * MIB
        problem(http.post(TRAIN, files={"file": content}), 413, "too_large")


def test_too_many_columns_or_coefficients(http):
    random = np.random.default_rng(0)
    late = random.integers(0, 2, 3000).tolist()
    wide = {f"x{n}": random.random(3000).round(2).tolist() for n in range(20)}
    assert "20" in problem(http.post(TRAIN, json={"columns": wide | {"late": late}}), 413, "too_large").detail
    levels = {"city": [f"city {n % 50}" for n in range(3000)], "late": late}
    assert "30" in problem(http.post(TRAIN, json={"columns": levels}), 413, "too_large").detail


@pytest.mark.parametrize("length", [1000, MIB], ids=["on the loop", "on disk"])
def test_a_stalled_upload_is_ended(server, http, length):
    headers = {**CSV, "Content-Length": length}
    with begin(server, f"/models/{train(http)}/predict", headers, b"0" * (length // 2)) as connection:
        problem(response_on(connection), 408, "upload_stalled")
        assert connection.recv(1) == b""


def test_a_trickle_is_a_stall(server, http):
    with begin(server, TRAIN, {**CSV, "Content-Length": MIB}) as connection:
        wait_for(lambda: select.select([connection], [], [], 0.1)[0] or connection.sendall(b"0"))
        problem(response_on(connection), 408, "upload_stalled")


def test_an_abandoned_upload_leaves_nothing(server, http):
    with begin(server, TRAIN, {**CSV, "Content-Length": 2 * MIB}, b"0" * MIB):
        wait_for(lambda: uploads(server))
    wait_for(lambda: not uploads(server))


def test_connections_that_never_finish_a_request_are_closed(server):
    with connect(server) as silent, connect(server) as halting, connect(server) as endless, connect(server) as garbled:
        halting.sendall(b"GET /health HTTP/1.1\r\nHost: local")
        garbled.sendall(b"GET /train?target=is late HTTP/1.1\r\n\r\n")
        assert "spaces" in problem(response_on(garbled), 400, "bad_request").detail
        endless.sendall(b"GET /health HTTP/1.1\r\nCookie: ")
        wait_for(lambda: select.select([endless], [], [], 0.05)[0] or endless.sendall(b"a" * 20_000))
        assert "headers are over" in problem(response_on(endless), 400, "bad_request").detail
        assert silent.recv(1) == halting.recv(1) == b""


def test_work_over_the_memory_budget_fails_alone(tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"weight_kg": random.random(400_000), "distance_km": 1.0, "carrier": "DHL"})
    with start_server(tmp_path, "--max-memory-bytes", "128MiB") as server, server.client() as http:
        model = train(http)
        refused = http.post(f"/models/{model}/predict?explain=3", files={"file": rows.to_parquet()})
        assert "ODDSMITH_MAX_MEMORY_BYTES" in problem(refused, 413, "too_large").detail
        answer(http.post(f"/models/{model}/evaluate", content=SHIPMENTS, headers=CSV))


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="this system cannot limit a running process")
def test_a_full_disk_is_a_clear_error_and_harms_nothing(tmp_path, name):
    """A limit on file size makes writes fail part of the way, as a full disk does."""
    with start_server(tmp_path) as server, server.client() as http:
        kept, spare = train(http, alias=name), train(http)
        expected = answer(predict(http, name))
        processes = [psutil.Process(server.process.pid), *server.descendants()]
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (10, resource.RLIM_INFINITY))
        assert "the store" in problem(post_training(http), 507, "disk_full").detail
        assert "uploads" in problem(post_training(http, content=SHIPMENTS * 4), 507, "disk_full").detail
        problem(http.put(f"/aliases/{name}", json={"model": spare}), 507, "disk_full")
        assert answer(predict(http, name)) == expected
        assert http.delete(f"/models/{spare}").status_code == 204
        assert [path.stem for path in tmp_path.glob("*/*") if path.is_file()] == [kept]

        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        train(http, alias=name)
        wait_for(lambda: not uploads(server))
