"""Servers on loopback, for as long as a `with` block."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psutil

from benchmarks.harness.timing import WrongAnswer, require

HOST = "127.0.0.1"
START_SECONDS = 120
JSON = "application/json"
MEDIA_TYPES = {
    ".csv": "text/csv",
    ".tsv": "text/tab-separated-values",
    ".json": JSON,
    ".jsonl": "application/x-ndjson",
    ".parquet": "application/vnd.apache.parquet",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process
    headers: Mapping[str, str] = field(default_factory=dict)
    start_seconds: float = 0
    """Until it first answered."""

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    def send(
        self,
        method: str,
        path: str,
        body: bytes | Path = b"",
        headers: Mapping[str, str] | None = None,
        /,
        **query: object,
    ) -> bytes:
        """The body of a 2xx reply. Bytes go as JSON. A file goes by sendfile, which costs the caller little."""
        is_file = isinstance(body, Path)
        described = {
            "Content-Type": MEDIA_TYPES.get(body.suffix, "") if is_file else JSON,
            "Content-Length": str(body.stat().st_size if is_file else len(body)),
        }
        url = f"{path}?{urlencode(query, doseq=True)}" if query else path
        with closing(HTTPConnection(HOST, self.port, timeout=600)) as connection:
            all_headers = {**self.headers, **(described if body else {}), **(headers or {})}
            connection.request(method, url, None if is_file else body or None, all_headers)
            if is_file:
                with body.open("rb") as file:
                    connection.sock.sendfile(file)
            response = connection.getresponse()
            content = response.read()
        require(200 <= response.status < 300, f"{method} {url} answered {response.status}: {content[:1000]!r}")
        return content

    def post(self, path: str, body: bytes | Path = b"", /, **query: object) -> Any:
        return json.loads(self.send("POST", path, body, **query))

    def memory(self) -> int:
        """The resident bytes of the server and of every process under it."""
        return int(self._total(lambda process: process.memory_info().rss))

    def cpu_seconds(self) -> float:
        """What the server and every process under it have used so far."""
        return self._total(lambda process: sum(process.cpu_times()[:2]))

    def settle(self) -> None:
        """Waits until its processes have stopped working, as they do for a while after a start."""
        before, deadline = -1.0, time.monotonic() + START_SECONDS
        while (now := self.cpu_seconds()) - before > 0.015:
            require(time.monotonic() < deadline, "The server keeps working with nothing to do")
            before = now
            time.sleep(0.25)

    def _total(self, measure: Callable[[psutil.Process], float]) -> float:
        total = 0.0
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += measure(process)
        return total


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])


def pinned(core: int | None) -> list[str]:
    """The start of a command that keeps it on the nth of the cores that we may use."""
    return [] if core is None else ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[core])]


@contextmanager
def serve(
    command: Sequence[object], port: int, ready: str, variables: Mapping[str, str], core: int | None = None
) -> Iterator[Server]:
    """Runs the command, which listens on `port`, from when the path `ready` answers and the server is idle."""
    with tempfile.TemporaryFile() as log:
        arguments = [*pinned(core), *map(str, command)]
        process = subprocess.Popen(arguments, env=variables, stdout=log, stderr=log, start_new_session=True)
        try:
            server, start = Server(port, psutil.Process(process.pid)), time.monotonic()
            while not _answers(server, ready):
                if process.poll() is not None or time.monotonic() - start > START_SECONDS:
                    log.seek(0)
                    raise RuntimeError(f"{arguments} did not start:\n{log.read()[-3000:].decode(errors='replace')}")
                time.sleep(0.01)
            server = replace(server, start_seconds=time.monotonic() - start)
            server.settle()
            yield server
        finally:
            _stop(process)


@contextmanager
def oddsmith(
    *arguments: object, core: int | None = None, store: Path | None = None, variables: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """The service as it is run in earnest: default settings, and a key. The store is a new one, unless given."""
    key, port = secrets.token_hex(16), free_port()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(sys.executable).with_name("oddsmith")
        command = [program, "serve", "--port", port, "--store", store or folder, *arguments]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ODDSMITH_")}
        with serve(
            command, port, "/health", {**inherited, "ODDSMITH_API_KEYS": key, **(variables or {})}, core
        ) as server:
            yield replace(server, headers={"Authorization": f"Bearer {key}"})


def _answers(server: Server, path: str) -> bool:
    try:
        server.send("GET", path)
    except (OSError, WrongAnswer):
        return False
    return True


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Asks first, then ends whatever is left of the process group that it leads."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(10)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
