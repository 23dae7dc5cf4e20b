"""Predict under load: one core for the server, one for wrk."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness.environments import BENTOML, MLFLOW, MLSERVER, ONNX, Environment
from benchmarks.harness.load import Load, load
from benchmarks.harness.report import Results, duration, ratio
from benchmarks.harness.scoring import Rows, pipeline_file, train
from benchmarks.harness.servers import HOST, Server, free_port, oddsmith, serve
from benchmarks.harness.tables import flights, kept
from benchmarks.harness.timing import ACCURACY, Mode

SERVER_CORE, WRK_CORE = 0, 1
ROW_COUNTS = (1, 1000)
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

NOTE = """The flights model, 16 connections. Oddsmith has its defaults, with a key and metrics; the peers have neither,
and log no requests. ONNX Runtime works in single precision, and is held only to 1e-5. "Unchecked" is its service
without pydantic, so that it validates nothing. The aims, against the fastest peer, are 4× with a lower p99 for one
row, and 6× for 1,000 rows."""


@dataclass(frozen=True)
class Route:
    name: str
    path: str
    request: Callable[[list[dict[str, Any]]], Any] = lambda rows: {"rows": rows}
    probabilities: Callable[[Any], list[float]] = lambda reply: reply["probabilities"]
    accuracy: float = ACCURACY


@dataclass(frozen=True)
class Peer:
    start: Callable[[Path, Path], AbstractContextManager[Server]]
    """Given the pickled pipeline and an empty folder."""
    routes: tuple[Route, ...]


def prepare(mode: Mode) -> None:
    pipeline = pipeline_file(flights(mode))
    for environment in (MLSERVER, BENTOML):
        environment.program()
    _onnx_model(pipeline)
    _mlflow_model(pipeline)


def run(mode: Mode) -> Iterator[Results]:
    requests = [Rows(flights(mode), count) for count in ROW_COUNTS]
    with oddsmith(core=SERVER_CORE) as server:
        route = Route("Oddsmith", f"/models/{train(server, flights(mode))}/predict")
        ours = [_measure(server, route, rows, mode) for rows in requests]
    results = {route.name: ours}
    for peer in () if mode.ours else PEERS:
        with tempfile.TemporaryDirectory() as folder, peer.start(pipeline_file(flights(mode)), Path(folder)) as server:
            results |= {route.name: [_measure(server, route, rows, mode) for rows in requests] for route in peer.routes}

    headings = ["Server"]
    for count in ROW_COUNTS:
        headings += [f"Requests a second, of {count:,} {'row' if count == 1 else 'rows'}", "p99", "Oddsmith against it"]
    rows = [
        [name, *(cell for pair in zip(loads, ours, strict=True) for cell in _cells(*pair))]
        for name, loads in results.items()
    ]
    yield Results("Predict under load", headings, rows, NOTE)


def _cells(theirs: Load, ours: Load) -> list[str]:
    return [f"{theirs.rate:,.0f}", duration(theirs.p99), "" if theirs is ours else ratio(ours.rate, theirs.rate)]


def _measure(server: Server, route: Route, rows: Rows, mode: Mode) -> Load:
    body = json.dumps(route.request(rows.table.rows(rows.count))).encode()
    for _ in range(20):  # to warm it up
        answer = server.send("POST", route.path, body)
    rows.check(route.probabilities(json.loads(answer)), route.name, route.accuracy)
    return load(server, route.path, body, [answer], 1 if mode.quick else 3, core=WRK_CORE)


def _start(
    environment: Environment, command: list[object], port: int, ready: str, **variables: object
) -> AbstractContextManager[Server]:
    given = {name: str(value) for name, value in variables.items()}
    program = environment.program(str(command[0]))
    return serve([program, *command[1:]], port, ready, environment.variables() | ONE_THREAD | given, SERVER_CORE)


def _onnx_model(pipeline: Path) -> Path:
    return kept(
        f"{pipeline.stem}.onnx",
        lambda path: ONNX.call("benchmarks.peers.convert.to_onnx", pipeline=pipeline, path=path),
    )


def _mlflow_model(pipeline: Path) -> Path:
    def write(path: Path) -> None:
        shutil.rmtree(path, ignore_errors=True)
        MLFLOW.call("benchmarks.peers.convert.to_mlflow", pipeline=pipeline, path=path)

    return kept(f"{pipeline.stem}-mlflow", write)


def _uvicorn(app: str, port: int) -> list[object]:
    return ["uvicorn", app, "--host", HOST, "--port", port, "--no-access-log"]


def _onnx(pipeline: Path, folder: Path) -> AbstractContextManager[Server]:
    port = free_port()
    return _start(ONNX, _uvicorn("benchmarks.peers.onnx_app:app", port), port, "/health", MODEL=_onnx_model(pipeline))


def _mlserver(pipeline: Path, folder: Path) -> AbstractContextManager[Server]:
    port = free_port()
    ports = {"host": HOST, "http_port": port, "grpc_port": free_port(), "metrics_endpoint": None}
    settings = {**ports, "parallel_workers": 0, "debug": False, "gzip_enabled": False, "metrics_dir": str(folder)}
    model = {"name": "late", "implementation": "mlserver_sklearn.SKLearnModel", "parameters": {"uri": str(pipeline)}}
    (folder / "settings.json").write_text(json.dumps(settings | {"environments_dir": str(folder)}))
    (folder / "model-settings.json").write_text(json.dumps(model))
    return _start(MLSERVER, ["mlserver", "start", folder], port, "/v2/models/late/ready")


def _inference_protocol(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """MLServer's request: a tensor for each column. With an id, its reply is the same every time."""
    inputs = []
    for name, cell in rows[0].items():
        kind = (
            {"datatype": "BYTES", "parameters": {"content_type": "str"}}
            if isinstance(cell, str)
            else {"datatype": "FP64"}
        )
        inputs.append({"name": name, "shape": [len(rows)], "data": [row[name] for row in rows], **kind})
    return {"id": "0", "parameters": {"content_type": "pd"}, "inputs": inputs, "outputs": [{"name": "predict_proba"}]}


def _bentoml(pipeline: Path, folder: Path) -> AbstractContextManager[Server]:
    port = free_port()
    command = ["bentoml", "serve", "benchmarks.peers.bentoml_app:Late", "--host", HOST, "--port", port]
    return _start(BENTOML, command, port, "/readyz", MODEL=pipeline, BENTOML_HOME=folder)


def _mlflow(pipeline: Path, folder: Path) -> AbstractContextManager[Server]:
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", _mlflow_model(pipeline), "--env-manager", "local"]
    quiet = {"UVICORN_ACCESS_LOG": "false", "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/tracking.db"}
    return _start(MLFLOW, [*command, "--host", HOST, "--port", port, "--workers", 1], port, "/ping", **quiet)


SINGLE_PRECISION = 1e-5
ONNX_ROUTES = (
    Route("FastAPI and ONNX Runtime", "/predict", accuracy=SINGLE_PRECISION),
    Route("The same, unchecked", "/unchecked", accuracy=SINGLE_PRECISION),
)
MLSERVER_ROUTE = Route(
    "MLServer", "/v2/models/late/infer", _inference_protocol, lambda reply: reply["outputs"][0]["data"][1::2]
)
MLFLOW_ROUTE = Route(
    "MLflow",
    "/invocations",
    lambda rows: {"dataframe_split": {"columns": list(rows[0]), "data": [list(row.values()) for row in rows]}},
    lambda reply: [positive for _, positive in reply["predictions"]],
)
PEERS = (
    Peer(_onnx, ONNX_ROUTES),
    Peer(_mlserver, (MLSERVER_ROUTE,)),
    Peer(_bentoml, (Route("BentoML", "/predict"),)),
    Peer(_mlflow, (MLFLOW_ROUTE,)),
)
