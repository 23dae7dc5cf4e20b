"""The loop inside a pool's process, and the messages that it sends: each a pickle, after its length."""

import gc
import logging.config
import os
import pickle
import select
import socket
import struct
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from oddsmith.api.pool.tasks import Context
from oddsmith.api.telemetry.logs import Bug, log_config
from oddsmith.cells.arrow import release_unused
from oddsmith.core.threads import cpu_count
from oddsmith.errors import OddsmithError, TooLarge

LENGTH = struct.Struct("<Q")
IDLE_SECONDS = 2
"""After this long without work, freed memory goes back to the system."""


class Progress(NamedTuple):
    share: float


class Success(NamedTuple):
    result: Any


class Failure(NamedTuple):
    error: OddsmithError | Bug


def frame(message: object) -> list[bytes]:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    length = LENGTH.pack(len(content))
    return [length + content] if len(content) < 1 << 20 else [length, content]


def work(channel: socket.socket) -> None:
    incoming = channel.makefile("rb")
    sending = threading.Lock()

    def send(message: object) -> None:
        with sending:
            for part in frame(message):
                channel.sendall(part)

    gc.freeze()  # A collection would otherwise copy the pages that this process shares with its launcher.
    gc.set_threshold(100_000)  # A wide model is many small objects, and none of them is garbage.
    send(os.getpid())
    pool, settings = _receive(incoming)
    with suppress(OSError):  # Its name in `top`, on Linux.
        Path("/proc/self/comm").write_text(f"odd-{pool}")
    logging.config.dictConfig(log_config(settings.log_level))
    pa.set_cpu_count(cpu_count())
    context = Context(settings, lambda share: send(Progress(share)))
    while True:
        send(_attempt(context, *_receive(incoming)))
        if not select.select([channel], [], [], IDLE_SECONDS)[0]:
            gc.collect()
            release_unused()


def _receive(incoming: BinaryIO) -> Any:
    if not incoming.read(LENGTH.size):
        raise EOFError
    return pickle.load(incoming)


def _attempt(context: Context, task: Any, args: tuple[Any, ...]) -> Success | Failure:
    try:
        return Success(task(context, *args))
    except OddsmithError as error:
        return Failure(error)
    except MemoryError:
        return Failure(TooLarge("The request needs more memory than the machine has. Send fewer rows or columns."))
    except Exception as error:
        return Failure(Bug.of(error))
