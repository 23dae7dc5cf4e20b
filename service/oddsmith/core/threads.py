"""The threads that blocks of rows run on."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import joblib
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

THREAD_PREFIX = "oddsmith-block"


@cache
def cpu_count() -> int:
    """The cores that this process may use, within its container's quota."""
    return int(joblib.cpu_count())


@cache
def hold_blas_to_one_thread() -> None:
    """Blocks are the unit of parallel work: BLAS threads would compete with them, and change a sum's last bits."""
    threadpool_limits(1, user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(cpu_count(), THREAD_PREFIX)


def thread_map(job: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return list(thread_results(job, items))


def thread_results(job: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Results in order. A job that calls this again runs its items itself, so the pool cannot wait on itself."""
    if len(items) < 2 or threading.current_thread().name.startswith(THREAD_PREFIX):
        return map(job, items)
    return _pool(os.getpid()).map(job, items)
