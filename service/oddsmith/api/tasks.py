"""The work that runs in a pool's process. Each task takes paths or small values, and returns a reply's bytes."""

from collections.abc import Callable
from typing import NamedTuple

from oddsmith.api.inputs import content_of, open_upload, parts_of
from oddsmith.api.metrics import SCORE_BOUNDS, Floats, histogram
from oddsmith.api.planning import plan
from oddsmith.api.settings import Settings
from oddsmith.api.uploads import Upload
from oddsmith.models import columns, drift, evaluation, importing, prediction, training
from oddsmith.models.brief import brief_json
from oddsmith.models.predictor import Predictor
from oddsmith.schemas.base import Notice
from oddsmith.schemas.columns import ColumnsOptions
from oddsmith.schemas.options import Dialect, DriftOptions, EvaluateOptions, PredictOptions, TrainOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.store import Store, open_blobs
from oddsmith.store.ids import new_id
from oddsmith.tables import Body
from oddsmith.web import render_report


class Subject(NamedTuple):
    """The model that a task is about. It travels with the task, which so needs nothing from the store."""

    id: str
    document: bytes
    threshold: float | None
    """The alias's."""


class Context:
    """What a process keeps from one task to the next."""

    def __init__(self, settings: Settings, report: Callable[[float], None]) -> None:
        self.settings = settings
        self.limits = settings.limits()
        self.store = Store(open_blobs(settings.store), settings.job_lease_seconds)
        self.report = report
        self._last: Predictor | None = None

    def predictor(self, subject: Subject) -> Predictor:
        if self._last is None or self._last.id != subject.id:
            self._last = Predictor(ModelFile.model_validate_json(subject.document))
        return self._last


class Stored(NamedTuple):
    id: str
    reply: bytes
    alias: str | None = None
    """The alias that is to point at it."""


class Scored(NamedTuple):
    reply: bytes
    scores: Floats
    """Their histogram."""
    notices: list[Notice]


def train(context: Context, query: bytes, upload: Upload, model_id: str) -> Stored:
    models = context.store.models
    sent = open_upload(TrainOptions, query, upload, context.limits)
    file = None
    if not models.exists(model_id):  # It does where this is the retry of an attempt that was cut off at the very end.
        options = plan(context.store, sent.options)
        with parts_of(sent, options, training.wanted_for_training, context.settings) as (parts, head):
            file = training.train_in_parts(parts, head, options, model_id, context.limits, context.report)
    if file is None or not models.save(file):
        file = models.load(model_id).file
    return Stored(model_id, brief_json(file.model), sent.options.alias)


def list_columns(context: Context, query: bytes, upload: Upload) -> bytes:
    sent = open_upload(ColumnsOptions, query, upload, context.limits)
    table = sent.table(sent.options, columns.wanted_for_columns, context.limits)
    return columns.list_columns(table, sent.options).model_dump_json().encode()


def import_model(context: Context, body: Body) -> Stored:
    file = importing.import_model(content_of(body), new_id(), context.limits)
    context.store.models.save(file)
    return Stored(file.model.id, brief_json(file.model))


def predict(context: Context, query: bytes, upload: Upload, subject: Subject, as_csv: bool) -> Scored:
    predictor = context.predictor(subject)
    sent = open_upload(PredictOptions, query, upload, context.limits)
    table = sent.table(sent.options, predictor.wanted, context.limits)
    predicted = prediction.predict(predictor, table, sent.options, subject.threshold)
    reply = predicted.to_csv() if as_csv else predicted.to_json()
    return Scored(reply, histogram(predicted.probabilities, SCORE_BOUNDS), predicted.notices)


def evaluate(context: Context, query: bytes, upload: Upload, subject: Subject) -> bytes:
    predictor = context.predictor(subject)
    sent = open_upload(EvaluateOptions, query, upload, context.limits)
    with parts_of(sent, sent.options, predictor.wanted, context.settings) as (parts, head):
        evaluated = evaluation.evaluate_in_parts(predictor, parts, head, sent.options, subject.threshold)
    return evaluated.model_dump_json().encode()


def measure_drift(context: Context, query: bytes, upload: Upload, subject: Subject) -> bytes:
    predictor = context.predictor(subject)
    sent = open_upload(DriftOptions, query, upload, context.limits)
    table = sent.table(sent.options, predictor.wanted, context.limits)
    return drift.drift(predictor, table, sent.options).model_dump_json().encode()


def report(context: Context, subject: Subject) -> bytes:
    return render_report(context.predictor(subject).file.model).encode()


def export_sql(context: Context, subject: Subject, dialect: Dialect) -> bytes:
    from oddsmith.models import sql  # sqlglot is slow to import, and the server has no use for it.

    file = context.predictor(subject).file
    if subject.threshold is not None:  # The query labels rows as predict does through the same alias.
        file = file.model_copy(update={"model": file.model.model_copy(update={"threshold": subject.threshold})})
    return sql.export_sql(file, dialect).encode()
