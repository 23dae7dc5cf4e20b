"""Every route of the contract. Each is thin: it reads its options, and calls one part of the service."""

import asyncio
from contextlib import ExitStack
from importlib.metadata import version
from typing import Annotated, cast

import orjson
from fastapi import APIRouter, Depends, Path, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic.alias_generators import to_camel
from starlette.types import Receive, Scope, Send

from oddsmith.api import spec, tasks
from oddsmith.api.calls import Call, Reply, created
from oddsmith.api.logs import event
from oddsmith.api.options import DetailOptions, ExportOptions, NoOptions, PageOptions, from_query, validate
from oddsmith.api.scoring import subject_of
from oddsmith.api.service import Service
from oddsmith.api.training import CUT_OFF
from oddsmith.api.unwrapping import content_type
from oddsmith.api.uploads import FORM, JSON, Accepts, unsupported
from oddsmith.errors import InvalidModel, InvalidOption
from oddsmith.models.brief import brief_json
from oddsmith.models.lineage import incompatibilities
from oddsmith.schemas.columns import Columns, ColumnsOptions
from oddsmith.schemas.evaluation import Drift, Evaluation
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions, TrainOptions
from oddsmith.schemas.prediction import Prediction
from oddsmith.schemas.scoring import ModelFile
from oddsmith.schemas.service import Alias, AliasList, AliasUpdate, Health, Job, ModelPage
from oddsmith.web import STATIC, page_policy, report_policy

VERSION = version("oddsmith")
ALIAS_BODY_BYTES = 16 * 1024
HTML = b"text/html; charset=utf-8"
ALIAS_BODY = Accepts(frozenset({JSON}), """-X PUT --json '{"model": "ID"}'""")
MODEL_BODY = Accepts(frozenset({JSON, FORM}), "-F file=@model.json", json_is_file=True)


class Answer(Response):
    """A Reply, as FastAPI wants it."""

    def __init__(self, reply: Reply) -> None:
        super().__init__()
        self._reply = reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["state"]["call"].code = self._reply.code
        await self._reply.send(send, [])


async def _service(request: Request) -> Service:
    return cast(Service, request.state.service)


async def _call(request: Request) -> Call:
    return cast(Call, request.state.call)


Serving = Annotated[Service, Depends(_service)]
Calling = Annotated[Call, Depends(_call)]
Reference = Annotated[str, Path(alias="id", description="A model's id, or an alias.", examples=["late-shipments"])]
ModelId = Annotated[str, Path(alias="id", description="A model's id.", examples=["01JGZ8X3V7Q2M5T9R4K6W1B0CD"])]
JobId = Annotated[str, Path(alias="id", description="A job's id.", examples=["01JGZ8X3V6H8N2P4S7Y5E3A9FG"])]
Name = Annotated[str, Path(description="The alias.", examples=["late-shipments"])]


async def _refuse_options(call: Calling) -> None:
    from_query(NoOptions, call.query)


NO_OPTIONS = [Depends(_refuse_options)]
router = APIRouter(generate_unique_id_function=lambda route: to_camel(route.name))


@router.post("/train", **spec.training(Model, TrainOptions))
async def train(service: Serving, call: Calling) -> Response:
    """Learns to predict a yes/no column from the others, and stores the model before answering."""
    return Answer(await service.trainer.train(call))


@router.post("/columns", **spec.on_table("Training", Columns, ColumnsOptions))
async def list_columns(service: Serving, call: Calling) -> Response:
    """Shows how a table's columns are read, to help in choosing the target. Nothing is stored."""
    return Answer(Reply(await service.scorer.in_pool(call, ColumnsOptions, tasks.list_columns)))


@router.post("/models/{id}/predict", **spec.on_table("Scoring", Prediction, PredictOptions, 404, 409, also="text/csv"))
async def predict(service: Serving, call: Calling, reference: Reference) -> Response:
    """Gives each row's probability and label. With `Accept: text/csv`, the answer is CSV."""
    return Answer(await service.scorer.predict(call, reference))  # The gateway makes this call ahead of the router.


@router.post("/models/{id}/evaluate", **spec.on_table("Scoring", Evaluation, EvaluateOptions, 404, 409))
async def evaluate(service: Serving, call: Calling, reference: Reference) -> Response:
    """Compares the model's predictions with the outcomes in the table."""
    subject = subject_of(await service.catalog.find(reference))
    return Answer(Reply(await service.scorer.in_pool(call, EvaluateOptions, tasks.evaluate, subject)))


@router.post("/models/{id}/drift", **spec.on_table("Scoring", Drift, DriftOptions, 404, 409))
async def drift(service: Serving, call: Calling, reference: Reference) -> Response:
    """Measures how far a table, which needs no target, has moved from the training rows."""
    subject = subject_of(await service.catalog.find(reference))
    return Answer(Reply(await service.scorer.in_pool(call, DriftOptions, tasks.measure_drift, subject)))


@router.get("/models", **spec.operation("Models", ModelPage, options=PageOptions))
async def list_models(service: Serving, call: Calling) -> Response:
    """Lists the models, newest first."""
    options = from_query(PageOptions, call.query)
    return Answer(Reply.of(await asyncio.to_thread(service.store.models.page, options.limit, options.cursor)))


@router.post("/models", dependencies=NO_OPTIONS, **spec.importing(Model))
async def import_model(service: Serving, call: Calling) -> Response:
    """Stores a JSON export under a new id."""
    with service.scoring_pool.place(), ExitStack() as held:
        upload = await service.uploads.receive(call, MODEL_BODY, held)
        validate(NoOptions, dict(upload.fields))
        if upload.body is None:
            raise InvalidModel("The request has no model. Send what GET /models/{id}/export gave.")
        stored = await call.unless_hung_up(service.scoring_pool.run(tasks.import_model, upload.body))
    event("model stored", request_id=call.id.decode(), model=stored.id)
    return Answer(created(stored.id, stored.reply))


@router.get("/models/{id}", **spec.operation("Models", Model, 404, 409, options=DetailOptions))
async def get_model(service: Serving, call: Calling, reference: Reference) -> Response:
    """Gives the model, as training did."""
    options = from_query(DetailOptions, call.query)
    cached, _ = await service.catalog.find(reference)
    model = cached.predictor.file.model
    return Answer(Reply.of(model) if options.detail == "full" else Reply(brief_json(model)))


@router.delete("/models/{id}", dependencies=NO_OPTIONS, **spec.operation("Models", None, 404, 409, 507))
async def delete_model(service: Serving, model_id: ModelId) -> Response:
    """Deletes a model, unless it is an alias's `model` or `previous`."""
    await asyncio.to_thread(service.store.aliases.delete_model, model_id)
    service.catalog.forget(model_id)
    return Answer(Reply(b"", 204))


@router.get("/models/{id}/report", dependencies=NO_OPTIONS, **spec.operation("Models", "text/html", *spec.POOLED))
async def get_report(service: Serving, reference: Reference) -> Response:
    """Gives one self-contained page about the model."""
    subject = subject_of(await service.catalog.find(reference))
    with service.scoring_pool.place():
        return _page(await service.scoring_pool.run(tasks.report, subject), report_policy())


@router.get(
    "/models/{id}/export",
    **spec.operation("Models", ModelFile, *spec.POOLED, options=ExportOptions, also="text/plain"),
)
async def export_model(service: Serving, call: Calling, reference: Reference) -> Response:
    """Gives the whole model as JSON, or as a SQL query that adds `probability` and `label` to a table named `input`."""
    options = from_query(ExportOptions, call.query)
    if options.format == "json" and "dialect" in options.model_fields_set:
        detail = "`dialect` applies to SQL: add format=sql."
        raise InvalidOption(detail, [{"detail": detail, "option": "format"}])
    subject = subject_of(await service.catalog.find(reference))
    if options.format == "json":
        return Answer(Reply(subject.document))
    with service.scoring_pool.place():
        query = await service.scoring_pool.run(tasks.export_sql, subject, options.dialect)
    return Answer(Reply(query, 200, b"text/plain; charset=utf-8"))


@router.get("/aliases", dependencies=NO_OPTIONS, **spec.operation("Aliases", AliasList))
async def list_aliases(service: Serving) -> Response:
    """Lists the aliases, by name."""
    aliases = (await asyncio.to_thread(service.store.aliases.read)).aliases
    return Answer(Reply.of(AliasList(aliases=[aliases[name] for name in sorted(aliases)])))


@router.put(
    "/aliases/{name}",
    dependencies=NO_OPTIONS,
    **spec.operation("Aliases", Alias, 404, 409, 507, body={JSON: "AliasUpdate"}),
)
async def put_alias(service: Serving, call: Calling, name: Name) -> Response:
    """Points an alias at a model, atomically. A move that would break the alias's callers needs `force`."""
    if content_type(call.headers.get(b"content-type", b"")).media_type != JSON:
        raise unsupported(call, ALIAS_BODY)
    try:
        keys = orjson.loads(await call.read_at_most(ALIAS_BODY_BYTES))
    except orjson.JSONDecodeError:
        keys = None
    if not isinstance(keys, dict):
        raise InvalidOption('The body must be a JSON object, such as {"model": "ID"}.')
    alias = await asyncio.to_thread(service.store.aliases.move, name, validate(AliasUpdate, keys), incompatibilities)
    event("alias set", request_id=call.id.decode(), alias=name, model=alias.model, threshold=alias.threshold)
    await service.catalog.keep_fresh()
    return Answer(Reply.of(alias))


@router.get("/aliases/{name}", dependencies=NO_OPTIONS, **spec.operation("Aliases", Alias, 404))
async def get_alias(service: Serving, name: Name) -> Response:
    """Gives an alias."""
    return Answer(Reply.of((await asyncio.to_thread(service.store.aliases.read)).alias(name)))


@router.delete("/aliases/{name}", dependencies=NO_OPTIONS, **spec.operation("Aliases", None, 404, 507))
async def delete_alias(service: Serving, name: Name) -> Response:
    """Deletes an alias. Its models stay."""
    await asyncio.to_thread(service.store.aliases.delete, name)
    await service.catalog.keep_fresh()
    return Answer(Reply(b"", 204))


@router.get("/jobs/{id}", dependencies=NO_OPTIONS, **spec.operation("Jobs", Job, 404))
async def get_job(service: Serving, job_id: JobId) -> Response:
    """Gives a job's state and progress."""
    return Answer(Reply.of(await asyncio.to_thread(service.store.jobs.get, job_id, CUT_OFF)))


@router.delete("/jobs/{id}", dependencies=NO_OPTIONS, **spec.operation("Jobs", Job, 404, 507))
async def cancel_job(service: Serving, job_id: JobId) -> Response:
    """Cancels a job, and gives its state. One that has ended stays as it is."""
    return Answer(Reply.of(await asyncio.to_thread(service.store.jobs.cancel, job_id, CUT_OFF)))


@router.get("/health", **spec.operation("Service", Health, public=True))
async def get_health(service: Serving) -> Response:
    """Answers once the service is ready."""
    health = Health(
        status="degraded" if service.catalog.degraded else "ok",
        version=VERSION,
        keys_required=service.settings.keys_required,
    )
    return Answer(Reply.of(health))


@router.get("/metrics", **spec.operation("Service", "text/plain"))
async def get_metrics(service: Serving) -> Response:
    """Gives the metrics of all workers, as Prometheus text."""
    service.publish_metrics()
    return Answer(Reply(await asyncio.to_thread(service.metrics.scrape), 200, CONTENT_TYPE_PLAIN_0_0_4.encode()))


@router.get("/", include_in_schema=False)
def get_page() -> Response:
    return _page((STATIC / "index.html").read_bytes(), page_policy())


def _page(content: bytes, policy: str) -> Response:
    return Answer(Reply(content, 200, HTML, [(b"content-security-policy", policy.encode())]))
