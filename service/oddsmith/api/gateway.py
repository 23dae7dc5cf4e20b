"""The one ASGI wrapper: request ids, access, errors, metrics and logs, around FastAPI and the lean predict path."""

import asyncio
import logging
import re
import secrets
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from itertools import count
from time import perf_counter

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oddsmith.api.http.access import Access
from oddsmith.api.http.exchange import Exchange
from oddsmith.api.http.problems import problem_for, problem_reply
from oddsmith.api.service import Service
from oddsmith.api.settings import Settings
from oddsmith.api.telemetry.logs import event

_PREDICT = re.compile("/models/([^/]+)/predict").fullmatch
_REQUEST_ID = re.compile(rb"[\w.:=-]{1,128}").fullmatch
EXPOSED = ("Location", "Oddsmith-Model", "Oddsmith-Notices", "Preference-Applied", "Retry-After", "X-Request-Id")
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
        self._root = settings.root_path.rstrip("/")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._live(receive, send)
            return
        started = perf_counter()
        service = self._service
        exchange = Exchange(scope, receive, service.stalls, self._id_pattern % next(self._numbers))
        if (given_id := exchange.headers.get(b"x-request-id")) and _REQUEST_ID(given_id):
            exchange.id = given_id
        if self._root and exchange.path.startswith(f"{self._root}/"):  # A proxy may or may not strip it.
            exchange.path = exchange.path.removeprefix(self._root)
        predicting = _PREDICT(exchange.path) if scope["method"] == "POST" else None

        reply = None
        try:
            exchange.caller = self._access.check(exchange.headers, exchange.path, predicting is not None)
            if predicting:
                reply = await service.scorer.predict(exchange, predicting[1])
            else:
                await self._route(exchange, scope, receive, send)
        except (Exception, asyncio.CancelledError) as error:
            if exchange.status:  # The answer has begun, so all that is left is to drop the connection.
                raise
            reply = problem_reply(problem_for(error, exchange.id.decode()))
        if reply:
            exchange.status, exchange.code = reply.status, reply.code
            await reply.send(send, [(b"x-request-id", exchange.id)], service.scratch)

        seconds = perf_counter() - started
        route = "predict" if predicting else getattr(scope.get("route"), "name", None) or "other"
        service.metrics.latencies[route, exchange.status].append(seconds)
        if exchange.status >= 400 or route not in self._quiet:
            _log(exchange, scope, seconds)

    async def _route(self, exchange: Exchange, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                exchange.status = message["status"]
                marks = [(b"x-request-id", exchange.id), (b"x-content-type-options", b"nosniff")]
                own = [
                    (name, self._root.encode() * (name == b"location") + value) for name, value in message["headers"]
                ]
                message["headers"] = [*own, *marks]
            await send(message)

        scope["state"] = {"service": self._service, "exchange": exchange}
        scope["root_path"], scope["path"] = self._root, self._root + exchange.path
        await self._routes(scope, receive, send_marked)

    async def _live(self, receive: Receive, send: Send) -> None:
        await receive()
        async with self._lifetime as self._service:
            await send({"type": "lifespan.startup.complete"})
            await receive()
        await send({"type": "lifespan.shutdown.complete"})


def for_other_sites(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    if not origins:
        return app
    return CORSMiddleware(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=EXPOSED, max_age=7200)


def _log(exchange: Exchange, scope: Scope, seconds: float) -> None:
    event(
        "request",
        logging.WARNING if exchange.status >= 500 else logging.INFO,
        request_id=exchange.id.decode(),
        method=scope["method"],
        path=exchange.path[:200],
        status=exchange.status,
        code=exchange.code,
        milliseconds=round(1000 * seconds, 2),
    )
