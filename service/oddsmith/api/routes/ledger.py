"""An alias's ledger: its outcomes, its recorded predictions and its performance."""

import asyncio

from fastapi import Response

from oddsmith.api import spec
from oddsmith.api.http.exchange import preferred
from oddsmith.api.http.options import from_query
from oddsmith.api.http.reply import JSON, Reply
from oddsmith.api.pool import ledger_tasks
from oddsmith.api.routes.aliases import Name
from oddsmith.api.routes.common import Answer, ExchangeParam, ServiceParam, about_model, new_router
from oddsmith.api.scorer import CSV, task_model
from oddsmith.api.service import Service
from oddsmith.api.telemetry.logs import event
from oddsmith.deployment.monitoring.lookup import Format, look_up
from oddsmith.deployment.monitoring.moments import span_of
from oddsmith.deployment.monitoring.recording import Recording
from oddsmith.errors import InvalidOption
from oddsmith.schemas import ledger as schema
from oddsmith.store.aliases import is_name, not_recording
from oddsmith.tables.read import PARQUET

FORMATS: dict[str, tuple[Format, bytes]] = {
    "application/json": ("json", JSON),
    "text/csv": ("csv", CSV),
    PARQUET: ("parquet", PARQUET.encode()),
}
LEDGER = (404, 409, 507)
router = new_router()


@router.post(
    "/aliases/{name}/outcomes", **spec.on_table("Ledger", schema.OutcomesReceipt, schema.OutcomesOptions, 404, 409)
)
async def send_outcomes(service: ServiceParam, exchange: ExchangeParam, name: Name) -> Response:
    """Takes a table of row ids and what happened. Sending it again changes nothing, and a correction replaces."""
    alias = (await asyncio.to_thread(service.store.aliases.read)).alias(name)
    if alias.row_id is None:
        raise not_recording(name)
    model, recording = task_model(await service.model_cache.find(alias.model)), Recording(name, alias.row_id)
    content = await service.scorer.in_pool(
        exchange, schema.OutcomesOptions, ledger_tasks.take_outcomes, model, recording
    )
    service.watch.wake()
    return about_model(content, model.id)


@router.get(
    "/aliases/{name}/predictions",
    **spec.operation(
        "Ledger",
        schema.PredictionPage,
        *LEDGER,
        413,
        429,
        options=schema.LookupOptions,
        also="text/csv",
        binary=PARQUET,
    ),
)
async def list_predictions(service: ServiceParam, exchange: ExchangeParam, name: Name) -> Response:
    """Lists recorded predictions, newest first, as JSON or, by `Accept`, as CSV or Parquet. They outlast the alias."""
    options = from_query(schema.LookupOptions, exchange.query)
    format, media_type = FORMATS[preferred(exchange.headers.get(b"accept", b""), tuple(FORMATS))]
    serving = await _serving(service, name)
    if format == "json" and (options.row_id or not options.explain):
        listing = await asyncio.to_thread(
            lambda: look_up(service.ledger.open(), service.shelf, name, serving, options, format)
        )
    else:
        work = service.scoring_pool.run(ledger_tasks.look_up, name, serving, options, format)
        listing = await exchange.unless_hung_up(work)
    headers = [(b"oddsmith-next", listing.next.encode())] if listing.next else []
    return Answer(Reply(listing.content, 200, media_type, headers))


@router.delete(
    "/aliases/{name}/predictions", **spec.operation("Ledger", schema.Erasure, *LEDGER, options=schema.ErasureOptions)
)
async def erase_predictions(service: ServiceParam, exchange: ExchangeParam, name: Name) -> Response:
    """Erases one case's predictions, or all up to a date, with their outcomes."""
    options = from_query(schema.ErasureOptions, exchange.query)
    if options.row_id is None and options.to is None:
        raise InvalidOption.about("Say what to erase: give `row_id`, `to` or both.", option="row_id")
    span = span_of(None, options.to)
    await _serving(service, name)
    ledger = await asyncio.to_thread(service.ledger.open)
    predictions, outcomes = await asyncio.to_thread(ledger.erase, name, options.row_id, span)
    event("predictions erased", request_id=exchange.id.decode(), alias=name, by=exchange.caller, count=predictions)
    await asyncio.to_thread(ledger.purge)
    service.watch.wake()
    return Answer(Reply.of(schema.Erasure(predictions=predictions, outcomes=outcomes)))


@router.get(
    "/aliases/{name}/performance",
    **spec.operation("Ledger", schema.Performance, *LEDGER, 413, 429, options=schema.PerformanceOptions),
)
async def get_performance(service: ServiceParam, exchange: ExchangeParam, name: Name) -> Response:
    """Gives the figures of the predictions as they were served, by day, week or month, with alerts."""
    options = from_query(schema.PerformanceOptions, exchange.query)
    span = span_of(options.start, options.to)
    await _serving(service, name)
    work = service.scoring_pool.run(ledger_tasks.measure_performance, name, options.period, span)
    content = await exchange.unless_hung_up(work)
    service.watch.wake()
    return Answer(Reply(content))


async def _serving(service: Service, name: str) -> str | None:
    """The alias's model. Refuses a name that neither records nor ever has."""

    def find() -> str | None:
        file, ledger = service.store.aliases.read(), service.ledger
        alias = file.aliases.get(name)
        if not (alias and alias.row_id) and not (is_name(name) and ledger.may_exist and ledger.open().days(name)):
            raise not_recording(file.alias(name).name)
        return alias.model if alias else None

    return await asyncio.to_thread(find)
