"""POST /train: at once or as a job, at most once for an Idempotency-Key, and then the move of its alias."""

import asyncio
import hashlib
import re
from contextlib import ExitStack, suppress
from typing import Any

from oddsmith.api import tasks
from oddsmith.api.calls import Call, Reply, created, stop
from oddsmith.api.catalog import Catalog
from oddsmith.api.inputs import is_slow_to_open, open_upload
from oddsmith.api.logs import event
from oddsmith.api.options import query_pairs, typed
from oddsmith.api.planning import plan
from oddsmith.api.pool import Pool
from oddsmith.api.problems import explain, interrupted, problem_from, problem_reply
from oddsmith.api.settings import Settings
from oddsmith.api.uploads import TABLE_TYPES, Accepts, Upload, Uploads
from oddsmith.errors import Conflict, DiskFull, InProgress, InvalidOption, OddsmithError, Unavailable
from oddsmith.models.brief import brief_json
from oddsmith.models.lineage import incompatibilities
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.service import AliasUpdate
from oddsmith.store import Store
from oddsmith.store.ids import new_id
from oddsmith.store.jobs import JobRecord
from oddsmith.tables.locations import locate

ACCEPTS = Accepts(TABLE_TYPES, "-F file=@orders.csv -F target=late")
MAX_KEY_LENGTH = 255
BEAT_SECONDS = 0.25
"""How often a job records its progress and looks for a cancellation."""
CUT_OFF = problem_from(interrupted())


class _Disowned(Exception):
    """The job was cancelled, or its lease ran out. `record` is what is stored now."""

    def __init__(self, record: JobRecord | None) -> None:
        self.record = record


class _Attempt:
    """One training. It has a record in the store only if it is a job or has an Idempotency-Key."""

    def __init__(self, store: Store, call: Call, upload: Upload, record: JobRecord | None) -> None:
        self._store = store
        self.query = call.query
        self.request_id = call.id.decode()
        self.upload = upload
        self.record = record
        self.model_id = record.model_id if record else new_id()
        self._progress: float | None = None

    def report(self, progress: float) -> None:
        self._progress = min(max(round(float(progress), 2), self._progress or 0), 0.99)

    async def beat(self) -> None:
        with suppress(Unavailable, DiskFull):  # The work goes on, in the hope that the store comes back.
            await self.note(**({} if self._progress is None else {"status": "running", "progress": self._progress}))

    async def note(self, **fields: Any) -> None:
        if self.record:
            stored = await asyncio.to_thread(self._store.jobs.update, self.record, **fields)
            status = fields.get("status", self.record.job.status)
            if stored is None or stored.owner != self.record.owner or stored.job.status != status:
                raise _Disowned(stored)
            self.record = stored


class Trainer:
    def __init__(self, store: Store, catalog: Catalog, pool: Pool, uploads: Uploads, settings: Settings) -> None:
        self._store = store
        self._catalog = catalog
        self._pool = pool
        self._uploads = uploads
        self._limits = settings.limits()
        self._sources = settings.sources
        self._jobs: set[asyncio.Task[Reply]] = set()

    async def train(self, call: Call) -> Reply:
        key = _idempotency_key(call)
        as_job = "respond-async" in re.split(r"[\s,;]+", call.header(b"prefer").lower())
        typed(TrainOptions, query_pairs(call.query))  # A misspelt option is refused before the upload.
        with ExitStack() as held:
            held.enter_context(self._pool.place())
            upload = await self._uploads.receive(call, ACCEPTS, held, digest=key is not None)
            await self._check(call, upload)
            record = None
            if key or as_job:
                fingerprint = _fingerprint(call, upload) if key else None
                record, mine = await asyncio.to_thread(self._store.jobs.claim, key, fingerprint, CUT_OFF)
                if not mine:
                    return _accepted(record) if as_job else await self._replay(record)
            attempt = _Attempt(self._store, call, upload, record)
            if record and as_job:
                self._start(attempt, held.pop_all())
                return _accepted(record)
            return await call.unless_hung_up(self._run(attempt))

    async def finish(self, seconds: float) -> None:
        """Gives running jobs this long to end, and records the rest as cut off."""
        if self._jobs:
            await asyncio.wait(self._jobs, timeout=seconds)
        await asyncio.gather(*(stop(job) for job in self._jobs))

    async def _check(self, call: Call, upload: Upload) -> None:
        """Refuses what can be refused without waiting for a process."""
        if not is_slow_to_open(upload):
            options = open_upload(TrainOptions, call.query, upload, self._limits).options
            if options.source is not None:
                locate(options.source, self._sources)
            if options.like is None and options.alias is None:
                plan(self._store, options)
            else:
                await asyncio.to_thread(plan, self._store, options)

    def _start(self, attempt: _Attempt, held: ExitStack) -> None:
        job = asyncio.create_task(self._run(attempt))
        self._jobs.add(job)
        job.add_done_callback(self._jobs.discard)
        job.add_done_callback(lambda _: held.close())

    async def _replay(self, record: JobRecord) -> Reply:
        if record.active:
            raise InProgress(
                f"The first request with this Idempotency-Key is still running, as job {record.job.id}. "
                "Send this one again shortly to get its result."
            )
        if record.job.error:
            return problem_reply(record.job.error)
        model, _ = await self._catalog.find(record.model_id)
        return created(record.model_id, brief_json(model.predictor.file.model))

    async def _run(self, attempt: _Attempt) -> Reply:
        stored = None
        try:
            stored = await self._fit(attempt)
            if stored.alias is not None:
                await attempt.note(status="running", progress=1.0)  # From here on it cannot be cancelled.
                await self._move_alias(stored.alias, stored.id)
            await attempt.note(status="succeeded", progress=1.0, model=stored.id)
        except _Disowned as disowned:
            return await self._abandon(attempt, disowned.record)
        except (Exception, asyncio.CancelledError) as error:
            model_id = stored.id if stored else None
            problem = explain(error, attempt.request_id, model_id)
            with suppress(_Disowned, OddsmithError):  # If this fails, the lease runs out instead.
                await attempt.note(status="failed", error=problem, model=model_id, retryable=problem.status >= 500)
            event("training failed", request_id=attempt.request_id, code=problem.code, model=model_id)
            return problem_reply(problem)
        event("model stored", request_id=attempt.request_id, model=stored.id, alias=stored.alias)
        return created(stored.id, stored.reply)

    async def _fit(self, attempt: _Attempt) -> tasks.Stored:
        work = asyncio.create_task(
            self._pool.run_reporting(attempt.report, tasks.train, attempt.query, attempt.upload, attempt.model_id)
        )
        try:
            while not (await asyncio.wait([work], timeout=BEAT_SECONDS))[0]:
                await attempt.beat()
            return work.result()
        finally:
            await stop(work)

    async def _move_alias(self, name: str, model_id: str) -> None:
        try:
            await asyncio.to_thread(self._store.aliases.move, name, AliasUpdate(model=model_id), incompatibilities)
        except OddsmithError as error:
            error.detail = f"The model is stored as {model_id}, but its alias was not moved. {error.detail}"
            raise
        await self._catalog.keep_fresh()

    async def _abandon(self, attempt: _Attempt, stored: JobRecord | None) -> Reply:
        if stored is None or (stored.model_id == attempt.model_id and stored.job.status != "cancelled"):
            return problem_reply(problem_from(interrupted(), attempt.request_id))
        with suppress(OddsmithError):  # The cancellation may have come just after the model was saved.
            await asyncio.to_thread(self._store.aliases.delete_model, attempt.model_id)
        return problem_reply(problem_from(Conflict("The job was cancelled."), attempt.request_id))


def _idempotency_key(call: Call) -> bytes | None:
    key = call.headers.get(b"idempotency-key")
    if key is not None and not 0 < len(key) <= MAX_KEY_LENGTH:
        raise InvalidOption(f"An Idempotency-Key has 1 to {MAX_KEY_LENGTH} characters. A UUID will do.")
    return key


def _fingerprint(call: Call, upload: Upload) -> str:
    """The same for the same table and options, whatever their order, the multipart boundary or the compression."""
    options = typed(TrainOptions, query_pairs(call.query) + upload.fields)
    text = repr((sorted(options.items()), upload.digest))
    return hashlib.sha256(text.encode()).hexdigest()


def _accepted(record: JobRecord) -> Reply:
    headers = [(b"location", f"/jobs/{record.job.id}".encode()), (b"preference-applied", b"respond-async")]
    return Reply.of(record.job, 202, headers)
