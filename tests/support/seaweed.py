"""A real S3 server for tests: SeaweedFS, on loopback only."""

import os
import random
import secrets
import select
import shutil
import socket
import socketserver
import subprocess
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import httpx
import pytest

from tests.support.servers import wait_for

PORT_FLAGS = (
    "master.port",
    "master.port.grpc",
    "volume.port",
    "volume.port.grpc",
    "filer.port",
    "filer.port.grpc",
    "s3.port",
    "s3.port.grpc",
)
BUCKET = "models"


@dataclass(frozen=True)
class S3:
    process: subprocess.Popen
    env: dict
    """Names the endpoint and the credentials, so that a client looks nowhere else for them."""

    def new_location(self):
        return f"s3://{BUCKET}/{secrets.token_hex(4)}"


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def start_s3():
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (`weed`, 4.18 or later) is not on PATH")
    pytest.importorskip("obstore")
    ports = dict(zip(PORT_FLAGS, free_ports(len(PORT_FLAGS)), strict=True))
    env = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": secrets.token_hex(8),
    }
    with tempfile.TemporaryDirectory() as folder:
        command = ["weed", "server", f"-dir={folder}", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += ["-s3.ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"]
        command += ["-master.volumeSizeLimitMB=64", "-volume.max=32"]
        command += [f"-filer.localSocket={folder}/filer.sock", f"-s3.localSocket={folder}/s3.sock"]
        command += [f"-{flag}={port}" for flag, port in ports.items()]
        with open(f"{folder}/log", "wb") as log:
            process = subprocess.Popen(
                command, cwd=folder, env={"PATH": os.environ["PATH"], "HOME": folder} | env, stdout=log, stderr=log
            )
        try:
            wait_for(lambda: _answers(process, f"{env['AWS_ENDPOINT_URL']}/status"), 120)
            master = f"-master=127.0.0.1:{ports['master.port']}.{ports['master.port.grpc']}"
            create = f"s3.bucket.create -name {BUCKET}\n".encode()
            subprocess.run(["weed", "shell", master], input=create, check=True, capture_output=True, timeout=60)
            yield S3(process, env)
        finally:
            process.kill()
            process.wait()


def _answers(process, url):
    assert process.poll() is None, "SeaweedFS stopped"
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False).is_success
    return False


class Link(socketserver.ThreadingTCPServer):
    """A way to the S3 server that a test can cut, or make lose the replies to writes."""

    daemon_threads = True

    def __init__(self, s3):
        super().__init__(("127.0.0.1", 0), None)
        self.env = s3.env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.server_address[1]}"}
        self._port = urlsplit(s3.env["AWS_ENDPOINT_URL"]).port
        self._up = True
        self._last_write, self._last_reply = None, False
        self.loss, self.lost, self.writes = 0.0, 0, 0
        self._random = random.Random(0)

    def cut(self):
        self._up = False

    def cut_after(self, key, reply):
        """Once the next write of this key has been made. `reply` is whether its writer hears so."""
        self._last_write, self._last_reply = key.encode(), reply

    def mend(self):
        self._up = True

    def finish_request(self, near, _):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self._port)) as far:
            writing = last = False
            while True:
                source = select.select([near, far], [], [])[0][0]
                data = source.recv(1 << 16)
                if not (data and self._up):
                    return
                if source is near and data.startswith((b"PUT ", b"DELETE ")):
                    writing, self.writes = True, self.writes + 1
                    last = self._last_write is not None and self._last_write in data.partition(b"\r\n")[0]
                elif source is far and last:
                    self._up, self._last_write = False, None
                    near.sendall(data if self._last_reply else b"")
                    return
                elif source is far and writing:
                    writing = False
                    if self._random.random() < self.loss:
                        self.lost += 1
                        return
                (far if source is near else near).sendall(data)


@contextmanager
def relay(s3):
    with Link(s3) as link:
        threading.Thread(target=link.serve_forever, daemon=True).start()
        try:
            yield link
        finally:
            link.shutdown()
