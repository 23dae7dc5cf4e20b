"""Load from wrk, with every reply checked."""

import json
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness.servers import HOST, JSON, Server, pinned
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
    body: bytes | Sequence[bytes],
    answers: Sequence[bytes],
    seconds: int,
    connections: int = 16,
    core: int | None = None,
    chunked: bool = False,
) -> Load:
    """Posts the JSON body, or each in turn, over and over. Each reply must be a 200, and exactly one of `answers`."""
    if not shutil.which("wrk"):
        raise SystemExit("This benchmark needs wrk, which Debian and Homebrew have under that name.")
    requests = [_request(server, path, each, chunked) for each in ([body] if isinstance(body, bytes) else body)]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(position)) for position in range(len(requests) + len(answers))]
        for file, content in zip(files, [*requests, *answers], strict=True):
            file.write_bytes(content)
        options = ["--threads=1", f"--connections={connections}", f"--duration={seconds}s", "--timeout=30s"]
        script = Path(__file__).with_name("load.lua")
        command = [*pinned(core), "wrk", *options, f"--script={script}", server.url, "--", str(len(requests)), *files]
        found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
    failed = found.pop("failed")
    require(
        found["requests"] and not failed, f"{failed} of {found['requests']} requests to {path} failed or were wrong"
    )
    return Load(**found)


def _request(server: Server, path: str, body: bytes, chunked: bool) -> bytes:
    framing = {"Transfer-Encoding": "chunked"} if chunked else {"Content-Length": len(body)}
    headers = {"Host": f"{HOST}:{server.port}", **server.headers, "Content-Type": JSON, **framing}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    content = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body) if chunked else body
    return f"POST {path} HTTP/1.1\r\n{head}\r\n".encode() + content
