"""Training and evaluating on real scheduler and worker processes."""

import importlib
import json
import os
import socket
import subprocess
import sys
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oddsmith.errors import InvalidValue, ProcessDied, Unavailable
from oddsmith.tables import Table
from tests.cluster.parts import ONE_GROUP, assert_same_fit, source_in, train_on, train_whole, write
from tests.support.servers import start_server, wait_for
from tests.support.synthetic import dated_orders

pytest.importorskip("distributed")
from oddsmith.cluster.dask_parts import KEPT_SHARE, DaskParts, on_cluster
from tests.cluster.processes import start_cluster

WEIGHTED = {"sample_weight": "copies"}


def train_there(cluster, folder, *progress, **options):
    source = source_in(folder)
    with on_cluster(cluster.address, source.parts(ONE_GROUP)) as parts:
        return train_on(parts, source.head(), *progress, **options).model.model_dump()


@pytest.fixture(scope="module")
def service(started_cluster, sources, tmp_path_factory):
    env = {"ODDSMITH_SOURCES": str(sources), "ODDSMITH_DASK_SCHEDULER": started_cluster.address}
    env["ODDSMITH_DASK_PART_BYTES"] = str(ONE_GROUP)
    with start_server(tmp_path_factory.mktemp("store"), env=env) as server, server.client() as http:
        yield http


@pytest.mark.parametrize(
    "options",
    [
        {"terms": "flexible", "folds": 0},
        {"method": "mle", **WEIGHTED},
        {"method": "firth", "folds": 0, **WEIGHTED},
        {"l2": 3.0, "folds": 0, **WEIGHTED},
        {"method": "penalized", "folds": 0},
        {"method": "penalized", "folds": 2, "base_rate": 0.02, **WEIGHTED},
    ],
    ids=["flexible", "mle", "firth", "ridge", "tuned ridge", "base rate"],
)
def test_the_coefficients_are_those_of_one_machine(cluster, sources, options):
    expected = train_whole(dated_orders(), **options).model.model_dump()
    assert {each["kind"] for each in expected["features"] if each["missing"]} == {"numeric", "categorical", "date"}
    assert_same_fit(train_there(cluster, sources / "orders", **options), expected)


def test_a_worker_killed_in_the_middle_of_the_fit_changes_no_bit(cluster, tmp_path, monkeypatch):
    write(dated_orders(), tmp_path, files=9)  # enough parts for a tree of two levels
    undisturbed = train_there(cluster, tmp_path, folds=0, **WEIGHTED)
    passes, held = [], []
    submit = DaskParts._submit

    def submit_and_kill(self, graph, *arguments, **options):
        """The tasks of the third gradient are already bound for the worker that dies."""
        if "block_point" in repr(list(graph)):
            passes.append(graph)
            if len(passes) == 3:
                held.extend(map(len, cluster.client.has_what().values()))
                cluster.kill_worker()
        return submit(self, graph, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(DaskParts, "_submit", submit_and_kill)
        model = train_there(cluster, tmp_path, folds=0, **WEIGHTED)
    assert len(passes) > 3
    assert min(held) >= 9, "each worker had a share of the parts"
    assert model["coefficients"] == undisturbed["coefficients"]
    assert_same_fit(model, train_whole(dated_orders(), folds=0, **WEIGHTED).model.model_dump())


def fatal(_):
    os._exit(1)


def test_a_part_that_kills_every_worker_is_given_up(monkeypatch):
    """Workers come back, as under a nanny, and the part is made again before each pass."""
    holders, passes = DaskParts._holders, []

    def once_held(self):
        passes.append(cluster.fill(2))
        return wait_for(lambda: all(found := holders(self)) and found)

    with start_cluster(2) as cluster, on_cluster(cluster.address, [Table([], 0)]) as parts:
        kept = parts.map(repr).keep()
        monkeypatch.setattr(DaskParts, "_holders", once_held)
        with pytest.raises(ProcessDied, match="died on one part"):
            kept.total(fatal)
    assert len(passes) == 3


def spill(dask_worker):
    while dask_worker.data.fast:
        dask_worker.data.evict()
    return dask_worker.data.spilled_total.disk


def shelved(dask_worker):
    return sum(file.stat().st_size for file in Path(dask_worker.local_directory).glob("oddsmith-*"))


@pytest.mark.parametrize(("on_disk", "kept_share"), [(spill, KEPT_SHARE), (shelved, 0)])
def test_parts_on_disk_give_the_same_bits_and_are_removed(cluster, tmp_path, on_disk, kept_share):
    write(dated_orders(60_001), tmp_path, files=2, groups=1)
    expected = train_there(cluster, tmp_path, folds=2)
    sizes = []

    def measure(_=None):
        sizes.append(sum(cluster.client.run(on_disk).values()))
        return sizes[-1]

    def set_share(share):
        importlib.import_module("oddsmith.cluster.dask_parts").KEPT_SHARE = share

    cluster.client.run(set_share, kept_share)
    try:
        model = train_there(cluster, tmp_path, measure, folds=2)
    finally:
        cluster.client.run(set_share, KEPT_SHARE)
    assert max(sizes) > 2 * 59_000 * 8 * 3, "both forms of three numbers"
    assert (model["coefficients"], model["validation"]) == (expected["coefficients"], expected["validation"])
    wait_for(lambda: not measure(), 10)


def test_a_refusal_names_the_first_bad_row_of_the_whole_table(cluster, tmp_path):
    table = dated_orders()
    weights = table["weight_kg"].to_pylist()
    weights[3210] = weights[5900] = float("inf")
    table = table.set_column(3, "weight_kg", pa.array(weights))
    with pytest.raises(InvalidValue) as here:
        train_whole(table)
    with pytest.raises(InvalidValue, match="row 3210: ") as there:
        train_there(cluster, write(table, tmp_path))
    assert there.value.errors == here.value.errors[:1]


def test_a_file_that_changes_during_training_is_not_read(cluster, tmp_path):
    write(dated_orders(), tmp_path)
    change = partial(pq.write_table, dated_orders(2000, seed=1), tmp_path / "001.parquet")
    with pytest.raises(Unavailable, match=r"'001.parquet' changed"):
        train_there(cluster, tmp_path, progress=lambda _: change())


def test_training_and_evaluating_through_http(cluster, service, sources):
    query = {"target": "late", "folds": 2, **WEIGHTED}
    there = service.post("/train", json=query | {"source": "orders/*.parquet"})
    assert there.status_code == 201, there.text
    pq.write_table(dated_orders(), body := pa.BufferOutputStream())
    file = {"file": body.getvalue().to_pybytes()}
    here = service.post("/train", params=query, files=file).json()
    assert_same_fit(there.json(), here)
    assert "approximate" in json.dumps(there.json()["notices"])
    assert "approximate" not in json.dumps(here["notices"])

    path = f"/models/{here['id']}/evaluate"
    found = service.post(path, params={"by": "carrier", "source": str(sources / "orders")}).json()
    expected = service.post(path, params={"by": "carrier"}, files=file).json()
    for one, other in zip([found, *found["segments"]], [expected, *expected["segments"]], strict=True):
        assert one["confusion_matrix"] == other["confusion_matrix"]
        assert one["metrics"] == pytest.approx(other["metrics"], abs=2e-3)
    assert [each for each in found["notices"] if each["code"] != "approximate"] == expected["notices"]
    wait_for(lambda: not cluster.task_count())


def test_cancelling_a_job_frees_the_cluster(cluster, service):
    query = {"target": "late", "source": "orders", "folds": 100}
    job = service.post("/train", params=query, headers={"Prefer": "respond-async"}).headers["location"]
    wait_for(lambda: service.get(job).json()["progress"] >= 0.25)
    assert cluster.task_count()
    assert service.delete(job).json()["status"] == "cancelled"
    wait_for(lambda: not cluster.task_count(), 10)
    wait_for(lambda: not any(cluster.client.has_what().values()), 10)


def test_an_unreachable_scheduler_is_a_503(sources, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"ODDSMITH_SOURCES": str(sources), "ODDSMITH_DASK_SCHEDULER": "tcp://{}:{}".format(*closed.getsockname())}
        with start_server(tmp_path, env=env) as server, server.client() as http:
            reply = http.post("/train", params={"target": "late", "source": "orders"}, timeout=30)
    assert (reply.status_code, reply.json()["code"]) == (503, "unavailable")
    assert "cannot be reached" in reply.json()["detail"]


def test_a_cluster_without_workers_or_with_a_dying_scheduler_is_unavailable(sources):
    with start_cluster(workers=0) as cluster:
        with pytest.raises(Unavailable, match="has no workers"):
            train_there(cluster, sources / "orders")
        cluster.fill(1)
        cluster.client.close()
        with pytest.raises(Unavailable, match="was lost"):
            train_there(cluster, sources / "orders", progress=lambda _: cluster.scheduler.kill())


def test_an_s3_source_on_the_cluster_and_without_it(s3, sources, tmp_path):
    from obstore.store import S3Store

    location = s3.new_location()
    names = {"AWS_ENDPOINT_URL": "endpoint", "AWS_REGION": "region"}
    config = {names.get(name, name.lower()): value for name, value in s3.env.items()}
    bucket = S3Store.from_url(location, config=config, client_options={"allow_http": True})
    for file in (sources / "orders").iterdir():
        bucket.put(f"open/orders/{file.name}", file.read_bytes())
        bucket.put(f"open-not/{file.name}", file.read_bytes())
    bucket.put("open/orders/_SUCCESS", b"")
    expected = train_whole(dated_orders(), folds=0).model.model_dump()

    def train(http, source):
        return http.post("/train", params={"target": "late", "folds": 0, "source": source})

    env = s3.env | {"ODDSMITH_SOURCES": f"{location}/open"}
    with start_server(tmp_path, env=env) as server, server.client() as http:
        for source in (f"{location}/open/orders/", "*/00?.parquet"):
            assert_same_fit(train(http, source).json(), expected)
        assert train(http, "orders/000.parquet").json()["row_count"] < 2000
        for source in ("-not", "/../open-not", "/%2e%2e/open-not", "/..%2Fopen-not/000.parquet", "*"):
            assert "not in a location" in train(http, f"{location}/open{source}").json()["detail"]
        for source in ("absent", "orde", "a\x01b", "a b#c?"):
            assert "no Parquet file" in train(http, source).json()["detail"]

    with start_cluster(workers=1, env=s3.env) as cluster:
        env |= {"ODDSMITH_DASK_SCHEDULER": cluster.address, "ODDSMITH_DASK_PART_BYTES": "150KB"}
        with start_server(tmp_path, env=env) as server, server.client() as http:
            model = train(http, "orders").json()
    assert_same_fit(model, expected)
    assert "approximate" in json.dumps(model["notices"])


def test_the_service_imports_dask_only_to_use_it():
    check = "import sys, oddsmith.api.app, oddsmith.api.pool.tasks; sys.exit('dask' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
