"""Calls that bring a table to a model. A small prediction is answered on the event loop, and the rest in a pool."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache
from typing import Concatenate, ParamSpec, TypeVar

from oddsmith.api import tasks
from oddsmith.api.calls import JSON as JSON_TYPE
from oddsmith.api.calls import Call, Reply
from oddsmith.api.catalog import Catalog, Found
from oddsmith.api.coalescing import MOST_CELLS, Coalescer
from oddsmith.api.inputs import no_table
from oddsmith.api.metrics import Metrics
from oddsmith.api.options import from_query, query_pairs, typed
from oddsmith.api.pool import Pool
from oddsmith.api.unwrapping import content_type
from oddsmith.api.uploads import JSON, MEMORY_BYTES, TABLE_TYPES, Accepts, Upload, Uploads
from oddsmith.models.prediction import plain_json, predict
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions, ReadingOptions
from oddsmith.tables import Body, Table, read_table, split_json

P = ParamSpec("P")
T = TypeVar("T")

CSV = b"text/csv; charset=utf-8"
PLAIN_TYPES = frozenset({JSON, "text/csv", "text/tab-separated-values", "application/x-ndjson"})
"""Formats that cannot unpack into more than was sent."""
ONLY_THRESHOLD = frozenset({"threshold"})
LOOP_CELLS = 100_000
"""The most work to do on the event loop, as rows times features: a few milliseconds."""
DETAIL_COST = 20
"""How much more a cell costs with reasons or intervals."""
BYTES_A_CELL = 50
"""How many bytes can be echoed for the cost of scoring one cell."""


def subject_of(found: Found) -> tasks.Subject:
    model, alias = found
    return tasks.Subject(model.predictor.id, model.document, alias.threshold if alias else None)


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
    def __init__(self, catalog: Catalog, pool: Pool, uploads: Uploads, metrics: Metrics, limits: Limits) -> None:
        self._catalog = catalog
        self._pool = pool
        self._uploads = uploads
        self._metrics = metrics
        self._limits = limits
        self._coalescer = Coalescer()
        self._loop_bytes = min(MEMORY_BYTES, limits.max_json_bytes, limits.max_file_bytes)

    async def predict(self, call: Call, reference: str) -> Reply:
        """The lean path: for a cached model and a small body, nothing here leaves the event loop."""
        found = self._catalog.cached(reference) or await self._catalog.find(reference)
        headers = call.headers
        as_csv = prefers_csv(headers.get(b"accept", b""))
        media_type, charset, _ = content_type(headers.get(b"content-type", b""))
        small = 0 < int(headers.get(b"content-length", 0)) <= self._loop_bytes
        if not small or media_type not in PLAIN_TYPES or b"content-encoding" in headers:
            return await self._predict_in_pool(call, found, as_csv, None)

        model, alias = found
        predictor = model.predictor
        label, alias_threshold = (alias.name, alias.threshold) if alias else ("", None)
        content = await call.read()
        keys, cells = predictor.typed_rows.split(content) if media_type == JSON else (None, None)
        options = from_query(PredictOptions, call.query, keys)
        if cells and len(cells) <= MOST_CELLS and not as_csv and options.model_fields_set <= ONLY_THRESHOLD:
            probabilities = await self._coalescer.score(predictor, cells)
            if probabilities is not None:
                self._metrics.scores[label].append(probabilities)
                threshold = predictor.threshold(options.threshold, alias_threshold)
                return Reply(plain_json(predictor, probabilities, threshold))

        table: Table | None
        if cells and not options.keep:
            table = predictor.typed_rows.table(cells)
        elif media_type == JSON:
            keys, table = split_json(content, self._limits)
            options = from_query(PredictOptions, call.query, keys)
            if table is None:
                raise no_table()
        else:
            table = read_table(Body(content, media_type, charset), options, predictor.wanted(options), self._limits)

        work = table.row_count * model.width * (DETAIL_COST if options.explain or options.intervals else 1)
        if options.keep:  # At worst, each kept column is the whole body again.
            work += len(options.keep) * len(content) // BYTES_A_CELL
        if work > LOOP_CELLS:
            return await self._predict_in_pool(call, found, as_csv, Body(content, media_type, charset))

        predicted = predict(predictor, table, options, alias_threshold)
        reply = Reply(predicted.to_csv(), 200, CSV) if as_csv else Reply(predicted.to_json())
        self._metrics.scores[label].append(predicted.probabilities)
        if predicted.notices:
            self._metrics.count_notices(label, predicted.notices)
        return reply

    async def in_pool(
        self,
        call: Call,
        kind: type[ReadingOptions],
        task: Callable[Concatenate[tasks.Context, bytes, Upload, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Receives the table, and runs a task on it."""
        typed(kind, query_pairs(call.query))  # A misspelt option is refused before the upload.
        with self._pool.place(), ExitStack() as held:
            upload = await self._uploads.receive(call, Accepts(TABLE_TYPES, "-F file=@orders.csv"), held)
            return await call.unless_hung_up(self._pool.run(task, call.query, upload, *args, **kwargs))

    async def _predict_in_pool(self, call: Call, found: Found, as_csv: bool, body: Body | None) -> Reply:
        """`body` is given where it has been read already."""
        subject = subject_of(found)
        if body is None:
            scored = await self.in_pool(call, PredictOptions, tasks.predict, subject, as_csv)
        else:
            with self._pool.place():
                work = self._pool.run(tasks.predict, call.query, Upload(body, [], ""), subject, as_csv)
                scored = await call.unless_hung_up(work)
        label = found[1].name if found[1] else ""
        self._metrics.count_scores(label, scored.scores)
        self._metrics.count_notices(label, scored.notices)
        return Reply(scored.reply, 200, CSV if as_csv else JSON_TYPE)
