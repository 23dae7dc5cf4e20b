"""A bounded pool of warm processes, for work that would hold up the event loop.

Unlike the standard library's pool, it can kill one piece of work, and a process that dies takes no other work with it.
"""

import asyncio
import pickle
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Literal, TypeVar, TypeVarTuple, cast

import psutil

from oddsmith.api.container import container
from oddsmith.api.http.exchange import stop
from oddsmith.api.pool.launcher import Launcher
from oddsmith.api.pool.process import LENGTH, Failure, Progress, Success, frame
from oddsmith.api.pool.tasks import Context
from oddsmith.api.settings import Settings
from oddsmith.errors import Busy, ProcessDied, TooLarge

Args = TypeVarTuple("Args")
T = TypeVar("T")

MEMORY_CHECK_SECONDS = 0.02


def _ignore(progress: float) -> None:
    pass


class _Process:
    def __init__(self, pool: str, settings: Settings, launcher: Launcher) -> None:
        self._budget = settings.max_memory_bytes
        self._socket = launcher.launch()
        self._child: psutil.Process | None = None
        self._idle_bytes = self._last_bytes = 0
        self._killed = False
        self._container = container()
        self._processes = settings.workers * (settings.training_processes + settings.scoring_processes)
        self._ready = asyncio.create_task(self._start(pool, settings))

    async def _start(self, pool: str, settings: Settings) -> None:
        pid = await self._receive()
        with suppress(psutil.NoSuchProcess):
            self._child = psutil.Process(pid)
        self._idle_bytes = self._used_bytes()
        await self._send((pool, settings))

    async def run(self, request: object, on_progress: Callable[[float], None]) -> Success | Failure:
        watcher = None
        try:
            await self._ready
            await self._send(request)
            watcher = asyncio.create_task(self._watch_memory())
            on_progress(0)
            while isinstance(message := await self._receive(), Progress):
                on_progress(message.share)
            return cast(Success | Failure, message)
        except ConnectionError:
            if self._last_bytes > self._budget:
                raise TooLarge(
                    f"The request needs more memory than the limit of {self._budget:,} bytes. "
                    "Send fewer rows or columns, or have the operator raise ODDSMITH_MAX_MEMORY_BYTES."
                ) from None
            raise ProcessDied(
                "The process that was working on this request died, most likely because memory ran out. "
                "No other request was affected. Try again, if need be with fewer rows or columns."
            ) from None
        finally:
            if watcher:
                watcher.cancel()

    @property
    def usable(self) -> bool:
        """Alive, and not holding on to so much memory that the next request would pay for it."""
        try:
            alive = bool(self._socket.recv(1, socket.MSG_PEEK))
        except OSError as error:
            alive = isinstance(error, BlockingIOError)
        return alive and not self._killed and self._used_bytes() < self._budget / 4

    async def close(self) -> None:
        self._kill()
        await stop(self._ready)
        self._socket.close()  # A process that has not yet said who it is exits on seeing this.

    def _kill(self) -> None:
        self._killed = True
        if self._child:
            with suppress(psutil.NoSuchProcess):
                self._child.kill()

    async def _watch_memory(self) -> None:
        while not self._killed:
            await asyncio.sleep(MEMORY_CHECK_SECONDS)
            self._last_bytes = used = self._used_bytes()
            if used > self._budget or (self._container and self._container.must_shed(used, self._processes)):
                self._kill()

    def _used_bytes(self) -> int:
        """How far its resident memory has grown. Mapped files, which the system can drop, do not count."""
        if self._child:
            with suppress(psutil.Error):
                memory = self._child.memory_info()
                return memory.rss - getattr(memory, "shared", 0) - self._idle_bytes
        return 0

    async def _send(self, message: object) -> None:
        for part in frame(message):
            await asyncio.get_running_loop().sock_sendall(self._socket, part)

    async def _receive(self) -> Any:
        (size,) = LENGTH.unpack(await self._receive_exactly(LENGTH.size))
        return pickle.loads(await self._receive_exactly(size))

    async def _receive_exactly(self, size: int) -> bytearray:
        content = bytearray(size)
        rest = memoryview(content)
        while rest:
            count = await asyncio.get_running_loop().sock_recv_into(self._socket, rest)
            if not count:
                raise ConnectionResetError
            rest = rest[count:]
        return content


class Pool:
    """One process is kept warm, and others start when they are needed."""

    def __init__(self, name: Literal["training", "scoring"], settings: Settings, launcher: Launcher) -> None:
        size: int = getattr(settings, f"{name}_processes")
        self.name = name
        self._seconds: float = getattr(settings, f"max_{name}_seconds")
        self.places = 0
        self.running = 0
        self._capacity = size + settings.max_queue
        self._new_process = partial(_Process, name, settings, launcher)
        self._turns = asyncio.Semaphore(size)
        self._idle = [self._new_process()]
        self._dying: set[asyncio.Task[None]] = set()

    def check_room(self) -> None:
        """Spares a caller an upload that would be turned away. An upload holds no place until it has arrived."""
        if self.places >= self._capacity:
            raise Busy(f"The {self.name} queue is full. Try again in a moment.")

    @contextmanager
    def place(self) -> Iterator[None]:
        self.check_room()
        self.places += 1
        try:
            yield
        finally:
            self.places -= 1

    async def run(self, task: Callable[[Context, *Args], T], *args: *Args) -> T:
        """Runs a function of `tasks` in a process, once one is free. Cancelling this kills the process."""
        with self.place():
            return await self.run_in_place(task, *args)

    async def run_in_place(
        self, task: Callable[[Context, *Args], T], *args: *Args, on_progress: Callable[[float], None] = _ignore
    ) -> T:
        """For a caller that holds a `place` already."""
        async with self._turns:
            process = self._take()
            self.running += 1
            outcome = None
            try:
                async with asyncio.timeout(self._seconds):
                    outcome = await process.run((task, args), on_progress)
            except TimeoutError:
                raise TooLarge(
                    f"The request was stopped at the limit of {self._seconds:g} seconds. Send fewer rows or columns, "
                    f"or have the operator raise ODDSMITH_MAX_{self.name.upper()}_SECONDS."
                ) from None
            finally:
                self.running -= 1
                self._give_back(process, finished=outcome is not None)
        if isinstance(outcome, Failure):
            raise outcome.error
        return cast(T, outcome.result)

    async def close(self) -> None:
        await asyncio.gather(*(process.close() for process in self._idle), *self._dying)

    def _take(self) -> _Process:
        while self._idle:
            if (process := self._idle.pop()).usable:
                return process
            self._retire(process)
        return self._new_process()

    def _give_back(self, process: _Process, finished: bool) -> None:
        if finished and process.usable:
            self._idle.append(process)
        else:
            self._retire(process)
            self._idle = self._idle or [self._new_process()]

    def _retire(self, process: _Process) -> None:
        dying = asyncio.create_task(process.close())
        self._dying.add(dying)
        dying.add_done_callback(self._dying.discard)
