"""Jobs, and idempotency keys: a request with a key is a job whose id is derived from that key.

A job's owner holds it on a lease, which it renews while it works. Whoever reads a job whose lease has run out marks it
as failed, so none runs for ever, whatever became of its owner. Clocks step and disagree, so the reader first watches
for a renewal.

A job's work is done before its record can say so. So one that was cut off has succeeded if the store holds its result.
"""

import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from pydantic import BaseModel

from oddsmith.errors import DiskFull, IdempotencyMismatch, JobNotFound
from oddsmith.schemas.service import Job, Problem
from oddsmith.store import migrations
from oddsmith.store.aliases import Aliases
from oddsmith.store.blobs import Blob, Blobs
from oddsmith.store.ids import id_from, is_id, new_id
from oddsmith.store.models import Models

WATCHES = 20


class Goal(BaseModel, frozen=True, extra="allow"):
    """What a job must do besides storing its model."""

    alias: str | None = None


class JobRecord(BaseModel, frozen=True, extra="allow"):
    format: int = migrations.current_format(migrations.JOBS)
    job: Job
    owner: str
    """Names this attempt: a retry takes the job over under another name."""
    model_id: str
    """The id that the model will have."""
    fingerprint: str | None
    """Of the request, where it had an Idempotency-Key."""
    renewed: float
    retryable: bool = False
    """Whether it ended for a reason that need not recur."""
    goal: Goal | None = None
    """None in a record of an earlier release."""

    @property
    def active(self) -> bool:
        return self.job.status in ("queued", "running")

    def changed(self, retryable: bool = False, **fields: Any) -> Self:
        job = self.job.model_copy(update=fields)
        return self.model_copy(update={"job": job, "renewed": time.time(), "retryable": retryable})


class Jobs:
    def __init__(self, blobs: Blobs, models: Models, aliases: Aliases, lease_seconds: float) -> None:
        self._blobs = blobs
        self._models = models
        self._aliases = aliases
        self.lease_seconds = lease_seconds

    def claim(
        self, key: bytes | None, fingerprint: str | None, cut_off: Problem, alias: str | None = None
    ) -> tuple[JobRecord, bool]:
        """A new job and True; or the key's earlier job and False. `cut_off` is the error of an abandoned job."""
        job_id = new_id() if key is None else id_from(key)
        while True:
            blob, earlier = (None, None) if key is None else self._read(job_id, cut_off)
            if earlier and earlier.fingerprint != fingerprint:
                raise IdempotencyMismatch(
                    "This Idempotency-Key was first sent with another table or other options. "
                    "Repeat that request exactly, or use a new key."
                )
            if earlier and not earlier.retryable:
                return earlier, False
            # An attempt that was cut off may have stored its model. Under the same id, a retry finds it.
            model_id = earlier.model_id if earlier and earlier.job.status == "failed" else new_id()
            job = Job(id=job_id, created_at=datetime.now(UTC), status="queued", progress=0, model=None, error=None)
            record = JobRecord(
                job=job,
                owner=new_id(),
                model_id=model_id,
                fingerprint=fingerprint,
                renewed=time.time(),
                goal=Goal(alias=alias),
            )
            if self._write(record, blob):
                return record, True

    def get(self, job_id: str, cut_off: Problem) -> Job:
        return self._find(job_id, cut_off)[1].job

    def cancel(self, job_id: str, cut_off: Problem) -> Job:
        """Its owner stops on seeing this. A job that has ended, or whose progress is 1, is left as it is."""
        while True:
            blob, record = self._find(job_id, cut_off)
            if not record.active or record.job.progress == 1:
                return record.job
            cancelled = record.changed(status="cancelled", retryable=True)
            if self._write(cancelled, blob):
                return cancelled.job

    def update(self, mine: JobRecord, retryable: bool = False, **fields: Any) -> JobRecord | None:
        """Changes a job and renews its lease, unless it has ended or has another owner. Gives what is now stored."""
        while True:
            blob = self._blobs.read(_key(mine.job.id))
            stored = _parse(blob)
            if stored is None or stored.owner != mine.owner or not stored.active:
                return stored
            record = stored.changed(retryable, **fields)
            unchanged = record.job == stored.job and abs(record.renewed - stored.renewed) < self.lease_seconds / 5
            if unchanged or self._write(record, blob):
                return record

    def expire(self, keep_seconds: float) -> None:
        self._blobs.expire("jobs", time.time() - keep_seconds)

    def _find(self, job_id: str, cut_off: Problem) -> tuple[Blob | None, JobRecord]:
        blob, record = self._read(job_id, cut_off) if is_id(job_id) else (None, None)
        if record is None:
            raise JobNotFound(f"There is no job {job_id[:80]!r}. Old jobs are forgotten; their models are kept.")
        return blob, record

    def _read(self, job_id: str, cut_off: Problem) -> tuple[Blob | None, JobRecord | None]:
        while True:
            blob = self._blobs.read(_key(job_id))
            record = _parse(blob)
            if record is None:
                return blob, None
            ended = record
            if record.active and abs(time.time() - record.renewed) >= self.lease_seconds:
                if (later := self._next_version(job_id, blob)) != blob:
                    return later, _parse(later)
                ended = record.changed(status="failed", error=cut_off, retryable=True)
            if ended.job.status == "failed" and ended.retryable and self._is_done(ended):
                ended = record.changed(status="succeeded", progress=1.0, model=record.model_id, error=None)
            if ended is record:
                return blob, record
            try:
                self._write(ended, blob)
            except DiskFull:
                return blob, ended

    def _is_done(self, record: JobRecord) -> bool:
        if record.goal is None:
            return False
        if record.goal.alias is None:
            return self._models.exists(record.model_id)
        return self._aliases.has_moved_to(record.goal.alias, record.model_id)

    def _next_version(self, job_id: str, blob: Blob | None) -> Blob | None:
        """The same, if it stays so for longer than two renewals take."""
        for _ in range(WATCHES):
            time.sleep(self.lease_seconds / 2 / WATCHES)
            if (later := self._blobs.read(_key(job_id))) != blob:
                return later
        return blob

    def _write(self, record: JobRecord, replacing: Blob | None) -> bool:
        return self._blobs.write(_key(record.job.id), record.model_dump_json().encode(), replacing)


def _key(job_id: str) -> str:
    return f"jobs/{job_id}.json"


def _parse(blob: Blob | None) -> JobRecord | None:
    """A damaged record is as good as a forgotten one."""
    if blob:
        with suppress(ValueError):
            return JobRecord.model_validate_json(migrations.upgraded(blob.content, migrations.JOBS, "This job"))
    return None
