"""A table's parts on a Dask cluster. This is the only module that imports Dask."""

import pickle
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial, reduce
from importlib.metadata import version
from time import monotonic
from typing import Any, TypeVar
from uuid import uuid4

import dask
from dask.task_spec import DataNode, Task, TaskRef
from distributed import Client, Future, KilledWorker, get_worker

from oddsmith.allocator import reuse_freed_memory
from oddsmith.cluster.bundles import Bundle, SpilledItems
from oddsmith.core.parts import Part, Parts, add, condensed
from oddsmith.core.threads import hold_blas_to_one_thread
from oddsmith.errors import OddsmithError, ProcessDied, Unavailable
from oddsmith.tables import Table

Result = TypeVar("Result")
Step = Callable[[Any], Sequence[Any]]
Homes = dict[Any, list[str]]

CONNECT_SECONDS = 4
WORKERLESS_SECONDS = 30
"""How long a pass waits for a worker to come back once all are gone."""
ATTEMPTS = 3
"""A pass starts again when a worker dies. The scheduler cannot count these deaths, as each pass has new tasks."""
FAN_IN = 16
"""Results are joined in a fixed tree, so that a sum's last bits do not depend on which worker held what."""
KEPT_SHARE = 0.4
"""Of a worker's memory limit. Parts beyond it go to disk, well before Dask would spill them or pause the worker."""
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
        yield DaskParts(client, [Bundle([table], first_row=table.first_row) for table in tables], homes)
    except KilledWorker as error:
        raise _workers_died() from error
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


def _workers_died() -> ProcessDied:
    return ProcessDied(
        "Several of the cluster's workers died on one part of the source, most likely for want of memory. "
        "Write smaller row groups, lower ODDSMITH_DASK_PART_BYTES, or give the workers more memory."
    )


def _other_version() -> Unavailable:
    return Unavailable("The Dask scheduler and its workers must have the same version of Oddsmith as the service.")


@dataclass(frozen=True)
class DaskParts(Parts[Part]):
    """`map` and `split` only note a step. A pass is one task for each origin, which takes it through all the steps."""

    client: Client
    origins: Sequence[Bundle | Future]
    homes: Sequence[list[str]]
    """For each origin, the worker that it was first given to, or last seen on."""
    steps: tuple[Step, ...] = ()
    distributed = True

    def map(self, job: Callable[[Part], Result]) -> Parts[Result]:
        return self.split(partial(_alone, job))

    def split(self, job: Callable[[Part], Sequence[Result]]) -> Parts[Result]:
        return DaskParts(self.client, self.origins, self.homes, (*self.steps, job))

    def keep(self) -> Parts[Part]:
        """The scheduler remembers how each was made, and makes it again if its worker dies."""
        graph, homes = self._pass(_keep, None, self._holders())
        return DaskParts(self.client, self._submit(graph, homes, list(homes), pinned=()), list(homes.values()))

    def total(self, job: Callable[[Part], Result]) -> Result:
        for _ in range(ATTEMPTS):
            if (outcome := self._attempt(job)) is not None:
                break
        else:
            raise _workers_died()
        if outcome.error:
            raise outcome.error
        result: Result = outcome.items[0]
        return result

    def _attempt(self, job: object) -> Bundle | None:
        """A task is pinned to the worker that holds its part. None if such a worker has died meanwhile."""
        holders = self._holders()
        graph, homes = self._pass(_total, job, holders)
        pinned = {key for key, holder in zip(homes, holders, strict=True) if holder}
        keys: list[Any] = list(homes)
        while len(keys) > 1:
            name, runs = f"join-{uuid4().hex}", [keys[at : at + FAN_IN] for at in range(0, len(keys), FAN_IN)]
            keys = [(name, at) for at in range(len(runs))]
            graph |= {key: Task(key, _join, *map(TaskRef, run)) for key, run in zip(keys, runs, strict=True)}
        return self._await(self._submit(graph, homes, keys, pinned)[0], set().union(*holders))

    def _holders(self) -> list[list[str]]:
        """For each origin, the workers that have it now."""
        kept = [origin for origin in self.origins if not isinstance(origin, Bundle)]
        found = self.client.who_has(kept) if kept else {}
        return [list(found.get(origin.key, ())) for origin in kept] or [[] for _ in self.origins]

    def _pass(self, work: Callable[..., Bundle], job: object, holders: list[list[str]]) -> tuple[dict[Any, Any], Homes]:
        """The graph, and where each origin's task should run. The job is one node, which each worker fetches once."""
        token = uuid4().hex
        order = f"order-{token}"
        graph: dict[Any, Any] = {order: DataNode(order, (VERSION, pickle.dumps((self.steps, job))))}
        homes: Homes = {}
        for at, origin in enumerate(self.origins):
            key = (f"{name_of(job or self.steps[-1])}-{token}", at)
            graph[key] = Task(key, work, TaskRef(order), origin if isinstance(origin, Bundle) else TaskRef(origin.key))
            homes[key] = holders[at] or self.homes[at]
        return graph, homes

    def _submit(self, graph: dict[Any, Any], homes: Homes, keys: list[Any], pinned: Collection[Any]) -> list[Future]:
        """Without homes, parts would be drawn to the worker that has the job."""
        workers, loose = defaultdict(list, homes), {key: key not in pinned for key in graph}
        with dask.annotate(workers=workers.__getitem__, allow_other_workers=loose.get):
            return list(self.client.get(graph, keys, sync=False))

    def _await(self, future: Future, needed: set[str]) -> Bundle | None:
        last_seen = monotonic()
        while monotonic() - last_seen < WORKERLESS_SECONDS:
            with suppress(TimeoutError):
                outcome: Bundle = future.result(timeout=1)
                return outcome
            alive = self.client.nthreads()
            if not needed <= alive.keys():
                return None
            last_seen = monotonic() if alive else last_seen
        raise Unavailable("The Dask cluster has lost all its workers. Try again once it has some.")


def _alone(job: Callable[[Any], Result], part: Any) -> list[Result]:
    return [job(part)]


def name_of(job: Any) -> str:
    """Dask shows tasks, and learns how long they take, by name."""
    while isinstance(job, partial):
        job = job.args[0] if job.func is _alone else job.func
    return str(getattr(job, "__qualname__", "job")).strip("_")


# What follows runs on the workers.


def _run(
    finish: Callable[[Any, Iterator[Any]], list[Any] | SpilledItems], order: tuple[str, bytes], origin: Bundle
) -> Bundle:
    if origin.error:
        return origin
    if order[0] != VERSION:
        return Bundle([], _other_version())
    hold_blas_to_one_thread()
    reuse_freed_memory()  # Dask has glibc give back all that is freed, which doubles the time.
    steps, job = pickle.loads(order[1])
    try:
        return Bundle(finish(job, _through(steps, origin.items)), first_row=origin.first_row)
    except OddsmithError as error:
        for fault in error.errors:
            if (row := fault.get("row_index")) is not None:
                fault["row_index"] = origin.first_row + row
        return Bundle([], error.with_traceback(None))


def _through(steps: Sequence[Step], parts: Sequence[Any]) -> Iterator[Any]:
    for part in parts:
        yield from _through(steps[1:], steps[0](part)) if steps else (part,)


def _keep(order: tuple[str, bytes], origin: Bundle) -> Bundle:
    return _run(lambda _, parts: _stored(list(parts)), order, origin)


def _stored(parts: list[Any]) -> list[Any] | SpilledItems:
    worker = get_worker()
    limit = worker.memory_manager.memory_limit
    fits = not limit or worker.state.nbytes + sys.getsizeof(Bundle(parts)) <= KEPT_SHARE * limit
    return parts if fits else SpilledItems(parts, worker.local_directory)


def _total(order: tuple[str, bytes], origin: Bundle) -> Bundle:
    return _run(lambda job, parts: _added(condensed(job(part)) for part in parts), order, origin)


def _added(results: Iterator[Any]) -> list[Any]:
    """Their sum, if there are any."""
    return [reduce(add, results, first) for first in results]


def _join(*bundles: Bundle) -> Bundle:
    """The refusal that stands is the one about the earliest rows."""
    if refused := next((bundle for bundle in bundles if bundle.error), None):
        return refused
    try:
        return Bundle(_added(item for bundle in bundles for item in bundle.items))
    except OddsmithError as error:
        return Bundle([], error.with_traceback(None))
