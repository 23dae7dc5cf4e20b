"""The work that runs in a pool's process. Each task takes paths or small values, and returns a reply's bytes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from oddsmith.api.brief import brief_json
from oddsmith.api.http.uploads import JSON, Upload
from oddsmith.api.inputs import Options, TableRequest, content_of, open_body, open_upload, parts_of, read_options
from oddsmith.api.planning import TrainingPlan, without_row_id
from oddsmith.api.settings import Settings
from oddsmith.api.typed_request import typed_request
from oddsmith.deployment import compare as comparison
from oddsmith.deployment import promotion
from oddsmith.deployment.monitoring import retraining
from oddsmith.deployment.monitoring.calendar import calendar_features
from oddsmith.deployment.monitoring.moments import predicted_at
from oddsmith.deployment.monitoring.recording import NO_LEDGER, Recording, TableRecords, required_columns
from oddsmith.deployment.monitoring.shelf import Shelf
from oddsmith.errors import Fault
from oddsmith.evaluation import drift
from oddsmith.evaluation import evaluate as evaluation
from oddsmith.export import importing
from oddsmith.schemas.columns import ColumnsOptions
from oddsmith.schemas.comparison import CompareOptions
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions, SqlDialect, TrainOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring import predict as prediction
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.replies import PredictReply, reply_of
from oddsmith.store import Store, open_blobs
from oddsmith.store.ids import new_id
from oddsmith.store.ledger import LazyLedger
from oddsmith.tables import Body
from oddsmith.training import pipeline, preview
from oddsmith.web import render_report

MAX_FILE_NAME = 255


class TaskModel(NamedTuple):
    """The model that a task is about. It travels with the task, which so needs nothing from the store."""

    id: str
    document: bytes
    threshold: float | None
    """The alias's."""
    recording: Recording | None = None


class Context:
    """What a process keeps from one task to the next."""

    def __init__(self, settings: Settings, report: Callable[[float], None]) -> None:
        self.settings = settings
        self.limits = settings.limits()
        self.ledger = LazyLedger(settings.store, settings.database)
        self.store = Store(open_blobs(settings.store), settings.job_lease_seconds, self.ledger)
        self.shelf = Shelf(self.store.models)
        self.report = report
        self._last: Predictor | None = None

    def predictor(self, model: TaskModel) -> Predictor:
        if self._last is None or self._last.id != model.id:
            self._last = Predictor(ModelFile.model_validate_json(model.document))
        return self._last


class StoredReply(NamedTuple):
    id: str
    reply: bytes


class TrainedReply(NamedTuple):
    id: str
    reply: bytes
    serving: str | None
    """The alias's model, against which it was judged."""
    conflicts: list[str]
    faults: list[Fault]


def options_of(context: Context, kind: type[Options], query: bytes, upload: Upload) -> Options:
    return read_options(kind, query, upload, context.limits)


def train(context: Context, plan: TrainingPlan, upload: Upload, model_id: str) -> TrainedReply:
    """The model is stored already where this is the retry of an attempt that was cut off at the very end."""
    options, models = plan.options, context.store.models
    old = None if options.alias is None else context.store.aliases.deployed(options.alias)
    serving = old.serving.model.id if old else None
    if serving in (None, model_id) and models.exists(model_id):  # Otherwise it has still to pass the checks.
        return TrainedReply(model_id, brief_json(models.load(model_id).file.model), serving, [], [])

    recorded_by = None
    if options.ledger is None:
        request = TableRequest(options, open_body(upload, context.limits)[1])
    else:
        recorded_by = models.load(context.store.aliases.read().alias(options.ledger).model).file
        table = retraining.ledger_table(context.ledger.open(), options.ledger, Predictor(recorded_by), options)
        request = TableRequest(options, table)
    with parts_of(request, partial(promotion.required_columns, old), context.settings) as (parts, head):

        def fit(options: TrainOptions) -> ModelFile:
            file = pipeline.train(parts, head, options, model_id, context.limits, context.report)
            return file if recorded_by is None else retraining.spelled_like(recorded_by, file)

        options = without_row_id(plan, head)
        file, conflicts, faults = promotion.train_candidate(fit, parts, head, options, plan.second_chances, old)
    file_name = (upload.body and upload.body.filename) or ""
    origin = {"note": options.note or None, "file_name": file_name[-MAX_FILE_NAME:] or None}
    file = file.model_copy(update={"model": file.model.model_copy(update=origin)})
    if not models.save(file):
        file = models.load(model_id).file
    return TrainedReply(model_id, brief_json(file.model), serving, conflicts, faults)


def list_columns(context: Context, query: bytes, upload: Upload) -> bytes:
    request = open_upload(ColumnsOptions, query, upload, context.limits)
    table = request.table(preview.required_columns, context.limits)
    return preview.list_columns(table, request.options).model_dump_json().encode()


def import_model(context: Context, body: Body) -> StoredReply:
    file = importing.import_model(content_of(body), new_id(), context.limits)
    context.store.models.save(file)
    return StoredReply(file.model.id, brief_json(file.model))


def predict(context: Context, query: bytes, upload: Upload, model: TaskModel, as_csv: bool) -> PredictReply:
    predictor = context.predictor(model)
    body, typed = upload.body, None
    if body and body.media_type == JSON:
        typed = typed_request(predictor, model.recording, query, content_of(body))
    if typed:
        request = TableRequest(typed.options, typed.form.table(typed.cells))
    else:
        request = open_upload(PredictOptions, query, upload, context.limits)
    at = predicted_at(request.options.at)
    table = request.table(partial(required_columns, predictor, model.recording), context.limits)
    result = prediction.predict(predictor, table, request.options, model.threshold)
    if model.recording:
        result.notices[:0] = TableRecords(model.recording, result, at).commit(context.ledger)
    elif at:
        result.notices.insert(0, NO_LEDGER)
    return reply_of(result, as_csv)


def evaluate(context: Context, query: bytes, upload: Upload, model: TaskModel) -> bytes:
    predictor = context.predictor(model)
    request = open_upload(EvaluateOptions, query, upload, context.limits)
    with parts_of(request, predictor.required_columns, context.settings) as (parts, head):
        evaluated = evaluation.evaluate(predictor, parts, head, request.options, model.threshold)
    return evaluated.model_dump_json().encode()


def compare(context: Context, query: bytes, upload: Upload, models: list[TaskModel]) -> bytes:
    contenders = [comparison.Contender(context.predictor(model), model.threshold) for model in models]
    request = open_upload(CompareOptions, query, upload, context.limits)
    table = request.table(partial(comparison.required_columns, contenders), context.limits)
    return comparison.compare(contenders, table, request.options).model_dump_json().encode()


def measure_drift(context: Context, query: bytes, upload: Upload, model: TaskModel) -> bytes:
    predictor = context.predictor(model)
    request = open_upload(DriftOptions, query, upload, context.limits)
    table = request.table(predictor.required_columns, context.limits)
    calendar = calendar_features(predictor.file.model)
    return drift.drift(predictor, table, request.options, calendar).model_dump_json().encode()


def report(context: Context, model: TaskModel) -> bytes:
    file = context.predictor(model).file
    return render_report(file.model, model.threshold, averaged=bool(file.scoring.groups)).encode()


def export_sql(context: Context, model: TaskModel, dialect: SqlDialect) -> bytes:
    from oddsmith.export.sql import query  # sqlglot is slow to import, and the server has no use for it.

    file = context.predictor(model).file
    if model.threshold is not None:  # The query labels rows as predict does through the same alias.
        file = file.model_copy(update={"model": file.model.model_copy(update={"threshold": model.threshold})})
    return query.export_sql(file, dialect).encode()
