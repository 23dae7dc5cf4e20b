"""What the routes share: their parameters, and replies in the form that FastAPI wants."""

from collections.abc import Sequence
from typing import Annotated, cast

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic.alias_generators import to_camel
from starlette.types import Receive, Scope, Send

from oddsmith.api.http.exchange import Exchange
from oddsmith.api.http.options import NoOptions, from_query
from oddsmith.api.http.reply import JSON, Header, Reply, model_header
from oddsmith.api.service import Service


class Answer(Response):
    """A Reply, as FastAPI wants it."""

    def __init__(self, reply: Reply) -> None:
        super().__init__()
        self._reply = reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["exchange"].code = self._reply.code
        await self._reply.send(send, [], scope["state"]["service"].scratch)


async def _service(request: Request) -> Service:
    return cast(Service, request.state.service)


async def _exchange(request: Request) -> Exchange:
    return cast(Exchange, request.state.exchange)


ServiceParam = Annotated[Service, Depends(_service)]
ExchangeParam = Annotated[Exchange, Depends(_exchange)]
Reference = Annotated[str, Path(alias="id", description="A model's id, or an alias.", examples=["late-shipments"])]


async def _refuse_options(exchange: ExchangeParam) -> None:
    from_query(NoOptions, exchange.query)


NO_OPTIONS = [Depends(_refuse_options)]


def new_router() -> APIRouter:
    return APIRouter(generate_unique_id_function=lambda route: to_camel(route.name))


def html(content: bytes, policy: str, headers: Sequence[Header] = ()) -> Response:
    headers = [(b"content-security-policy", policy.encode()), *headers]
    return Answer(Reply(content, 200, b"text/html; charset=utf-8", headers))


def about_model(content: bytes, *model_ids: str, media_type: bytes = JSON) -> Response:
    return Answer(Reply(content, 200, media_type, [model_header(*model_ids)]))
