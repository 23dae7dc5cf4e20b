"""The flights model behind FastAPI and ONNX Runtime, written by hand for speed."""

import os
from collections.abc import Callable, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import onnxruntime
import orjson
from fastapi import FastAPI, Request, Response
from pydantic import BaseModel

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(os.environ["MODEL"], options, providers=["CPUExecutionProvider"])
TYPES = {each.name: object if each.type == "tensor(string)" else np.float32 for each in session.get_inputs()}

app = FastAPI(telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False})


class Flight(BaseModel):
    carrier: str
    origin: str
    destination: str
    month: str
    weekday: str
    departure_minute: float
    distance: float
    air_time: float


class Flights(BaseModel):
    rows: list[Flight]


def score(rows: Sequence[Any], getter: Callable[[str], Callable[[Any], Any]]) -> Response:
    inputs = {name: np.array(list(map(getter(name), rows)), kind)[:, None] for name, kind in TYPES.items()}
    probabilities = session.run(["probabilities"], inputs)[0][:, 1]
    reply = {"probabilities": probabilities.tolist(), "labels": (probabilities >= 0.5).astype(int).tolist()}
    return Response(orjson.dumps(reply), media_type="application/json")


@app.post("/predict")
async def predict(flights: Flights) -> Response:
    return score(flights.rows, attrgetter)


@app.post("/unchecked")
async def unchecked(request: Request) -> Response:
    return score(orjson.loads(await request.body())["rows"], itemgetter)


@app.get("/health")
async def health() -> None:
    return None
