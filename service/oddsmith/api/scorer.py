"""Calls that bring a table to a model. A small prediction is answered on the event loop, and the rest in a pool."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, TypeVar, TypeVarTuple

from oddsmith.api.coalescing import MAX_CELLS, Coalescer
from oddsmith.api.http.exchange import Exchange, preferred
from oddsmith.api.http.multipart import ContentType, content_type
from oddsmith.api.http.options import from_query, query_pairs, typed
from oddsmith.api.http.reply import JSON as JSON_TYPE
from oddsmith.api.http.reply import Reply
from oddsmith.api.http.spool import MEMORY_BYTES
from oddsmith.api.http.uploads import JSON, TABLE_TYPES, AcceptedBody, Upload, Uploads
from oddsmith.api.inputs import content_of, no_table
from oddsmith.api.model_cache import CachedModel, ModelCache, ResolvedModel
from oddsmith.api.pool import tasks
from oddsmith.api.pool.pool import Pool
from oddsmith.api.recorder import Recorder
from oddsmith.api.telemetry.metrics import Metrics
from oddsmith.deployment.monitoring.moments import predicted_at
from oddsmith.deployment.monitoring.recording import (
    NO_LEDGER,
    PlainRows,
    Recording,
    TableRecords,
    not_recorded,
    required_columns,
)
from oddsmith.errors import Unavailable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions, ReadingOptions
from oddsmith.scoring.predict import PredictReply, plain_reply, predict
from oddsmith.tables import Body, Table, read_table, split_json

Args = TypeVarTuple("Args")
T = TypeVar("T")

CSV = b"text/csv; charset=utf-8"
REPLY_TYPES = (JSON, "text/csv")
PLAIN_TYPES = frozenset({JSON, "text/csv", "text/tab-separated-values", "application/x-ndjson"})
"""Formats that cannot unpack into more than was sent."""
ONLY_THRESHOLD = frozenset({"threshold"})
LOOP_CELLS = 100_000
"""The most work to do on the event loop, as rows times features: a few milliseconds."""
DETAIL_COST = 20
"""How much more a cell costs with reasons or intervals."""
RECORDING_COST = 20
"""And how much more when it is recorded."""
BYTES_PER_CELL = 50
"""How many bytes can be echoed for the cost of scoring one cell."""


def task_model(found: ResolvedModel) -> tasks.TaskModel:
    return tasks.TaskModel(found.model.predictor.id, found.model.document, found.threshold, found.recording)


class Scorer:
    def __init__(
        self,
        model_cache: ModelCache,
        pool: Pool,
        uploads: Uploads,
        metrics: Metrics,
        limits: Limits,
        recorder: Recorder,
    ) -> None:
        self._recorder = recorder
        self._model_cache = model_cache
        self._pool = pool
        self._uploads = uploads
        self._metrics = metrics
        self._limits = limits
        self._coalescer = Coalescer()
        self._loop_bytes = min(MEMORY_BYTES, limits.max_json_bytes, limits.max_file_bytes)

    async def predict(self, exchange: Exchange, reference: str) -> Reply:
        """A small, plain body is read here. Any other is uploaded for the pool."""
        found = self._model_cache.cached(reference) or await self._model_cache.find(reference)
        headers = exchange.headers
        as_csv = preferred(headers.get(b"accept", b""), REPLY_TYPES) == "text/csv"
        declared = content_type(headers.get(b"content-type", b""))
        plain = declared.media_type in PLAIN_TYPES and b"content-encoding" not in headers
        if plain and await exchange.fits(self._loop_bytes):
            result = await self._predict_small(exchange, found, declared, as_csv)
        else:
            result = await self.in_pool(exchange, PredictOptions, tasks.predict, task_model(found), as_csv)
            self._note_recording(found, result)
        self._metrics.count_prediction(found.alias_name, result.probabilities, result.notices)
        told = [(b"oddsmith-model", found.model.predictor.id.encode())]
        if as_csv and result.notices:
            told.append((b"oddsmith-notices", ", ".join(dict.fromkeys(each.code for each in result.notices)).encode()))
        return Reply(result.content, 200, CSV if as_csv else JSON_TYPE, told)

    async def in_pool(
        self,
        exchange: Exchange,
        kind: type[ReadingOptions],
        task: Callable[[tasks.Context, bytes, Upload, *Args], T],
        *args: *Args,
    ) -> T:
        """Receives the table, and runs a task on it."""
        typed(kind, query_pairs(exchange.query))  # A misspelt option is refused before the upload.
        self._pool.check_room()
        with ExitStack() as held:
            upload = await self._uploads.receive(exchange, AcceptedBody(TABLE_TYPES, "-F file=@orders.csv"), held)
            return await exchange.unless_hung_up(self._pool.run(task, exchange.query, upload, *args))

    async def _predict_small(
        self, exchange: Exchange, found: ResolvedModel, declared: ContentType, as_csv: bool
    ) -> PredictReply:
        """The cheapest way that can answer: together with other requests, alone on the event loop, or in the pool."""
        predictor, content = found.model.predictor, await exchange.read()
        recording, plain, ids = found.recording, None, list[str]()
        if declared.media_type != JSON:
            keys, cells = None, None
        elif recording is None:
            keys, cells = predictor.typed_rows.split(content)
        else:
            plain = _plain_rows(found.model, recording)
            keys, cells, ids = plain.split(content)
        options, failure = from_query(PredictOptions, exchange.query, keys), None
        if cells and len(cells) <= MAX_CELLS and not as_csv and options.model_fields_set <= ONLY_THRESHOLD:
            probabilities = await self._coalescer.score(predictor, cells)
            if probabilities is not None:
                threshold = predictor.threshold(options.threshold, found.threshold)
                if plain:
                    failure = await self._recorder.record(plain.records(ids, cells, probabilities, threshold))
                if failure is None:
                    return plain_reply(predictor, probabilities, threshold)
        body = Body(content, declared.media_type, declared.charset)
        table, options = self._read_on_loop(exchange, found, body, options, None if recording else cells)
        cost = (DETAIL_COST if options.explain or options.intervals else 1) + (RECORDING_COST if recording else 0)
        work = table.row_count * found.model.width * cost
        work += len(options.keep or ()) * len(content) // BYTES_PER_CELL  # At worst, each is the whole body again.
        if work <= LOOP_CELLS:
            at = predicted_at(options.at)
            result = predict(predictor, table, options, found.threshold)
            if recording:
                records = TableRecords(recording, result, at)
                if records.count and failure is None:
                    failure = await self._recorder.record([each for batch in records.batches() for each in batch])
                result.notices[:0] = [*([not_recorded(records.count, failure)] if failure else []), *records.notices]
            elif at:
                result.notices.insert(0, NO_LEDGER)
            return result.reply(as_csv)
        task = self._pool.run(tasks.predict, exchange.query, Upload(body, [], ""), task_model(found), as_csv)
        reply = await exchange.unless_hung_up(task)
        self._note_recording(found, reply)
        return reply

    def _note_recording(self, found: ResolvedModel, reply: PredictReply) -> None:
        """Health follows the pool's commits too."""
        if found.recording and any(notice.code == "not_recorded" for notice in reply.notices):
            self._recorder.note(Unavailable("A large table could not be recorded."))

    def _read_on_loop(
        self, exchange: Exchange, found: ResolvedModel, body: Body, options: PredictOptions, cells: list[Any] | None
    ) -> tuple[Table, PredictOptions]:
        """The table, and the options with any that a JSON body adds."""
        predictor = found.model.predictor
        if cells and not options.keep:
            return predictor.typed_rows.table(cells), options
        if body.media_type != JSON:
            return read_table(
                body, options, required_columns(predictor, found.recording, options), self._limits
            ), options
        keys, table = split_json(content_of(body), self._limits)
        options = from_query(PredictOptions, exchange.query, keys)
        if table is None:
            raise no_table()
        return table, options


def _plain_rows(model: CachedModel, recording: Recording) -> PlainRows:
    if recording not in model.plain_rows:
        model.plain_rows[recording] = PlainRows(recording, model.predictor)
    return model.plain_rows[recording]
