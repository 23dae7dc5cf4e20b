"""Results as the plain numbers that JSON can hold."""

from math import isfinite
from typing import Any

import numpy as np

from oddsmith.core.arrays import Floats


def figure(value: float) -> float | None:
    """What is undefined is null."""
    return float(value) if isfinite(value) else None


def interval(low: float, high: float) -> list[float | None] | None:
    ends = [figure(low), figure(high)]
    return None if ends == [None, None] else ends


def as_count(weight: float) -> int | float:
    """A whole number wherever the weights allow."""
    weight = float(weight)
    nearest = round(weight)
    whole = weight == nearest or abs(weight - nearest) < 1e-9 * min(abs(weight), 1e3) + 1e-300
    return nearest if whole and nearest < 2**53 else weight


def as_counts(weights: Floats) -> list[Any]:
    whole = weights.astype(np.int64) if weights.max() < 2**53 else None
    return whole.tolist() if whole is not None and (whole == weights).all() else list(map(as_count, weights.tolist()))
