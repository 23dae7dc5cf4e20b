"""A request, as a plain object over ASGI. Every route reads its body through it."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from functools import lru_cache
from time import monotonic
from typing import Any, TypeVar

from starlette.types import Message, Receive, Scope

from oddsmith.errors import BadRequest, TooLarge, UploadStalled

T = TypeVar("T")

PROGRESS_BYTES = 16 * 1024
"""An upload counts as moving each time this much has arrived, so that a trickle stalls too."""


class HungUp(BadRequest):
    def __init__(self) -> None:
        super().__init__("The caller closed the connection before the answer was ready.")


@lru_cache(maxsize=64)
def preferred(accept: bytes, offered: tuple[str, ...]) -> str:
    """The offered type that Accept names with the highest quality, the earlier of equals; else the first offered."""
    best, best_quality = offered[0], 0.0
    for choice in accept.decode("latin-1").lower().replace(" ", "").split(","):
        media_type, *parameters = choice.split(";")
        try:
            quality = next((float(part[2:]) for part in parameters if part.startswith("q=")), 1.0)
        except ValueError:
            continue
        if media_type in offered and quality > best_quality:
            best, best_quality = media_type, quality
    return best


class StallWatch:
    """Ends uploads that have stopped. One periodic sweep costs far less than a timer for each request."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._waiting: dict[asyncio.Task[Any], float] = {}

    async def receive(self, receive: Receive, since: float) -> Message:
        task = asyncio.current_task()
        assert task is not None
        self._waiting[task] = since
        try:
            message = await receive()
        except asyncio.CancelledError:
            if task in self._waiting:
                raise
            task.uncancel()
            raise UploadStalled(
                f"The body stopped arriving: less than 16 KiB came in {self._seconds:g} seconds. Send it again."
            ) from None
        finally:
            self._waiting.pop(task, None)
        if message["type"] == "http.disconnect":
            raise HungUp
        return message

    def sweep(self) -> None:
        limit = monotonic() - self._seconds
        for task in [task for task, since in self._waiting.items() if since < limit]:
            del self._waiting[task]
            task.cancel()


class Exchange:
    __slots__ = ("_ahead", "_receive", "_watch", "caller", "code", "headers", "id", "path", "query", "status")

    def __init__(self, scope: Scope, receive: Receive, watch: StallWatch, request_id: bytes) -> None:
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        if len(self.headers) < len(scope["headers"]):  # These are lists, which may come as several lines.
            for name in self.headers.keys() & {b"prefer", b"accept"}:
                self.headers[name] = b", ".join(value for each, value in scope["headers"] if each == name)
        self.path: str = scope["path"]
        self.query: bytes = scope["query_string"]
        self.id = request_id
        self.status = 0
        """Of the answer, once it has begun."""
        self.code: str | None = None
        self.caller: str | None = None
        """The name of its key."""
        self._receive = receive
        self._watch = watch
        self._ahead: Message | None = None

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").decode("latin-1")

    async def read(self) -> bytes:
        """The whole body, which the caller knows to fit. It mostly comes in one piece."""
        message, self._ahead = self._ahead or await self._watch.receive(self._receive, monotonic()), None
        content: bytes = message["body"]
        if message["more_body"]:
            return b"".join([content, *[chunk async for chunk in self.chunks()]])
        return content

    async def fits(self, limit: int) -> bool:
        """Whether there is a body, of at most this size. One that comes in chunks is read so far, and kept."""
        if b"transfer-encoding" not in self.headers:
            return 0 < int(self.headers.get(b"content-length", 0)) <= limit
        content, more, since = bytearray(), True, monotonic()
        while more and len(content) <= limit:
            message = await self._watch.receive(self._receive, since)
            content += message["body"]
            more = message["more_body"]
            if len(content) % PROGRESS_BYTES < len(message["body"]):
                since = monotonic()
        self._ahead = {"body": bytes(content), "more_body": more}
        return 0 < len(content) <= limit

    async def chunks(self) -> AsyncIterator[bytes]:
        since, arrived, more = monotonic(), 0, True
        while more:
            message, self._ahead = self._ahead or await self._watch.receive(self._receive, since), None
            more = message["more_body"]
            yield message["body"]
            arrived += len(message["body"])
            if arrived >= PROGRESS_BYTES:
                since, arrived = monotonic(), 0

    async def read_at_most(self, limit: int) -> bytes:
        content = b""
        async for chunk in self.chunks():
            content += chunk
            if len(content) > limit:
                raise TooLarge(f"This call takes a body of at most {limit:,} bytes.")
        return content

    async def unless_hung_up(self, work: Coroutine[Any, Any, T]) -> T:
        """Does the work, but cancels it if the caller goes away. The body must have been read."""
        working = asyncio.create_task(work)
        leaving = asyncio.create_task(self._hang_up())
        try:
            done, _ = await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            leaving.cancel()
            await stop(working)
        if working not in done:
            raise HungUp
        return working.result()

    async def _hang_up(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass


async def stop(task: asyncio.Task[Any]) -> None:
    """Cancels a task and waits until it has cleaned up."""
    if task.cancel():
        await asyncio.wait([task])
    if not task.cancelled():
        task.exception()  # Marks it as seen.
