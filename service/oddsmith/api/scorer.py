"""Calls that bring a table to a model. A small prediction is answered on the event loop, and the rest in a pool."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from typing import Any, TypeVar, TypeVarTuple

from oddsmith.api.coalescing import MAX_CELLS, Coalescer
from oddsmith.api.http.exchange import JSON as JSON_TYPE
from oddsmith.api.http.exchange import Exchange, Reply
from oddsmith.api.http.multipart import ContentType, content_type
from oddsmith.api.http.options import from_query, query_pairs, typed
from oddsmith.api.http.uploads import JSON, MEMORY_BYTES, TABLE_TYPES, AcceptedBody, Upload, Uploads
from oddsmith.api.inputs import content_of, no_table
from oddsmith.api.model_cache import ModelCache, ResolvedModel
from oddsmith.api.pool import tasks
from oddsmith.api.pool.pool import Pool
from oddsmith.api.telemetry.metrics import Metrics
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions, ReadingOptions
from oddsmith.scoring.predict import PredictReply, plain_reply, predict
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Body, Table, read_table, split_json

Args = TypeVarTuple("Args")
T = TypeVar("T")

CSV = b"text/csv; charset=utf-8"
PLAIN_TYPES = frozenset({JSON, "text/csv", "text/tab-separated-values", "application/x-ndjson"})
"""Formats that cannot unpack into more than was sent."""
ONLY_THRESHOLD = frozenset({"threshold"})
LOOP_CELLS = 100_000
"""The most work to do on the event loop, as rows times features: a few milliseconds."""
DETAIL_COST = 20
"""How much more a cell costs with reasons or intervals."""
BYTES_PER_CELL = 50
"""How many bytes can be echoed for the cost of scoring one cell."""


def task_model(found: ResolvedModel) -> tasks.TaskModel:
    return tasks.TaskModel(found.model.predictor.id, found.model.document, found.threshold)


@lru_cache(maxsize=64)
def prefers_csv(accept: bytes) -> bool:
    """Whether text/csv is named, and JSON is not named with a higher quality or before it with the same."""
    best, best_quality = "", 0.0
    for choice in accept.decode("latin-1").lower().replace(" ", "").split(","):
        media_type, *parameters = choice.split(";")
        try:
            quality = next((float(part[2:]) for part in parameters if part.startswith("q=")), 1.0)
        except ValueError:
            continue
        if media_type in (JSON, "text/csv") and quality > best_quality:
            best, best_quality = media_type, quality
    return best == "text/csv"


class Scorer:
    def __init__(self, model_cache: ModelCache, pool: Pool, uploads: Uploads, metrics: Metrics, limits: Limits) -> None:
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
        as_csv = prefers_csv(headers.get(b"accept", b""))
        declared = content_type(headers.get(b"content-type", b""))
        small = 0 < int(headers.get(b"content-length", 0)) <= self._loop_bytes
        if small and declared.media_type in PLAIN_TYPES and b"content-encoding" not in headers:
            result = await self._predict_small(exchange, found, declared, as_csv)
        else:
            result = await self.in_pool(exchange, PredictOptions, tasks.predict, task_model(found), as_csv)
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
        with self._pool.place(), ExitStack() as held:
            upload = await self._uploads.receive(exchange, AcceptedBody(TABLE_TYPES, "-F file=@orders.csv"), held)
            return await exchange.unless_hung_up(self._pool.run(task, exchange.query, upload, *args))

    async def _predict_small(
        self, exchange: Exchange, found: ResolvedModel, declared: ContentType, as_csv: bool
    ) -> PredictReply:
        """The cheapest way that can answer: together with other requests, alone on the event loop, or in the pool."""
        predictor, content = found.model.predictor, await exchange.read()
        keys, cells = predictor.typed_rows.split(content) if declared.media_type == JSON else (None, None)
        options = from_query(PredictOptions, exchange.query, keys)
        if cells and len(cells) <= MAX_CELLS and not as_csv and options.model_fields_set <= ONLY_THRESHOLD:
            probabilities = await self._coalescer.score(predictor, cells)
            if probabilities is not None:
                return plain_reply(predictor, probabilities, predictor.threshold(options.threshold, found.threshold))
        body = Body(content, declared.media_type, declared.charset)
        table, options = self._read_on_loop(exchange, predictor, body, options, cells)
        work = table.row_count * found.model.width * (DETAIL_COST if options.explain or options.intervals else 1)
        work += len(options.keep or ()) * len(content) // BYTES_PER_CELL  # At worst, each is the whole body again.
        if work <= LOOP_CELLS:
            return predict(predictor, table, options, found.threshold).reply(as_csv)
        with self._pool.place():
            task = self._pool.run(tasks.predict, exchange.query, Upload(body, [], ""), task_model(found), as_csv)
            return await exchange.unless_hung_up(task)

    def _read_on_loop(
        self, exchange: Exchange, predictor: Predictor, body: Body, options: PredictOptions, cells: list[Any] | None
    ) -> tuple[Table, PredictOptions]:
        """The table, and the options with any that a JSON body adds."""
        if cells and not options.keep:
            return predictor.typed_rows.table(cells), options
        if body.media_type != JSON:
            return read_table(body, options, predictor.required_columns(options), self._limits), options
        keys, table = split_json(content_of(body), self._limits)
        options = from_query(PredictOptions, exchange.query, keys)
        if table is None:
            raise no_table()
        return table, options
