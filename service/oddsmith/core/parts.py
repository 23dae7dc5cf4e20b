"""A table in parts. Every figure of a model is a sum over parts, so threads and a cluster differ only in who adds."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, Protocol, TypeVar

from oddsmith.core.threads import hold_blas_to_one_thread, thread_map, thread_results

Part = TypeVar("Part", covariant=True)
Result = TypeVar("Result")

MAX_RUNS = 16
"""Parts are added in this many runs, whatever the number of cores, so that a sum's last bits never depend on it."""


class Parts(Protocol[Part]):
    """Jobs must be picklable, and free of side effects: a part may be computed again."""

    @property
    def distributed(self) -> bool:
        """Whether the parts are on other machines, so that results must not grow with the number of rows."""

    def total(self, job: Callable[[Part], Result]) -> Result:
        """The job's results over all parts, joined by `add`. Distributed parts give theirs `condensed`."""

    def map(self, job: Callable[[Part], Result]) -> "Parts[Result]":
        """One new part for each part."""

    def split(self, job: Callable[[Part], Sequence[Result]]) -> "Parts[Result]":
        """Any number of new parts for each part."""

    def keep(self) -> "Parts[Part]":
        """The same parts, held ready for many passes."""


def add(left: Any, right: Any) -> Any:
    """Adds tuples and dicts entry by entry, and all else by `+`, which joins lists."""
    if isinstance(left, tuple):
        sums = [add(one, other) for one, other in zip(left, right, strict=True)]
        return left._make(sums) if hasattr(left, "_make") else tuple(sums)
    if isinstance(left, dict):
        return left | right | {key: add(left[key], right[key]) for key in left.keys() & right.keys()}
    return left + right


def condensed(result: Any) -> Any:
    """The result in bounded space: whatever in its tuples has a `sketch` method gives its sketch."""
    if isinstance(result, tuple):
        entries = list(map(condensed, result))
        return result._make(entries) if hasattr(result, "_make") else tuple(entries)
    return result.sketch() if hasattr(result, "sketch") else result


class LocalParts(Parts[Part]):
    """Parts in this process's memory."""

    distributed = False

    def __init__(self, parts: Sequence[Part]) -> None:
        hold_blas_to_one_thread()
        self.parts = parts

    def total(self, job: Callable[[Part], Result]) -> Result:
        if len(self.parts) == 1:
            return job(self.parts[0])
        count = min(MAX_RUNS, len(self.parts))
        runs = [self.parts[a:b] for a, b in pairwise(len(self.parts) * run // count for run in range(count + 1))]
        sums: Iterator[Result] = thread_results(lambda run: reduce(add, map(job, run)), runs)
        return reduce(add, sums)

    def map(self, job: Callable[[Part], Result]) -> Parts[Result]:
        return LocalParts(thread_map(job, self.parts))

    def split(self, job: Callable[[Part], Sequence[Result]]) -> Parts[Result]:
        return LocalParts([piece for pieces in thread_map(job, self.parts) for piece in pieces])

    def keep(self) -> Parts[Part]:
        return self


def block_slices(row_count: int, width: int) -> list[slice]:
    """Equal blocks of rows, small enough that `width` numbers a row stay in cache between two products."""
    usual = min(max((1 << 19) // max(width, 1) + 1, 2048), 1 << 16)
    count = -(-row_count // usual)
    # Where there are many, each has at least the 4 MiB from which numpy asks for huge pages, which fill far sooner.
    count = row_count // usual // 2 * 2 if count > 6 else count + count % 2 * (count > 1)
    return [slice(a, b) for a, b in pairwise(row_count * block // max(count, 1) for block in range(max(count, 1) + 1))]
