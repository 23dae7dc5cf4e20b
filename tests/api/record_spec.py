"""Records real requests and replies as the spec's examples, and then writes openapi.json. Run by scripts/openapi."""

import json
import re
import tempfile
from itertools import count

from oddsmith.api.app import create_routes
from oddsmith.api.http.problems import interrupted, problem_from
from oddsmith.api.spec import EXAMPLES
from oddsmith.errors import Busy, DiskFull, UploadStalled
from tests.support.calls import ASYNC, job_when
from tests.support.reference import ROOT
from tests.support.servers import start_server

SPEC = ROOT / "openapi.json"
JSON = "application/json"
WEIGHTS = [2.5, 4, 5.5, 7, 9, 11.5, 13, 16, 18.5, 24]
LATE = ["no", "no", "no", "yes", "no", "no", "yes", "yes", "no", "yes"]
HISTORY = [
    {"carrier": ["DHL", "UPS"][row % 2], "weight_kg": weight, "late": late == "yes"}
    for row, (weight, late) in enumerate(zip(WEIGHTS, LATE, strict=True))
]
ORDER = {
    "ordered_at": "2026-07-03 16:30",
    "promised_on": "2026-07-07",
    "service": "standard",
    "region": "West",
    "distance_km": 640,
    "items": 2,
}
"""The other columns of the README's model, so that every example works against it."""
NEW = [
    {"order_id": "SO-1", "carrier": "DHL", "weight_kg": 12.5, **ORDER},
    {"order_id": "SO-2", "carrier": "UPS", "weight_kg": 3, **ORDER},
]
KNOWN = [row | ORDER for row in HISTORY[2:6]]
ALIAS = "late-shipments"
MODEL = f"/models/{ALIAS}"


def table_examples(rows, **options):
    lines = [
        list(rows[0]),
        *([cell if isinstance(cell, str) else json.dumps(cell) for cell in row.values()] for row in rows),
    ]
    csv, tsv = ("".join(separator.join(line) + "\n" for line in lines) for separator in ",\t")
    return {
        JSON: {"rows": rows, **options},
        "multipart/form-data": {"file": csv, **options},
        "text/csv": csv,
        "text/tab-separated-values": tsv,
    }


def record_operations(http):
    operations = {}

    def keep(operation, response, lines=None):
        media_type = response.raise_for_status().headers["content-type"].partition(";")[0]
        example = response.json() if media_type == JSON else "".join(response.text.splitlines(keepends=True)[:lines])
        operations.setdefault(operation, {}).setdefault(str(response.status_code), {})[media_type] = example
        return example

    def send(operation, method, path, examples):
        operations[operation] = {"request": examples}
        return keep(operation, http.request(method, path, json=examples[JSON]))

    http.post("/train", json={"rows": HISTORY, "target": "late", "alias": ALIAS}).raise_for_status()
    training = table_examples(HISTORY, target="late", alias="simpler")
    send("train", "POST", "/train", training)
    send("listColumns", "POST", "/columns", table_examples(HISTORY[:4]))
    send("putAlias", "PUT", f"/aliases/{ALIAS}", {JSON: {"model": ALIAS, "threshold": 0.3, "row_id": "order_id"}})
    first = {"rows": NEW, "at": "2026-07-06T09:30:00Z"}  # a case counts from its first prediction, so on a fixed day
    as_csv = http.post(f"{MODEL}/predict", json=first, headers={"Accept": "text/csv"})
    send("predict", "POST", f"{MODEL}/predict", table_examples(NEW, threshold=0.3))
    keep("predict", as_csv)
    send("evaluate", "POST", f"{MODEL}/evaluate", table_examples(KNOWN))
    send("drift", "POST", f"{MODEL}/drift", table_examples(NEW))
    send("compare", "POST", "/compare", table_examples(KNOWN, models=[ALIAS, "simpler"]))
    keep("listModels", http.get("/models"))
    keep("getModel", http.get(MODEL))
    keep("getReport", http.get(f"{MODEL}/report"), lines=3)
    keep("exportModel", http.get(f"{MODEL}/export?format=sql"))
    export = keep("exportModel", http.get(f"{MODEL}/export"))
    send("importModel", "POST", "/models", {JSON: export, "multipart/form-data": {"file": "(the export)"}})
    keep("listAliases", http.get("/aliases"))
    keep("getAlias", http.get(f"/aliases/{ALIAS}"))
    keep("getAliasHistory", http.get(f"/aliases/{ALIAS}/history"))
    outcomes = [{"order_id": "SO-1", "late": True}, {"order_id": "SO-2", "late": False}]
    send("sendOutcomes", "POST", f"/aliases/{ALIAS}/outcomes", table_examples(outcomes))
    for media_type in (JSON, "text/csv"):
        keep(
            "listPredictions",
            http.get(f"/aliases/{ALIAS}/predictions?row_id=SO-1&to=2026-07-06", headers={"Accept": media_type}),
        )
    keep("getPerformance", http.get(f"/aliases/{ALIAS}/performance"))
    keep("erasePredictions", http.delete(f"/aliases/{ALIAS}/predictions?row_id=SO-1"))
    job = keep("train", http.post("/train", json=training[JSON], headers=ASYNC))
    job_when(http, job["id"], "succeeded")
    keep("getJob", http.get(f"/jobs/{job['id']}"))
    operations["cancelJob"] = {"200": {JSON: job | {"status": "cancelled"}}}
    keep("getHealth", http.get("/health"))
    keep("getMetrics", http.get("/metrics"), lines=3)
    return operations


def record_errors(http):
    responses = [
        http.post("/train", json={}, headers={"Content-Encoding": "gzip"}),
        http.get("/models", headers={"Authorization": ""}),
        http.get("/models", headers={"Authorization": "Bearer scorer"}),
        http.get("/models/late-shipment"),
        http.put(f"/aliases/{ALIAS}", json={"model": ALIAS, "expected": "01JGZ8X3V7Q2M5T9R4K6W1B0CD"}),
        http.post("/train", content=b" " * (2 << 20), headers={"Content-Type": JSON}),
        http.post("/train", data={"target": "late"}),
        http.post(f"{MODEL}/predict", json={"rows": [{"carrier": "DHL", "weight_kg": "heavy"}]}),
    ]
    staged = [
        UploadStalled("The body stopped arriving: less than 16 KiB came in 30 seconds. Send it again."),
        Busy("The training queue is full. Try again in a moment."),
        interrupted(),
        DiskFull("The disk that holds the store is full. No stored model was harmed: free some space and try again."),
    ]
    problems = [response.json() for response in responses]
    problems += [problem_from(error, "example").model_dump(mode="json") for error in staged]
    return {str(problem["status"]): problem for problem in problems}


def steady(text):
    """Fixes ids and times, so that recording again changes only what has really changed."""
    numbers, ids = count(1), {}
    for found in re.findall(r"\b[0-9A-Z]{26}\b", text):
        ids[found] = ids.get(found) or f"01JGZ8X3V7Q2M5T9R4K6W1B0C{next(numbers)}"
        text = text.replace(found, ids[found])
    return re.sub(r"\d{4}-\d\d-\d\d[T ][\d:.]+Z", "2027-01-02T10:00:00Z", text)


def main():
    env = {"ODDSMITH_API_KEYS": "full", "ODDSMITH_PREDICT_KEYS": "scorer", "ODDSMITH_MAX_JSON_BYTES": "1MiB"}
    headers = {"Authorization": "Bearer full", "Host": "localhost:8000", "X-Request-ID": "example"}
    with tempfile.TemporaryDirectory() as store, start_server(store, env=env) as server:
        http = server.client(headers=headers)
        examples = {"operations": record_operations(http), "errors": record_errors(http)}
    EXAMPLES.write_text(steady(json.dumps(examples, indent=1)) + "\n")
    SPEC.write_text(json.dumps(create_routes().openapi(), indent=2) + "\n")


if __name__ == "__main__":
    main()
