"""Timing and checking, done in the same way for us and for the peers."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

Result = TypeVar("Result")

ACCURACY = 1e-6
"""How near the optimum's probabilities a result must be to count."""


class WrongAnswer(Exception):
    """A fast wrong answer is no result."""


@dataclass(frozen=True)
class Mode:
    quick: bool = False
    """Small tables and single runs: shows that the benchmark works, and nothing else."""
    ours: bool = False
    """Without the peers."""

    @property
    def runs(self) -> int:
        return 1 if self.quick else 3


def best_time(job: Callable[[], Result], runs: int, check: Callable[[Result], object], budget: float = 5) -> float:
    """The seconds of the fastest run, each checked off the clock. No run starts once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < runs and sum(times) < budget:
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
        check(result)
    return min(times)


def largest_error(found: ArrayLike, expected: ArrayLike) -> float:
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    if found.shape != expected.shape:
        raise WrongAnswer(f"The answer has the shape {found.shape}, not {expected.shape}.")
    return float(np.nan_to_num(np.abs(found - expected), nan=np.inf).max())


def require_close(found: ArrayLike, expected: ArrayLike, what: str, within: float = ACCURACY) -> None:
    error = largest_error(found, expected)
    require(error <= within, f"{what}: off by {error:.2g}, where {within:.2g} is allowed")


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise WrongAnswer(otherwise)
