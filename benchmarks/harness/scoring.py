"""One model, as we serve it and as the peers do."""

import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.environments import FITTING
from benchmarks.harness.servers import Server
from benchmarks.harness.tables import Table, kept, synthetic
from benchmarks.harness.timing import ACCURACY, require_close

SMALL = synthetic(2_000, 3, (4,))


def train(server: Server, table: Table, **options: object) -> str:
    """The id of the table's maximum-likelihood model."""
    reply = server.send("POST", "/train", table.upload, **table.options, folds=0, **options)
    table.check_model(reply)
    server.settle()
    return str(json.loads(reply)["id"])


def warm_up(server: Server) -> None:
    """A first training, which may start processes and load libraries."""
    train(server, SMALL)


def pipeline_file(table: Table) -> Path:
    def write(path: Path) -> None:
        FITTING.call("benchmarks.peers.scripts.write_pipeline", **table.for_peers(), path=path)

    return kept(f"{table.name}-pipeline.pickle", write)


@dataclass(frozen=True)
class Rows:
    """The first rows of a table, as a predict request."""

    table: Table
    count: int

    @property
    def body(self) -> bytes:
        return json.dumps({"rows": self.table.rows(self.count)}).encode()

    def check(self, probabilities: list[float], whose: str, within: float = ACCURACY) -> None:
        require_close(probabilities, self.table.optimum()[: self.count], f"{whose}'s probabilities", within)

    def answer(self, server: Server, path: str) -> bytes:
        """Our reply, checked."""
        reply = server.send("POST", path, self.body)
        self.check(json.loads(reply)["probabilities"], "Oddsmith")
        return reply
