"""How a pool's process starts. It yields the CPU and binds itself to its parent before the slow imports."""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(descriptor: int, nice: int) -> None:
    # Signals sent to the whole group are for the parent, which lets work finish before it stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.nice(nice)
    with suppress(OSError):  # If Linux runs out of memory, it should kill this process and not the server.
        Path("/proc/self/oom_score_adj").write_text("1000")
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    from oddsmith.api.pool_process import work

    with suppress(ConnectionError, EOFError):
        work(socket.socket(fileno=descriptor))


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]))
