"""A real Caddy, on loopback only."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from tests.support.seaweed import free_ports
from tests.support.servers import wait_for


@contextmanager
def start_caddy(site):
    """Gives its URL. `site` is what stands inside the site's block."""
    if not shutil.which("caddy"):
        pytest.skip("caddy is not on PATH")
    (port,) = free_ports(1)
    url = f"http://127.0.0.1:{port}"

    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False)

    with tempfile.TemporaryDirectory() as folder:
        config, log = Path(folder, "Caddyfile"), Path(folder, "log")
        config.write_text(f"{{\nadmin off\n}}\n:{port} {{\nbind 127.0.0.1\n{site}\n}}\n")
        with log.open("wb") as output:
            command = [shutil.which("caddy"), "run", "--config", config]
            process = subprocess.Popen(command, env={"HOME": folder}, stdout=output, stderr=output)
        try:
            wait_for(answers)
            yield url
        finally:
            process.kill()
            process.wait()
