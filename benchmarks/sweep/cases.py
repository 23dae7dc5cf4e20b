"""The calls that take a table: what each is compared with, and what its reply must hold."""

import json
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.harness.scoring import train
from benchmarks.harness.servers import Server
from benchmarks.harness.tables import TARGET, Table, kept
from benchmarks.harness.timing import require, require_close
from benchmarks.sweep.files import CSV, FORMS, MULTIPART, Form, with_extras, written
from oddsmith import Client

NEAR = 0.05
"""Other methods and terms give other numbers. Their check is only that the training AUC is this near the optimum's."""


@dataclass(frozen=True)
class Beside:
    name: str
    job: str
    """A function of `benchmarks.peers.sweep`."""
    file: Path
    options: tuple[tuple[str, object], ...] = ()


@dataclass(frozen=True)
class Case:
    name: str
    call: Callable[[], Any]
    check: Callable[[Any], object]
    beside: Beside


def table_cases(server: Server, table: Table) -> list[Case]:
    model = train(server, table)
    return [*_training(server, table), *_scoring(server, table, model), *_client(server, table, model)]


def _reading(table: Table, form: Form = CSV) -> Beside:
    return Beside("pandas reading it", "reading", written(table, CSV if form is MULTIPART else form), form.reading)


def _auc(table: Table) -> float:
    return float(roc_auc_score(table.frame()[TARGET], table.optimum()))


def _training(server: Server, table: Table) -> Iterator[Case]:
    post = partial(server.send, "POST", "/train", **table.options)
    for form in FORMS:
        call = partial(post, written(table, form), dict(form.headers), folds=0)
        yield Case(f"train, {form.name}", call, table.check_model, _reading(table, form))

    plain, extras, auc = written(table, CSV), with_extras(table), _auc(table)
    columns = [name for name in table.frame() if name != TARGET]
    yield Case(
        "train as a job", partial(_as_job, server, partial(post, plain, folds=0)), table.check_model, _reading(table)
    )

    def check(reply: bytes) -> None:
        require_close(json.loads(reply)["training"]["metrics"]["roc_auc"], auc, "The training AUC", NEAR)

    reading_extras = Beside("pandas reading it", "reading", extras)
    dates = {"features": [*columns, "ordered_at", "promised_on"], "days_between": "ordered_at:promised_on"}
    variations: dict[str, tuple[Beside, dict[str, object]]] = {
        "five folds": (Beside("scikit-learn's cross_validate", "cross_validated", plain), {"folds": 5}),
        "20 holdouts": (_reading(table), {"folds": 5, "holdout": 0.25, "repeats": 20}),
        "threshold by cost": (_reading(table), {"folds": 5, "fp_cost": 1, "fn_cost": 5}),
        "group": (reading_extras, {"folds": 5, "features": columns, "group": "customer"}),
        "order_by": (reading_extras, {"folds": 5, "features": columns, "order_by": "ordered_at"}),
        "weights": (reading_extras, {"features": columns, "sample_weight": "weight"}),
        "dates and days_between": (Beside("pandas reading it and its dates", "reading_dates", extras), dates),
        "Firth": (Beside("firthmodels, without profile intervals", "firth", plain), {"method": "firth"}),
        "tuned ridge": (Beside("LogisticRegressionCV", "tuned_ridge", plain), {"method": "penalized"}),
        "lasso": (Beside("glum", "lasso", plain), {"method": "penalized", "l1": 2}),
        "flexible terms": (Beside("HistGradientBoosting", "boosting", plain), {"terms": "flexible"}),
    }
    for name, (beside, options) in variations.items():
        yield Case(f"train, {name}", partial(post, beside.file, **{"folds": 0, **options}), check, beside)

    def check_at_least(reply: bytes) -> None:
        found = json.loads(reply)["training"]["metrics"]["roc_auc"]
        require(found > auc - NEAR, f"With more to learn from, the training AUC fell to {found}")

    ids = {"features": [*columns, "customer", "shop"], "categorical": [*table.categories, "customer", "shop"]}
    dated = {"folds": 5, "features": [*columns, "ordered_at"]}
    signs = [f"{name}:{way}" for name, way in _opposite_signs(table).items()]
    business = Beside("pandas reading it", "reading", _with_business_columns(table))
    for name, options, verify in (
        ("target_when", {"target": "overdue", "target_when": "delivered_at>promised_on", "features": columns}, check),
        (
            "values as classes",
            {"target": "status", "positive": ["late", "lost"], "negative": "*", "features": columns},
            check,
        ),
        ("base_rate", {"features": columns, "base_rate": 0.02}, check),
        ("text", {"features": [*columns, "note"], "text": "note"}, check_at_least),
        ("many ids, five folds", {"folds": 5, **ids}, check_at_least),
        ("monotone against the rows", {"features": columns, "monotone": signs}, _check_held),
        ("five folds and the test forward", dated, check),
        ("eight periods", {**dated, "order_by": "ordered_at", "periods": 8}, check),
    ):
        yield Case(f"train, {name}", partial(post, business.file, **{"folds": 0, **options}), verify, business)


def _opposite_signs(table: Table) -> dict[str, str]:
    frame = table.frame()
    return {name: "down" if frame[name].corr(frame[TARGET]) > 0 else "up" for name in frame.select_dtypes(float)}


def _check_held(reply: bytes) -> None:
    require(any(each["code"] == "monotone" for each in json.loads(reply)["notices"]), "No slope was held")


def _with_business_columns(table: Table) -> Path:
    """The extras, with the outcome again as a delivery time and as a status, a shop, and a note of twelve words."""

    def write(path: Path) -> None:
        frame, random = pd.read_csv(with_extras(table)), np.random.default_rng(1)
        rows, late = len(frame), frame[TARGET].to_numpy(bool)
        hours = np.where(late, random.integers(24, 200, rows), random.integers(-20, 23, rows))
        words = np.array([f"word{number}" for number in range(5000)])[
            (random.random((rows, 12)) ** 4 * 5000).astype(int)
        ]
        frame.assign(
            delivered_at=pd.to_datetime(frame["promised_on"]) + pd.to_timedelta(hours, "h"),
            status=np.array(["early", "on time", "late", "lost"])[2 * late + random.integers(0, 2, rows)],
            shop=[f"shop {number}" for number in random.integers(0, max(rows // 100, 25), rows)],
            note=list(map(" ".join, words)),
        ).to_csv(path, index=False)

    return kept(f"{table.name}.business.csv", write)


def _as_job(server: Server, post: Callable[..., bytes]) -> bytes:
    job = json.loads(post({"Prefer": "respond-async"}))
    while job["status"] in ("queued", "running"):
        time.sleep(0.005)
        job = json.loads(server.send("GET", f"/jobs/{job['id']}"))
    require(job["status"] == "succeeded", f"The job ended as {job}")
    return server.send("GET", f"/models/{job['model']}")


def _scoring(server: Server, table: Table, model: str) -> Iterator[Case]:
    optimum, auc = table.optimum(), _auc(table)

    def predicted(reply: bytes, field: str = "labels") -> None:
        found = json.loads(reply)
        require_close(found["probabilities"], optimum, "The probabilities")
        require(found[field] is not None, f"The reply lacks {field}")

    def predicted_csv(reply: bytes) -> None:
        require_close(pd.read_csv(BytesIO(reply))["probability"], optimum, "The probabilities")

    def evaluated(reply: bytes, field: str = "thresholds") -> None:
        found = json.loads(reply)
        require_close(found["metrics"]["roc_auc"], auc, "The AUC")
        require(found[field], f"The reply lacks {field}")

    def undrifted(reply: bytes) -> None:
        require_close(json.loads(reply)["score"]["psi"], 0, "The training rows' own drift", 0.01)

    def counted(reply: bytes) -> None:
        require(json.loads(reply)["row_count"] == len(optimum), "Not every row was read")

    predict, evaluate, drift = (
        partial(server.send, "POST", f"/models/{model}/{job}") for job in ("predict", "evaluate", "drift")
    )
    for form in FORMS:
        # A model trained on plain numbers is not asked to read other conventions unaided.
        options = {"decimal": ","} if ("decimal", ",") in form.reading else {}
        call = partial(predict, written(table, form), dict(form.headers), **options)
        yield Case(f"predict, {form.name}", call, predicted, _reading(table, form))

    plain = written(table, CSV)
    for name, call, check in (
        ("predict, CSV reply", partial(predict, plain, {"Accept": "text/csv"}), predicted_csv),
        ("predict, keep", partial(predict, plain, keep=["c12", "x0"]), partial(predicted, field="kept")),
        ("predict, explain=3", partial(predict, plain, explain=3), partial(predicted, field="reasons")),
        (
            "predict, intervals",
            partial(predict, plain, intervals=True),
            partial(predicted, field="probability_intervals"),
        ),
        ("predict, on_error=skip", partial(predict, plain, on_error="skip"), predicted),
        ("evaluate", partial(evaluate, plain), evaluated),
        ("evaluate, by", partial(evaluate, plain, by="c12"), partial(evaluated, field="segments")),
        ("evaluate, by cost", partial(evaluate, plain, fp_cost=1, fn_cost=5), partial(evaluated, field="cost")),
        ("drift", partial(drift, plain), undrifted),
        ("columns", partial(server.send, "POST", "/columns", plain), counted),
    ):
        yield Case(name, call, check, _reading(table))


def _client(server: Server, table: Table, model: str) -> Iterator[Case]:
    client = Client(server.url, headers=server.headers, progress=False)
    frame, optimum = table.frame(), table.optimum()

    def check(scored: pd.DataFrame) -> None:
        require_close(scored["probability"], optimum, "The client's probabilities")

    yield Case(
        "client, train on a DataFrame",
        partial(client.train, frame, **table.options, folds=0),
        lambda trained: table.check_model(trained.model_dump_json().encode()),
        _reading(table),
    )
    for name, data in (("a DataFrame", frame), ("dicts", frame.to_dict("records")), ("a path", written(table, CSV))):
        yield Case(
            f"client, predict on {name}",
            lambda data=data: client.predict(model, data).to_frame(),
            check,
            _reading(table),
        )
