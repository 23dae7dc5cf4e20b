"""Load from wrk, with every reply checked."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.servers import JSON, Server, pinned
from benchmarks.harness.timing import require


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    p50: float
    p99: float

    @property
    def rate(self) -> float:
        return self.requests / self.seconds


def load(
    server: Server,
    path: str,
    body: bytes,
    answers: Sequence[bytes],
    seconds: int,
    connections: int = 16,
    core: int | None = None,
) -> Load:
    """Posts the JSON body again and again. Each reply must be a 200 and, to the byte, one of `answers`."""
    if not shutil.which("wrk"):
        raise SystemExit("This benchmark needs wrk, which Debian and Homebrew have under that name.")
    headers = [f"--header={name}: {value}" for name, value in {**server.headers, "Content-Type": JSON}.items()]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(position)) for position in range(1 + len(answers))]
        for file, content in zip(files, [body, *answers], strict=True):
            file.write_bytes(content)
        options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s", "--timeout=30s", *headers]
        script = Path(__file__).with_name("load.lua")
        command = [*pinned(core), "wrk", *options, f"--script={script}", server.url + path, "--", *files]
        found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    failed = found.pop("failed")
    require(
        found["requests"] and not failed, f"{failed} of {found['requests']} requests to {path} failed or were wrong"
    )
    return Load(**found)
