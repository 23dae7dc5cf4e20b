"""Stored models: listing, reading, importing, exporting and deleting them."""

import asyncio
from contextlib import ExitStack
from typing import Annotated

from fastapi import Path, Response

from oddsmith.api import spec
from oddsmith.api.brief import brief_json
from oddsmith.api.http.options import DetailOptions, ExportOptions, NoOptions, PageOptions, from_query, validate
from oddsmith.api.http.reply import Reply, created, model_header
from oddsmith.api.http.uploads import FORM, JSON, AcceptedBody
from oddsmith.api.pool import tasks
from oddsmith.api.routes.common import (
    NO_OPTIONS,
    Answer,
    ExchangeParam,
    Reference,
    ServiceParam,
    about_model,
    html,
    new_router,
)
from oddsmith.api.scorer import task_model
from oddsmith.api.telemetry.logs import event
from oddsmith.errors import InvalidModel, InvalidOption
from oddsmith.schemas.model import Model
from oddsmith.schemas.scoring import ModelFile
from oddsmith.schemas.service import ModelPage
from oddsmith.web import report_policy

MODEL_BODY = AcceptedBody(frozenset({JSON, FORM}), "-F file=@model.json", json_is_file=True)
ModelId = Annotated[str, Path(alias="id", description="A model's id.", examples=["01JGZ8X3V7Q2M5T9R4K6W1B0CD"])]
router = new_router()


@router.get("/models", **spec.operation("Models", ModelPage, options=PageOptions))
async def list_models(service: ServiceParam, exchange: ExchangeParam) -> Response:
    """Lists the models, newest first."""
    options = from_query(PageOptions, exchange.query)
    return Answer(Reply.of(await asyncio.to_thread(service.store.model_page, options.limit, options.cursor)))


@router.post("/models", dependencies=NO_OPTIONS, **spec.importing(Model))
async def import_model(service: ServiceParam, exchange: ExchangeParam) -> Response:
    """Stores a JSON export under a new id."""
    service.scoring_pool.check_room()
    with ExitStack() as held:
        upload = await service.uploads.receive(exchange, MODEL_BODY, held)
        validate(NoOptions, dict(upload.fields))
        if upload.body is None:
            raise InvalidModel("The request has no model. Send what GET /models/{id}/export gave.")
        stored = await exchange.unless_hung_up(service.scoring_pool.run(tasks.import_model, upload.body))
    event("model stored", request_id=exchange.id.decode(), model=stored.id)
    return Answer(created(stored.id, stored.reply))


@router.get("/models/{id}", **spec.operation("Models", Model, 404, 409, options=DetailOptions))
async def get_model(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Gives the model, as training did."""
    options = from_query(DetailOptions, exchange.query)
    model = (await service.model_cache.find(reference)).model.predictor.file.model
    return about_model(model.model_dump_json().encode() if options.detail == "full" else brief_json(model), model.id)


@router.delete("/models/{id}", dependencies=NO_OPTIONS, **spec.operation("Models", None, 404, 409, 507))
async def delete_model(service: ServiceParam, model_id: ModelId) -> Response:
    """Deletes a model, unless it is an alias's `model` or `previous`."""
    await asyncio.to_thread(service.store.aliases.delete_model, model_id)
    service.model_cache.forget(model_id)
    return Answer(Reply(b"", 204))


@router.get("/models/{id}/report", dependencies=NO_OPTIONS, **spec.operation("Models", "text/html", *spec.POOLED))
async def get_report(service: ServiceParam, reference: Reference) -> Response:
    """Gives one self-contained page about the model."""
    model = task_model(await service.model_cache.find(reference))
    return html(await service.scoring_pool.run(tasks.report, model), report_policy(), [model_header(model.id)])


@router.get(
    "/models/{id}/export", **spec.operation("Models", ModelFile, *spec.POOLED, options=ExportOptions, also="text/plain")
)
async def export_model(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Gives the whole model as JSON, or as a SQL query that adds `probability` and `label` to a table named `input`."""
    options = from_query(ExportOptions, exchange.query)
    if options.format == "json" and "dialect" in options.model_fields_set:
        detail = "`dialect` applies to SQL: add format=sql."
        raise InvalidOption.about(detail, option="format")
    model = task_model(await service.model_cache.find(reference))
    if options.format == "json":
        return about_model(model.document, model.id)
    query = await service.scoring_pool.run(tasks.export_sql, model, options.dialect)
    return about_model(query, model.id, media_type=b"text/plain; charset=utf-8")
