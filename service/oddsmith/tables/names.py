"""When two column names are the same, and when one looks like a misspelling of the other."""

import difflib
import re
from collections.abc import Sequence

import numpy as np

from oddsmith.cells import fold

MAX_COMPARED_LENGTH = 100
ALIKE = 0.75
MAX_CANDIDATES = 8
BUCKETS = 128


def name_key(name: str) -> str:
    """The key by which names match: without regard to letter case, spacing or Unicode form."""
    return " ".join(fold(name).split())


class Lookalikes:
    """Counts of letters rule most names out at once, so that a model's many names can each be looked for among many."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = {_letters(name): name for name in reversed(names)}
        self._spellings = list(self._names)
        self._counts = np.array(list(map(_counts, self._spellings)), np.int8).reshape(-1, BUCKETS)
        self._lengths = self._counts.sum(axis=1)

    def nearest(self, name: str) -> str | None:
        letters = _letters(name)
        shared = np.minimum(self._counts, _counts(letters)).sum(axis=1)
        at_most = 2 * shared / np.maximum(self._lengths + len(letters), 1)
        likeliest = [self._spellings[at] for at in (-at_most).argsort(kind="stable")[:MAX_CANDIDATES]]
        close = difflib.get_close_matches(letters, likeliest, n=1, cutoff=ALIKE)
        # Such as "weight" for "weight_kg", or two letters swapped in a short name.
        within = map(self._spellings.__getitem__, np.flatnonzero(shared == np.minimum(self._lengths, len(letters))))
        close = close or [
            own
            for own in within
            if (len(own) == len(letters) and sorted(own) == sorted(letters))
            or (min(len(own), len(letters)) >= 4 and (letters.startswith(own) or own.startswith(letters)))
        ]
        return self._names[close[0]] if close else None


def _letters(name: str) -> str:
    key = name_key(name)[:MAX_COMPARED_LENGTH]
    return re.sub(r"[\W_]", "", key) or key


def _counts(letters: str) -> np.ndarray:
    return np.bincount([ord(letter) % BUCKETS for letter in letters], minlength=BUCKETS).astype(np.int8)
