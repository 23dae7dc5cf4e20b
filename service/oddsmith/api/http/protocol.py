"""uvicorn's HTTP/1.1, with the limits that it lacks before a request reaches the application."""

import asyncio

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from oddsmith.api.http.problems import MEDIA_TYPE, problem_from
from oddsmith.errors import BadRequest

HEAD_BYTES = 64 * 1024


class LimitedProtocol(HttpToolsProtocol):
    """Closes a connection that falls silent outside a request's body, or whose request line and headers never end."""

    _head_bytes = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_when_idle()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.scope is not None and "method" in self.scope:  # The head is complete.
            self._head_bytes = 0
        else:
            self._head_bytes += len(data)
            # The read in which a head begins may also end the request before it, so it has an allowance of its own.
            if self._head_bytes > max(HEAD_BYTES, len(data)):
                self._refuse(f"The URL and headers are over {HEAD_BYTES:,} bytes. Send long lists as JSON or a form.")
        if self.cycle is None or self.cycle.response_complete:
            self._close_when_idle()

    def send_400_response(self, msg: str) -> None:
        self._refuse("The request is not valid HTTP. Are there spaces or other unencoded characters in the URL?")

    def _close_when_idle(self) -> None:
        self._unset_keepalive_if_required()
        if not self.transport.is_closing():
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    def _refuse(self, detail: str) -> None:
        if not self.transport.is_closing():
            content = problem_from(BadRequest(detail)).model_dump_json().encode()
            head = f"content-type: {MEDIA_TYPE}\r\ncontent-length: {len(content)}\r\nconnection: close\r\n\r\n"
            self.transport.write(STATUS_LINE[400] + head.encode() + content)
            self.transport.close()
