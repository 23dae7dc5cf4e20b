"""The one ASGI wrapper: request ids, access, errors, metrics and logs, around FastAPI and the lean predict path."""

import asyncio
import logging
import re
import secrets
from contextlib import AbstractAsyncContextManager
from itertools import count
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oddsmith.api.access import Access
from oddsmith.api.calls import Call
from oddsmith.api.logs import event
from oddsmith.api.problems import explain, problem_reply
from oddsmith.api.service import Service
from oddsmith.api.settings import Settings

_PREDICT = re.compile("/models/([^/]+)/predict").fullmatch
_REQUEST_ID = re.compile(rb"[\w.:=-]{1,128}").fullmatch
QUIET_ROUTES = frozenset({"predict", "get_health", "get_metrics", "get_job"})
"""Called so often that their successes are not logged."""


class Gateway:
    _service: Service

    def __init__(self, settings: Settings, routes: ASGIApp, lifetime: AbstractAsyncContextManager[Service]) -> None:
        self._routes = routes
        self._lifetime = lifetime
        self._access = Access(settings)
        self._quiet = QUIET_ROUTES - {"predict"} if settings.log_predictions else QUIET_ROUTES
        self._id_pattern = secrets.token_hex(6).encode() + b"-%x"
        self._numbers = count(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        started = perf_counter()
        service = self._service
        call = Call(scope, receive, service.stalls, self._id_pattern % next(self._numbers))
        if (given_id := call.headers.get(b"x-request-id")) and _REQUEST_ID(given_id):
            call.id = given_id
        predicting = _PREDICT(call.path) if scope["method"] == "POST" else None

        reply = None
        try:
            self._access.check(call.headers, call.path, predicting is not None)
            if predicting:
                reply = await service.scorer.predict(call, predicting[1])
            else:
                await self._route(call, scope, receive, send)
        except (Exception, asyncio.CancelledError) as error:
            if call.status:  # The answer has begun, so all that is left is to drop the connection.
                raise
            reply = problem_reply(explain(error, call.id.decode()))
        if reply:
            call.status, call.code = reply.status, reply.code
            await reply.send(send, [(b"x-request-id", call.id)])

        seconds = perf_counter() - started
        route = "predict" if predicting else getattr(scope.get("route"), "name", None) or "other"
        service.metrics.latencies[route, call.status].append(seconds)
        if call.status >= 400 or route not in self._quiet:
            _log(call, scope, seconds)

    async def _route(self, call: Call, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                call.status = message["status"]
                marks = [(b"x-request-id", call.id), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message["headers"], *marks]
            await send(message)

        scope["state"] = {"service": self._service, "call": call}
        await self._routes(scope, receive, send_marked)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        async with self._lifetime as self._service:
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})


def _log(call: Call, scope: Scope, seconds: float) -> None:
    event(
        "request",
        logging.WARNING if call.status >= 500 else logging.INFO,
        request_id=call.id.decode(),
        method=scope["method"],
        path=call.path[:200],
        status=call.status,
        code=call.code,
        milliseconds=round(1000 * seconds, 2),
    )
