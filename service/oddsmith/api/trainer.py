"""POST /train: at once or as a job, at most once for an Idempotency-Key, and then the move of its alias."""

import asyncio
import hashlib
import re
from contextlib import ExitStack, suppress
from typing import Any

from oddsmith.api.brief import brief_json
from oddsmith.api.http.exchange import Exchange, stop
from oddsmith.api.http.options import query_pairs, typed
from oddsmith.api.http.problems import interrupted, problem_for, problem_from, problem_reply
from oddsmith.api.http.reply import Reply, created
from oddsmith.api.http.uploads import TABLE_TYPES, AcceptedBody, Upload, Uploads
from oddsmith.api.model_cache import ModelCache
from oddsmith.api.planning import TrainingPlan, plan_training
from oddsmith.api.pool import tasks
from oddsmith.api.pool.options import options_of
from oddsmith.api.pool.pool import Pool
from oddsmith.api.settings import Settings
from oddsmith.api.telemetry.logs import event
from oddsmith.deployment.compatibility import incompatibilities
from oddsmith.deployment.promotion import held_back
from oddsmith.errors import Conflict, DiskFull, InProgress, InvalidOption, OddsmithError, Unavailable, Unconfirmed
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.service import AliasUpdate
from oddsmith.store import Store
from oddsmith.store.aliases import Training, incompatible
from oddsmith.store.ids import new_id
from oddsmith.store.jobs import JobRecord
from oddsmith.store.ledger import LazyLedger

ACCEPTS = AcceptedBody(TABLE_TYPES, "-F file=@orders.csv -F target=late")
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

    def __init__(
        self, store: Store, exchange: Exchange, upload: Upload, plan: TrainingPlan, record: JobRecord | None, sent: str
    ) -> None:
        self._store = store
        self.plan = plan
        self.caller = exchange.caller
        self.request_id = exchange.id.decode()
        self.upload = upload
        self.record = record
        self.model_id = record.model_id if record else new_id()
        self.sent = min(sent, self.model_id)
        """An id from when the request arrived; for a retry, from when the first one did."""
        self._progress: float | None = None

    def report(self, progress: float) -> None:
        self._progress = min(max(round(float(progress), 2), self._progress or 0), 0.99)

    async def beat(self) -> None:
        with suppress(Unavailable, DiskFull):  # The work goes on, in the hope that the store comes back.
            await self.note(**({} if self._progress is None else {"status": "running", "progress": self._progress}))

    async def succeed(self) -> None:
        """If the store is down, whoever next reads the job finds its result there."""
        with suppress(Unavailable, DiskFull):
            await self.note(status="succeeded", progress=1.0, model=self.model_id)

    async def note(self, **fields: Any) -> None:
        if self.record:
            stored = await asyncio.to_thread(self._store.jobs.update, self.record, **fields)
            status = fields.get("status", self.record.job.status)
            if stored is None or stored.owner != self.record.owner or stored.job.status != status:
                raise _Disowned(stored)
            self.record = stored


class Trainer:
    def __init__(
        self,
        store: Store,
        model_cache: ModelCache,
        pool: Pool,
        scoring_pool: Pool,
        uploads: Uploads,
        ledger: LazyLedger,
        settings: Settings,
    ) -> None:
        self._ledger = ledger
        self._store = store
        self._model_cache = model_cache
        self._pool = pool
        self._scoring_pool = scoring_pool
        self._uploads = uploads
        self._limits = settings.limits()
        self._sources = settings.sources
        self._jobs: set[asyncio.Task[Reply]] = set()

    async def train(self, exchange: Exchange) -> Reply:
        key, sent = _idempotency_key(exchange), new_id()
        as_job = "respond-async" in re.split(r"[\s,;]+", exchange.header(b"prefer").lower())
        typed(TrainOptions, query_pairs(exchange.query))  # A misspelt option is refused before the upload.
        self._pool.check_room()
        with ExitStack() as held:
            upload = await self._uploads.receive(exchange, ACCEPTS, held, digest=key is not None)
            held.enter_context(self._pool.place())
            plan = await self._plan(exchange, upload)
            record = None
            if key or as_job:
                fingerprint = _fingerprint(exchange, upload) if key else None
                record, mine = await asyncio.to_thread(
                    self._store.jobs.claim, key, fingerprint, CUT_OFF, plan.options.alias
                )
                if not mine:
                    return _accepted(record) if as_job else await self._replay(record)
            attempt = _Attempt(self._store, exchange, upload, plan, record, sent)
            if record and as_job:
                self._start(attempt, held.pop_all())
                return _accepted(record)
            return await exchange.unless_hung_up(self._run(attempt))

    async def finish(self, seconds: float) -> None:
        """Gives running jobs this long to end, and records the rest as cut off."""
        if self._jobs:
            await asyncio.wait(self._jobs, timeout=seconds)
        await asyncio.gather(*(stop(job) for job in self._jobs))

    async def _plan(self, exchange: Exchange, upload: Upload) -> TrainingPlan:
        # Not in the training pool, where a job would have to wait for its 202.
        options = await options_of(TrainOptions, exchange.query, upload, self._scoring_pool, self._limits)
        if options.row_id or options.ledger:
            self._ledger.check_configured("row_id" if options.row_id else "ledger")
        if options.like is None and options.alias is None and options.ledger is None:
            return plan_training(self._store, options, self._sources)
        return await asyncio.to_thread(plan_training, self._store, options, self._sources)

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
        model = (await self._model_cache.find(record.model_id)).model
        return created(record.model_id, brief_json(model.predictor.file.model))

    async def _run(self, attempt: _Attempt) -> Reply:
        stored = None
        try:
            stored = await self._fit(attempt)
            if (alias := attempt.plan.options.alias) is None:
                await attempt.succeed()
            else:
                await self._promote(alias, attempt, stored)
                with suppress(_Disowned):  # The alias has moved, whatever became of the lease.
                    await attempt.succeed()
        except _Disowned as disowned:
            return await self._abandon(attempt, disowned.record)
        except (Exception, asyncio.CancelledError) as error:
            model_id = stored.id if stored else None
            problem = problem_for(error, attempt.request_id, model_id)
            with suppress(_Disowned, OddsmithError):  # If this fails, the lease runs out instead.
                await attempt.note(status="failed", error=problem, model=model_id, retryable=problem.status >= 500)
            event("training failed", request_id=attempt.request_id, code=problem.code, model=model_id)
            return problem_reply(problem)
        event("model stored", request_id=attempt.request_id, model=stored.id, alias=attempt.plan.options.alias)
        return created(stored.id, stored.reply)

    async def _fit(self, attempt: _Attempt) -> tasks.TrainedReply:
        work = asyncio.create_task(
            self._pool.run_in_place(
                tasks.train, attempt.plan, attempt.upload, attempt.model_id, on_progress=attempt.report
            )
        )
        try:
            while not (await asyncio.wait([work], timeout=BEAT_SECONDS))[0]:
                await attempt.beat()
            return work.result()
        finally:
            await stop(work)

    async def _promote(self, name: str, attempt: _Attempt, stored: tasks.TrainedReply) -> None:
        aliases, note = self._store.aliases, attempt.plan.options.note
        try:
            await attempt.note(status="running", progress=1.0)  # From here on it cannot be cancelled.
            if stored.conflicts:
                raise incompatible(name, stored.conflicts)
            if stored.faults:
                await asyncio.to_thread(aliases.hold_back, name, stored.id, stored.faults, attempt.caller, note)
                raise held_back(name, stored.faults)
            update, training = AliasUpdate(model=stored.id, note=note), Training(attempt.sent, stored.serving)
            if row_id := attempt.plan.options.row_id:
                update = update.model_copy(update={"row_id": row_id})
            await asyncio.to_thread(aliases.move, name, update, incompatibilities, attempt.caller, training)
        except OddsmithError as error:
            unmoved = not isinstance(error, Unconfirmed) and stored.serving != stored.id
            outcome = ", but its alias was not moved" if unmoved else ""
            error.detail = f"The model is stored as {stored.id}{outcome}. {error.detail}"
            raise
        await self._model_cache.keep_fresh()

    async def _abandon(self, attempt: _Attempt, stored: JobRecord | None) -> Reply:
        if stored is None or (stored.model_id == attempt.model_id and stored.job.status != "cancelled"):
            return problem_reply(problem_from(interrupted(), attempt.request_id))
        with suppress(OddsmithError):  # The cancellation may have come just after the model was saved.
            await asyncio.to_thread(self._store.aliases.delete_model, attempt.model_id)
        return problem_reply(problem_from(Conflict("The job was cancelled."), attempt.request_id))


def _idempotency_key(exchange: Exchange) -> bytes | None:
    key = exchange.headers.get(b"idempotency-key")
    if key is not None and not 0 < len(key) <= MAX_KEY_LENGTH:
        raise InvalidOption(f"An Idempotency-Key has 1 to {MAX_KEY_LENGTH} characters. A UUID will do.")
    return key


def _fingerprint(exchange: Exchange, upload: Upload) -> str:
    """The same for the same table and options, whatever their order, the multipart boundary or the compression."""
    options = typed(TrainOptions, query_pairs(exchange.query) + upload.fields)
    text = repr((sorted(options.items()), upload.digest))
    return hashlib.sha256(text.encode()).hexdigest()


def _accepted(record: JobRecord) -> Reply:
    headers = [(b"location", f"/jobs/{record.job.id}".encode()), (b"preference-applied", b"respond-async")]
    return Reply.of(record.job, 202, headers)
