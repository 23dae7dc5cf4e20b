"""Runs the application under uvicorn, after checking that it is safe and able to start."""

import logging.config
import signal
import socket
import sys
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from oddsmith.api.http.access import is_loopback
from oddsmith.api.pool.launcher import Launcher
from oddsmith.api.scratch import scratch_folder
from oddsmith.api.settings import Settings
from oddsmith.api.telemetry.logs import event, log_config
from oddsmith.errors import Forbidden, Unavailable
from oddsmith.store import open_blobs


def serve(settings: Settings) -> None:
    """Returns after SIGTERM or SIGINT. Raises an OddsmithError if it cannot start."""
    if not (is_loopback(settings.host) or settings.keys_required or settings.allow_no_keys):
        raise Forbidden(
            f"On {settings.host} without keys, anyone who can reach this machine could read and delete its models. "
            "Set ODDSMITH_API_KEYS, or pass --allow-no-keys if something else guards it."
        )
    open_blobs(settings.store, create=True)
    if settings.database and not find_spec("psycopg"):
        raise Unavailable("ODDSMITH_DATABASE needs the postgres extra: pip install 'oddsmith[postgres]'.")
    logging.config.dictConfig(log_config(settings.log_level))
    # uvicorn raises the signal again once it has stopped. As an exception, it lets the scratch folder be removed.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))

    parent = Path(settings.scratch or tempfile.gettempdir())
    with _listen(settings) as listener, scratch_folder(parent, "oddsmith") as scratch:
        config = uvicorn.Config(
            partial(_create_app, settings, scratch),
            factory=True,
            workers=settings.workers,
            loop="uvloop",
            http="oddsmith.api.http.protocol:LimitedProtocol",
            ws="none",
            lifespan="on",
            log_config=log_config(settings.log_level),
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=settings.idle_seconds,
            timeout_graceful_shutdown=settings.shutdown_seconds,
            timeout_worker_healthcheck=60,
        )
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        event("listening", url=f"http://{host}:{listener.getsockname()[1]}", store=settings.store)
        if settings.workers > 1:
            Multiprocess(config, [listener]).run()
        else:
            uvicorn.Server(config).run([listener])


def _listen(settings: Settings) -> socket.socket:
    """Listening before the slow imports makes early callers wait, where they would be refused."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(f"Cannot listen: {error.strerror}. Choose another --host or --port.") from error
    if sys.platform == "linux":  # Each connection inherits this, and is dropped once its reply goes unread so long.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, int(1000 * settings.stall_seconds))
    return listener


def _create_app(settings: Settings, scratch: Path) -> ASGIApp:
    launcher = Launcher(settings.nice)  # First, so that its imports run beside these.
    from oddsmith.api import app, gateway, service  # Only workers pay for the libraries, and not their supervisor.

    inner = gateway.Gateway(settings, app.create_routes(), service.running(settings, scratch, launcher))
    return gateway.for_other_sites(inner, settings.cors_origins)
