"""Aliases: the names that apps call, and behind which models change."""

import asyncio
from codecs import BOM_UTF8
from typing import Annotated

import orjson
from fastapi import Path, Response

from oddsmith.api import spec
from oddsmith.api.http.multipart import content_type
from oddsmith.api.http.options import HistoryOptions, NoteOptions, from_query, validate
from oddsmith.api.http.reply import Reply
from oddsmith.api.http.uploads import JSON, AcceptedBody, unsupported
from oddsmith.api.routes.common import NO_OPTIONS, Answer, ExchangeParam, ServiceParam, new_router
from oddsmith.api.telemetry.logs import event
from oddsmith.deployment.compatibility import incompatibilities
from oddsmith.errors import InvalidOption
from oddsmith.schemas.history import HistoryPage
from oddsmith.schemas.service import Alias, AliasList, AliasUpdate

ALIAS_BODY_BYTES = 16 * 1024
ALIAS_BODY = AcceptedBody(frozenset({JSON}), """-X PUT --json '{"model": "ID"}'""")
Name = Annotated[str, Path(description="The alias.", examples=["late-shipments"])]
router = new_router()


@router.get("/aliases", dependencies=NO_OPTIONS, **spec.operation("Aliases", AliasList, 409))
async def list_aliases(service: ServiceParam) -> Response:
    """Lists the aliases, by name."""
    file = await asyncio.to_thread(service.store.aliases.read)
    return Answer(Reply.of(AliasList(aliases=[file.alias(name) for name in sorted(file.aliases)])))


@router.put(
    "/aliases/{name}",
    dependencies=NO_OPTIONS,
    **spec.operation("Aliases", Alias, 404, 409, 507, body={JSON: "AliasUpdate"}),
)
async def put_alias(service: ServiceParam, exchange: ExchangeParam, name: Name) -> Response:
    """Points an alias at a model, atomically. A move that would break the alias's callers needs `force`."""
    if content_type(exchange.headers.get(b"content-type", b"")).media_type != JSON:
        raise unsupported(exchange, ALIAS_BODY)
    try:
        keys = orjson.loads((await exchange.read_at_most(ALIAS_BODY_BYTES)).removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError:
        keys = None
    if not isinstance(keys, dict):
        raise InvalidOption('The body must be a JSON object, such as {"model": "ID"}.')
    update = validate(AliasUpdate, keys)
    if update.row_id:
        service.ledger.check_configured()
    alias = await asyncio.to_thread(service.store.aliases.move, name, update, incompatibilities, exchange.caller)
    event("alias set", request_id=exchange.id.decode(), alias=name, model=alias.model, threshold=alias.threshold)
    await service.model_cache.keep_fresh()
    return Answer(Reply.of(alias))


@router.get("/aliases/{name}", dependencies=NO_OPTIONS, **spec.operation("Aliases", Alias, 404, 409))
async def get_alias(service: ServiceParam, name: Name) -> Response:
    """Gives an alias."""
    return Answer(Reply.of((await asyncio.to_thread(service.store.aliases.read)).alias(name)))


@router.get("/aliases/{name}/history", **spec.operation("Aliases", HistoryPage, 404, 409, options=HistoryOptions))
async def get_alias_history(service: ServiceParam, exchange: ExchangeParam, name: Name) -> Response:
    """Lists an alias's moves, changes and held-back models, newest first."""
    options = from_query(HistoryOptions, exchange.query)
    return Answer(Reply.of(await asyncio.to_thread(service.store.aliases.history, name, options.limit, options.cursor)))


@router.delete("/aliases/{name}", **spec.operation("Aliases", None, 404, 409, 507, options=NoteOptions))
async def delete_alias(service: ServiceParam, exchange: ExchangeParam, name: Name) -> Response:
    """Deletes an alias. Its models and its history stay."""
    note = from_query(NoteOptions, exchange.query).note
    await asyncio.to_thread(service.store.aliases.delete, name, exchange.caller, note)
    await service.model_cache.keep_fresh()
    return Answer(Reply(b"", 204))
