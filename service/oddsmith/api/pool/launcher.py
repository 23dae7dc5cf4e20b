"""Starts the pools' processes. One helper imports the libraries and then only forks, so that a new process is ready in
milliseconds and shares their memory. The server itself cannot fork safely, as it has threads and sockets.

The standard forkserver would not do: it fails for good once its socket is cleaned out of the temporary folder, and its
connections take five times as long over a large reply.
"""

import importlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import pyarrow as pa

LAZY_IMPORTS = ("pandas", "scipy.optimize", "oddsmith.export.sql.query")
"""What a process would otherwise import during a request. pyarrow imports pandas on first use."""
MALLOC = {"MALLOC_ARENA_MAX": "1", "MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(64 << 20)}
"""Has glibc reuse one thread's freed blocks for the next, where it would hoard them or fault them in anew."""
if "jemalloc" in pa.supported_memory_backends():  # Arrow's default holds four times a middling CSV file's table.
    MALLOC |= {"ARROW_DEFAULT_MEMORY_POOL": "jemalloc", "JE_ARROW_MALLOC_CONF": "narenas:1"}


class Launcher:
    def __init__(self, nice: int) -> None:
        self._nice = nice
        # Nothing is written to this pipe. It closes when this process ends, however it ends, and the others then exit.
        self._lifeline, _ = os.pipe()
        self._start()

    def launch(self) -> socket.socket:
        """A connection to a new process, which runs `pool_process.work`."""
        if self._helper.poll() is not None:
            self._control.close()
            self._start()
        ours, theirs = socket.socketpair()
        with theirs, suppress(ConnectionError):  # If the helper has just died, so does this connection.
            socket.send_fds(self._control, [b"."], [theirs.fileno()])
        ours.setblocking(False)
        return ours

    def close(self) -> None:
        self._helper.kill()
        self._helper.wait()

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(self._nice)]
            self._helper = subprocess.Popen(
                command, stdin=self._lifeline, pass_fds=[theirs.fileno()], env=MALLOC | os.environ
            )


def _fork_on_request(control: socket.socket, nice: int) -> None:
    # Signals sent to the whole group are for the server, which lets work finish. Ignoring SIGCHLD reaps the children.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_IGN)
    from oddsmith.api.pool.process import work

    for name in LAZY_IMPORTS:
        importlib.import_module(name)
    while descriptors := socket.recv_fds(control, 1, 1)[1]:
        with socket.socket(fileno=descriptors[0]) as channel, suppress(OSError):
            if os.fork() == 0:
                control.close()
                _run_child(work, channel, nice)


def _run_child(work: Callable[[socket.socket], None], channel: socket.socket, nice: int) -> NoReturn:
    try:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        os.nice(nice)
        with suppress(OSError):  # If Linux runs out of memory, it should kill this process and not the server.
            Path("/proc/self/oom_score_adj").write_text("1000")
        threading.Thread(target=_exit_with_server, daemon=True).start()
        with suppress(ConnectionError, EOFError):
            work(channel)
    finally:
        os._exit(0)


def _exit_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    _fork_on_request(socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2]))
