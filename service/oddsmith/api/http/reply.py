"""A reply, and its sending: a caller who reads slowly or not at all is waited for on disk, not in memory."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import BaseModel
from starlette.types import Send

from oddsmith.allocator import return_freed_memory
from oddsmith.api.http.spool import MEMORY_BYTES, ScratchSpace, Spool
from oddsmith.errors import OddsmithError

Header = tuple[bytes, bytes]

JSON = b"application/json"
SLICE_BYTES = 2 * MEMORY_BYTES
PATIENCE_SECONDS = 0.5
"""A reply of several slices that has not been taken by then moves to disk."""


@dataclass(slots=True)
class Reply:
    content: bytes
    status: int = 200
    media_type: bytes = JSON
    headers: Sequence[Header] = ()
    code: str | None = None
    """An error's code, for the log."""

    @classmethod
    def of(cls, value: BaseModel, status: int = 200, headers: Sequence[Header] = ()) -> "Reply":
        return cls(value.model_dump_json().encode(), status, JSON, headers)

    async def send(self, send: Send, headers: list[Header], space: ScratchSpace) -> None:
        size = len(self.content)
        if self.status != 204:
            headers += ((b"content-type", self.media_type), (b"content-length", b"%d" % size))
        if self.headers:
            headers += self.headers
        start = {"type": "http.response.start", "status": self.status, "headers": headers}
        if size <= SLICE_BYTES:
            await send(start)
            await send({"type": "http.response.body", "body": self.content})
            return
        spool = Spool(space)
        parking = asyncio.create_task(self._park(spool, space))
        try:
            await send(start)
            for at in range(0, size, SLICE_BYTES):
                if parking.done() and not parking.result():
                    return  # The server then drops the connection.
                piece = spool.read(at, SLICE_BYTES) if parking.done() else self.content[at : at + SLICE_BYTES]
                await send({"type": "http.response.body", "body": piece, "more_body": at + SLICE_BYTES < size})
                await asyncio.sleep(0)  # Other requests get their turn between slices.
        finally:
            parking.cancel()
            spool.remove()

    async def _park(self, spool: Spool, space: ScratchSpace) -> bool:
        """Lets go of the content, and says whether the disk had room for it."""
        await asyncio.sleep(PATIENCE_SECONDS)
        parked = False
        with suppress(OddsmithError):
            await asyncio.wrap_future(space.threads.submit(spool.write, self.content))
            parked = True
        self.content = b""
        space.threads.submit(return_freed_memory)
        return parked


def model_header(*model_ids: str) -> Header:
    """Names the models that a reply used."""
    return b"oddsmith-model", ", ".join(model_ids).encode()


def created(model_id: str, content: bytes) -> Reply:
    return Reply(content, 201, headers=[(b"location", f"/models/{model_id}".encode()), model_header(model_id)])
