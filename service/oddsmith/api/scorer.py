"""Calls that bring a table to a model. A small prediction is answered on the event loop, and the rest in a pool."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TypeVar, TypeVarTuple

from oddsmith.api.coalescing import MAX_CELLS, Coalescer
from oddsmith.api.http.exchange import Exchange, preferred
from oddsmith.api.http.multipart import content_type
from oddsmith.api.http.options import query_pairs, typed
from oddsmith.api.http.reply import JSON as JSON_TYPE
from oddsmith.api.http.reply import Reply
from oddsmith.api.http.spool import MEMORY_BYTES
from oddsmith.api.http.uploads import JSON, TABLE_TYPES, AcceptedBody, Upload, Uploads
from oddsmith.api.inputs import open_upload
from oddsmith.api.loop_budget import LoopBudget, OverBudget
from oddsmith.api.model_cache import ModelCache, ResolvedModel
from oddsmith.api.pool import tasks
from oddsmith.api.pool.pool import Pool
from oddsmith.api.recorder import Recorder
from oddsmith.api.telemetry.metrics import Metrics
from oddsmith.api.typed_request import TypedRequest, typed_request
from oddsmith.deployment.monitoring.moments import predicted_at
from oddsmith.deployment.monitoring.recording import (
    NO_LEDGER,
    TableRecords,
    not_recorded,
    required_columns,
    typed_ids,
    typed_records,
)
from oddsmith.errors import Unavailable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions, ReadingOptions
from oddsmith.scoring.predict import predict
from oddsmith.scoring.replies import PredictReply, reply_of, with_notice
from oddsmith.store.ledger.records import Record
from oddsmith.tables import Body

Args = TypeVarTuple("Args")
T = TypeVar("T")

CSV = b"text/csv; charset=utf-8"
REPLY_TYPES = (JSON, "text/csv")
PLAIN_TYPES = frozenset({JSON, "text/csv", "text/tab-separated-values", "application/x-ndjson"})
"""Formats that cannot unpack into more than was sent."""
LOOP_CELLS = 100_000
"""The most work to begin on the event loop, as rows times features: a few milliseconds."""
DETAIL_COST = 8
"""How much more a cell costs with reasons or intervals."""
RECORDING_COST = 20
"""And how much more when it is recorded."""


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
        self._budget = LoopBudget()
        self._coalescer = Coalescer(self._budget)
        self._loop_bytes = min(MEMORY_BYTES, limits.max_json_bytes, limits.max_file_bytes)

    async def predict(self, exchange: Exchange, reference: str) -> Reply:
        """By the cheapest way that can answer: together with other requests, alone, or as an upload for the pool."""
        found = self._model_cache.cached(reference) or await self._model_cache.find(reference)
        headers = exchange.headers
        as_csv = preferred(headers.get(b"accept", b""), REPLY_TYPES) == "text/csv"
        declared = content_type(headers.get(b"content-type", b""))
        plain = declared.media_type in PLAIN_TYPES and b"content-encoding" not in headers
        if plain and await exchange.fits(self._loop_bytes):
            content, request, result = await exchange.read(), None, None
            if declared.media_type == JSON:
                request = typed_request(found.model.predictor, found.recording, exchange.query, content)
            if request and request.kin and len(request.cells) <= MAX_CELLS and not as_csv:
                result = await self._together(found, request)
            if result is None:
                body = Body(content, declared.media_type, declared.charset)
                result = await self._alone(exchange, found, body, request, as_csv)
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

    async def _together(self, found: ResolvedModel, request: TypedRequest) -> PredictReply | None:
        """None if the request must be scored on its own."""
        predictor, recording = found.model.predictor, found.recording
        ids = typed_ids(recording, request.form, request.cells) if recording else []
        if ids is None:
            return None
        threshold = predictor.threshold(request.options.threshold, found.threshold)
        reply = await self._coalescer.score(predictor, request, threshold)
        if reply and recording:
            records = typed_records(recording.alias, predictor, ids, request.cells, reply.probabilities, threshold)
            if failure := await self._recorder.record(records):
                return with_notice(reply, not_recorded(len(records), failure))
        return reply

    async def _alone(
        self, exchange: Exchange, found: ResolvedModel, body: Body, request: TypedRequest | None, as_csv: bool
    ) -> PredictReply:
        """On the event loop if that is quick, and otherwise in the pool."""
        with suppress(OverBudget):
            reply, records = self._budget.run(self._on_loop, exchange, found, body, request, as_csv)
            if records and (failure := await self._recorder.record(records)):
                return with_notice(reply, not_recorded(len(records), failure), as_csv)
            return reply
        task = self._pool.run(tasks.predict, exchange.query, Upload(body, [], ""), task_model(found), as_csv)
        reply = await exchange.unless_hung_up(task)
        self._note_recording(found, reply)
        return reply

    def _on_loop(
        self, exchange: Exchange, found: ResolvedModel, body: Body, request: TypedRequest | None, as_csv: bool
    ) -> tuple[PredictReply, list[Record]]:
        predictor = found.model.predictor
        if request:
            table, options = request.form.table(request.cells), request.options
        else:
            opened = open_upload(PredictOptions, exchange.query, Upload(body, [], ""), self._limits)
            table = opened.table(partial(required_columns, predictor, found.recording), self._limits)
            options = opened.options
        cost = (DETAIL_COST if options.explain or options.intervals else 1) + (RECORDING_COST if found.recording else 0)
        if table.row_count * found.model.width * cost > LOOP_CELLS:
            raise OverBudget
        at, records = predicted_at(options.at), []
        result = predict(predictor, table, options, found.threshold)
        if found.recording:
            recorded = TableRecords(found.recording, result, at)
            records = [each for batch in recorded.batches() for each in batch]
            result.notices[:0] = recorded.notices
        elif at:
            result.notices.insert(0, NO_LEDGER)
        return reply_of(result, as_csv), records

    def _note_recording(self, found: ResolvedModel, reply: PredictReply) -> None:
        """Health follows the pool's commits too."""
        if found.recording and any(notice.code == "not_recorded" for notice in reply.notices):
            self._recorder.note(Unavailable("A large table could not be recorded."))
