"""Real `oddsmith serve` processes for tests."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil


def wait_for(condition, seconds=60):
    """Polls until `condition()` is true, and gives its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s: {condition}"
        time.sleep(0.01)
    return value


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen
    store: Path | str
    log: Path
    scratch: Path

    def client(self, **options):
        return httpx.Client(base_url=self.url, timeout=120, trust_env=False, **options)

    def events(self):
        return _events(self.log)

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@contextmanager
def start_server(store, *args, env=None):
    """A ready server on a free loopback port. It logs the messages of unexpected errors, and shows them on stopping."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ODDSMITH_", "AWS_"))}
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        scratch = Path(args[args.index("--scratch") + 1] if "--scratch" in args else Path(folder, "scratch"))
        defaults = {"ODDSMITH_LOG_LEVEL": "debug", "ODDSMITH_NICE": "0", "ODDSMITH_SCRATCH": str(scratch)}
        command = [sys.executable, "-m", "oddsmith", "serve", "--port", "0", "--store", str(store), *map(str, args)]
        with log.open("wb") as output:
            process = subprocess.Popen(command, env=inherited | defaults | (env or {}), stdout=output, stderr=output)
        try:
            yield Server(_wait_until_ready(process, log), process, store, log, scratch)
        finally:
            _stop(process)
            for event in _events(log):
                if event["level"] == "error":
                    print(json.dumps(event, indent=1), file=sys.stderr)


def _events(log):
    return [json.loads(line) for line in log.read_text().split("\n")[:-1] if line.startswith("{")]


def _wait_until_ready(process, log):
    def listening():
        assert process.poll() is None, log.read_text()
        return next((event["url"] for event in _events(log) if event["event"] == "listening"), None)

    url = wait_for(listening).replace("0.0.0.0", "127.0.0.1")
    try:
        httpx.get(f"{url}/health", timeout=120, trust_env=False).raise_for_status()
    except httpx.HTTPError as error:
        raise AssertionError(log.read_text()) from error
    return url


def _stop(process):
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(60)
    process.kill()
    process.wait()
