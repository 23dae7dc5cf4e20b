"""The rates of the calls that apps really make, beside the plain one's."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.harness.load import load
from benchmarks.harness.report import Results, ratio
from benchmarks.harness.scoring import train
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.tables import flights
from benchmarks.harness.timing import Mode, require, require_close

ROWS = 4000
CALLS: dict[str, tuple[str, dict[str, Any]]] = {
    "plain": ("", {}),
    "explain=3": ("?explain=3", {}),
    "an unseen level": ("", {"carrier": "a new one"}),
    "keep": ("?keep=id", {}),
}
"""Each one's query, and what changes in its rows."""
WAYS = {
    "One row": (1, "unrecorded", False),
    "Chunked": (1, "unrecorded", True),
    "Recorded": (1, "recorded", False),
    "1,000 rows": (1000, "unrecorded", False),
}
"""The rows in a request, its alias and whether it is chunked."""

NOTE = """Requests a second on the flights model, and their share of the plain rate in that column. There are 16
connections, one core for each side, and different rows in turn."""


def run(mode: Mode) -> Iterator[Results]:
    table = flights(mode)
    rows = [row | {"id": f"flight {number}"} for number, row in enumerate(table.rows(ROWS))]
    with oddsmith(core=0) as server:
        model = train(server, table)
        server.send("PUT", "/aliases/unrecorded", json.dumps({"model": model}).encode())
        server.send("PUT", "/aliases/recorded", json.dumps({"model": model, "row_id": "id"}).encode())
        scored = server.post("/models/recorded/predict", json.dumps({"rows": rows}).encode())
        require_close(scored["probabilities"], table.optimum()[:ROWS], "The probabilities")
        server.settle()
        rates = {call: [_rate(server, rows, call, way, mode) for way in WAYS] for call in CALLS}
    lines = [
        [call, *(f"{rate:,.0f} ({ratio(rate, plain)})" for rate, plain in zip(own, rates["plain"], strict=True))]
        for call, own in rates.items()
    ]
    yield Results("Beside the plain call", ["Call", *WAYS], lines, NOTE)


def _rate(server: Server, rows: list[dict[str, Any]], call: str, way: str, mode: Mode) -> float:
    (query, change), (size, alias, chunked) = CALLS[call], WAYS[way]
    path = f"/models/{alias}/predict{query}"
    starts = range(0, len(rows), size)[:300]
    bodies = [json.dumps({"rows": [row | change for row in rows[at : at + size]]}).encode() for at in starts]
    answers = [server.send("POST", path, body) for body in bodies]
    require(not any(b"not_recorded" in each for each in answers), "A prediction was not recorded")
    return load(server, path, bodies, answers, 1 if mode.quick else 2, core=1, chunked=chunked).rate
