"""A table's parts on a Dask cluster. This is the only module that imports Dask."""

import pickle
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from importlib.metadata import version
from time import monotonic
from typing import Any, TypeVar
from uuid import uuid4

import dask
import numpy as np
from dask.task_spec import DataNode, Task, TaskRef
from distributed import Client, Future, KilledWorker

from oddsmith.core.parts import Part, Parts, add
from oddsmith.core.threads import hold_blas_to_one_thread
from oddsmith.errors import OddsmithError, ProcessDied, Unavailable
from oddsmith.tables import Table

Result = TypeVar("Result")
Step = Callable[[Any], Sequence[Any]]

CONNECT_SECONDS = 4
WORKERLESS_SECONDS = 30
"""How long a pass waits for a worker to come back once all are gone."""
FAN_IN = 16
"""Results are joined in a fixed tree, so that a sum's last bits do not depend on which worker held what."""
VERSION = version("oddsmith")


@contextmanager
def on_cluster(scheduler: str, tables: Sequence[Table]) -> Iterator[Parts[Table]]:
    """The scheduler frees all of a client's work when its connection closes, even by the death of this process."""
    client = None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        threads = client.nthreads()
    except (OSError, ValueError) as error:
        problem = "cannot be reached" if client is None else "has no workers"
        _close(client)
        raise Unavailable(f"The Dask scheduler (ODDSMITH_DASK_SCHEDULER) {problem}. Try again shortly.") from error
    try:
        turns = [worker for turn in range(max(threads.values())) for worker in threads if turn < threads[worker]]
        homes = [[turns[at % len(turns)]] for at in range(len(tables))]
        yield DaskParts(client, [_Bundle([table], first_row=table.first_row) for table in tables], homes)
    except KilledWorker as error:
        raise ProcessDied(
            "Several of the cluster's workers died on one part of the source, most likely for want of memory. "
            "Write smaller row groups, lower ODDSMITH_DASK_PART_BYTES, or give the workers more memory."
        ) from error
    except ImportError as error:
        raise _other_version() from error
    except RuntimeError as error:
        if "deserialization of the task graph" not in str(error):  # how a scheduler says that it lacks our code
            raise
        raise _other_version() from error
    except (CancelledError, OSError) as error:
        raise Unavailable("The connection to the Dask scheduler was lost. Try again shortly.") from error
    finally:
        _close(client)


def _close(client: Client | None) -> None:
    if client is not None:
        with suppress(OSError):
            client.close(timeout=CONNECT_SECONDS)


def _other_version() -> Unavailable:
    return Unavailable("The Dask scheduler and its workers must have the same version of Oddsmith as the service.")


@dataclass(frozen=True)
class DaskParts(Parts[Part]):
    """`map` and `split` only note a step. A pass is one task for each origin, which takes it through all the steps."""

    client: Client
    origins: "Sequence[_Bundle | Future]"
    homes: Sequence[list[str]]
    """For each origin, the worker that it was first given to, or last seen on."""
    steps: tuple[Step, ...] = ()

    @property
    def distributed(self) -> bool:
        return True

    def map(self, job: Callable[[Part], Result]) -> Parts[Result]:
        return self.split(partial(_alone, job))

    def split(self, job: Callable[[Part], Sequence[Result]]) -> Parts[Result]:
        return DaskParts(self.client, self.origins, self.homes, (*self.steps, job))

    def keep(self) -> Parts[Part]:
        """The scheduler remembers how each was made, and makes it again if its worker dies."""
        graph, homes = self._pass(_keep, None)
        return DaskParts(self.client, self._submit(graph, homes, list(homes)), list(homes.values()))

    def total(self, job: Callable[[Part], Result]) -> Result:
        graph, homes = self._pass(_total, job)
        keys: list[Any] = list(homes)
        while len(keys) > 1:
            name, runs = f"join-{uuid4().hex}", [keys[at : at + FAN_IN] for at in range(0, len(keys), FAN_IN)]
            keys = [(name, at) for at in range(len(runs))]
            graph |= {key: Task(key, _join, *map(TaskRef, run)) for key, run in zip(keys, runs, strict=True)}
        outcome = self._await(self._submit(graph, homes, keys)[0])
        if outcome.error:
            raise outcome.error
        result: Result = outcome.items[0]
        return result

    def _pass(self, work: Callable[..., "_Bundle"], job: object) -> tuple[dict[Any, Any], dict[Any, list[str]]]:
        """The graph, and where each origin's task should run. The job is one node, which each worker fetches once."""
        token = uuid4().hex
        order = f"order-{token}"
        graph: dict[Any, Any] = {order: DataNode(order, (VERSION, pickle.dumps((self.steps, job))))}
        holders = self.client.who_has(self.origins) if isinstance(self.origins[0], Future) else {}
        homes: dict[Any, list[str]] = {}
        for at, origin in enumerate(self.origins):
            key = (f"{name_of(job or self.steps[-1])}-{token}", at)
            kept = None if isinstance(origin, _Bundle) else origin.key
            graph[key] = Task(key, work, TaskRef(order), TaskRef(kept) if kept else origin)
            homes[key] = list(holders.get(kept) or self.homes[at])
        return graph, homes

    def _submit(self, graph: dict[Any, Any], homes: dict[Any, list[str]], keys: list[Any]) -> list[Future]:
        """Homes are only a preference, which keeps parts from being drawn to the worker that has the job."""
        with dask.annotate(workers=defaultdict(list, homes).__getitem__, allow_other_workers=True):
            return list(self.client.get(graph, keys, sync=False))

    def _await(self, future: Future) -> "_Bundle":
        last_seen = monotonic()
        while monotonic() - last_seen < WORKERLESS_SECONDS:
            with suppress(TimeoutError):
                outcome: _Bundle = future.result(timeout=1)
                return outcome
            if self.client.nthreads():
                last_seen = monotonic()
        raise Unavailable("The Dask cluster has lost all its workers. Try again once it has some.")


def _alone(job: Callable[[Any], Result], part: Any) -> list[Result]:
    return [job(part)]


def name_of(job: Any) -> str:
    """Dask shows tasks, and learns how long they take, by name."""
    while isinstance(job, partial):
        job = job.args[0] if job.func is _alone else job.func
    return str(getattr(job, "__qualname__", "job")).strip("_")


# What follows runs on the workers.


@dataclass(frozen=True)
class _Bundle:
    """A task's parts or result. A refusal travels as a value: Dask would log its cells, and report any one of many."""

    items: list[Any]
    error: OddsmithError | None = None
    first_row: int = 0
    size: int = 0

    def __sizeof__(self) -> int:
        """By this Dask decides what to spill to disk, and what is too large to move."""
        return self.size

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (*_packed(self.items), self.error, self.first_row, self.size)


def _sized(bundle: _Bundle) -> _Bundle:
    rest, arrays = _packed(bundle.items)
    return replace(bundle, size=len(rest) + sum(map(len, arrays)))


def _packed(items: list[Any]) -> tuple[bytes, list[Any]]:
    """A pickle, and views of the large arrays that it leaves out."""
    arrays = []

    def is_small(buffer: pickle.PickleBuffer) -> bool:
        if not (small := len(buffer.raw()) < 1 << 16):
            arrays.append(np.frombuffer(buffer.raw(), np.uint8))
        return small

    return pickle.dumps(items, 5, buffer_callback=is_small), arrays


def _unpacked(rest: bytes, arrays: list[Any], *fields: Any) -> _Bundle:
    """Dask reads spilled arrays back at any offset, where numpy is slower and rounds otherwise. Copies are aligned."""
    return _Bundle(pickle.loads(rest, buffers=[array.copy() for array in arrays]), *fields)


def _run(finish: Callable[[Any, Iterator[Any]], list[Any]], order: tuple[str, bytes], origin: _Bundle) -> _Bundle:
    if origin.error:
        return origin
    if order[0] != VERSION:
        return _Bundle([], _other_version())
    hold_blas_to_one_thread()
    steps, job = pickle.loads(order[1])
    try:
        return _sized(_Bundle(finish(job, _through(steps, origin.items)), first_row=origin.first_row))
    except OddsmithError as error:
        for fault in error.errors:
            if (row := fault.get("row_index")) is not None:
                fault["row_index"] = origin.first_row + row
        return _Bundle([], error.with_traceback(None))


def _through(steps: Sequence[Step], parts: Sequence[Any]) -> Iterator[Any]:
    for part in parts:
        yield from _through(steps[1:], steps[0](part)) if steps else (part,)


def _keep(order: tuple[str, bytes], origin: _Bundle) -> _Bundle:
    return _run(lambda _, parts: list(parts), order, origin)


def _total(order: tuple[str, bytes], origin: _Bundle) -> _Bundle:
    return _run(lambda job, parts: _added(map(job, parts)), order, origin)


def _added(results: Iterator[Any]) -> list[Any]:
    """Their sum, if there are any."""
    return [reduce(add, results, first) for first in results]


def _join(*bundles: _Bundle) -> _Bundle:
    """The refusal that stands is the one about the earliest rows."""
    if refused := next((bundle for bundle in bundles if bundle.error), None):
        return refused
    try:
        return _sized(_Bundle(_added(item for bundle in bundles for item in bundle.items)))
    except OddsmithError as error:
        return _Bundle([], error.with_traceback(None))
