"""uvicorn's HTTP/1.1, with the limits that it lacks before a request reaches the application."""

import asyncio

from httptools import HttpParserError, HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from oddsmith.api.http.problems import MEDIA_TYPE, problem_from
from oddsmith.errors import BadRequest

HEAD_BYTES = 64 * 1024


class _ReplyTransport:
    """Sends a reply's head with its body, in one packet, and waits for the rest of the request's body before it closes.

    A client that sends its whole body before it reads would otherwise meet a reset, and never see an early refusal.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.is_closing = transport, transport.is_closing
        self.in_body = self.closed = False
        self._head: bytes | None = None
        """None until a reply begins, and empty once its head has gone."""

    def write(self, data: bytes) -> None:
        if self._head is None and not data.startswith(b"HTTP/1.1 100 "):
            self._head = data
        elif self._head:
            self._transport.write(self._head + data)
            self._head = b""
        else:
            self._transport.write(data)

    def end_reply(self) -> None:
        if self._head and not self.is_closing():
            self._transport.write(self._head)
        self._head = None

    def close(self) -> None:
        self.end_reply()
        self.closed = True
        if self.in_body and not self.is_closing():
            self._transport.write_eof()
        else:
            self._transport.close()


class LimitedProtocol(HttpToolsProtocol):
    """Closes a connection that falls silent outside a request's body, or whose request line and headers never end.

    It also declines an offer to upgrade, such as Java's to HTTP/2, where the parser would drop the request's body.
    """

    _head_bytes = 0
    _plain_head: bytes | None = None
    """The head that was just read, without its offer."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._replies = _ReplyTransport(transport)
        self._close_when_idle()

    def data_received(self, data: bytes) -> None:
        self._feed(data)
        if self.scope is not None and "method" in self.scope:  # The head is complete.
            self._head_bytes = 0
            if not (self._replies.in_body and self.cycle.response_complete):  # The rest of a refused body, once.
                self._unset_keepalive_if_required()
        else:
            if not self._head_bytes:  # A head gets the idle time once, however slowly it drips.
                self._unset_keepalive_if_required()
            self._head_bytes += len(data)
            # The read in which a head begins may also end the request before it, so it has an allowance of its own.
            if self._head_bytes > max(HEAD_BYTES, len(data)):
                self._refuse(f"The URL and headers are over {HEAD_BYTES:,} bytes. Send long lists as JSON or a form.")
        if self.timeout_keep_alive_task is None and (self.cycle is None or self.cycle.response_complete):
            self._close_when_idle()

    def _feed(self, data: bytes) -> None:
        while data:
            try:
                self.parser.feed_data(data)
                return
            except HttpParserError:
                self.send_400_response("")
                return
            except HttpParserUpgrade as upgrade:
                data = self._plain_head + data[upgrade.args[0] :] if self._plain_head else b""
                self._plain_head, self.parser = None, HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn sets it

    def on_headers_complete(self) -> None:
        if self.expect_100_continue and self.parser.get_http_version() == "1.0":  # It has no interim replies.
            self.expect_100_continue = False
        if not self.parser.should_upgrade() or (method := self.parser.get_method()) == b"CONNECT":
            super().on_headers_complete()
            self._replies.in_body, self.cycle.transport = True, self._replies  # type: ignore[assignment]
            return
        lines = [b"%s %s HTTP/%s" % (method, self.url, self.parser.get_http_version().encode())]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        self._plain_head = b"\r\n".join([*lines, b"", b""])

    def on_message_complete(self) -> None:
        if self._plain_head is None:
            self._replies.in_body = False
            if self._replies.closed:
                self.transport.close()
            super().on_message_complete()

    def on_response_complete(self) -> None:
        self._replies.end_reply()
        if self._replies.in_body and self.expect_100_continue:  # Its body may come or not, so no request can follow.
            self._replies.close()
        if self._replies.closed:
            self.pipeline.clear()
        super().on_response_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse("The request is not valid HTTP. Are there spaces or other unencoded characters in the URL?")

    def _close_when_idle(self) -> None:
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
