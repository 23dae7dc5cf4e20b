"""Reasons as pieces of JSON, which need only be joined. Values recur, so each one's piece is remembered."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from itertools import count
from typing import Any, TypeVar

import numpy as np
import orjson

from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.scoring.reasons import NONE

Key = TypeVar("Key", bound=Hashable)

ROOM = 2_000_000
"""The characters that a process remembers, over all its models."""


def head_of(**fields: Any) -> str:
    """A reason, up to the number of its contribution."""
    return f'{orjson.dumps(fields)[:-1].decode()},"contribution":'


class RememberedHeads:
    """Forgets everything when it is full."""

    def __init__(self, room: int = ROOM) -> None:
        self._room, self._size = room, 0
        self._known: dict[object, dict[Any, str]] = {}

    def of(self, owner: object, keys: list[Key], word: Callable[[Key], str]) -> list[str]:
        """`owner` stands for one feature of one model."""
        known = self._known.get(owner, {})
        with suppress(KeyError):
            return list(map(known.__getitem__, keys))
        new = {key: word(key) for key in set(keys).difference(known)}
        heads = [new.get(key) or known[key] for key in keys]
        size = sum(map(len, new.values()))
        if self._size + size > self._room:
            self._known, self._size = {}, 0
        if size <= self._room:
            self._size += size
            self._known.setdefault(owner, {}).update(new)
        return heads


class WordedReasons:
    def __init__(self, heads: np.ndarray, features: Ints, contributions: Floats) -> None:
        """Each is (rows, k). Where the feature is NONE, the head is empty."""
        self._heads = heads
        numbers = orjson.dumps(contributions.ravel(), option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1].split(",")
        self._pieces = pieces = np.empty((len(heads), 3 * heads.shape[1] + 1), object)
        pieces[:, 0], pieces[:, 3:-1:3], pieces[:, -1] = ",[", "},", "}]"
        pieces[:, 1::3] = heads
        pieces[:, 2::3] = np.fromiter(numbers, object, heads.size).reshape(heads.shape)
        if features.min(initial=0) == NONE:
            pieces[:, :-1][(features == NONE).repeat(3, axis=1)] = ""
            self._replace(features[:, 0] == NONE, ",[]")

    def skip(self, rows: Ints) -> None:
        self._replace(rows, ",null")

    def _replace(self, rows: Ints | Flags, text: str) -> None:
        self._pieces[rows] = ""
        self._pieces[rows, 0] = text

    def json(self, rows: slice = slice(None)) -> str:
        pieces = self._pieces[rows].ravel().tolist()
        pieces[:1] = [f"[{pieces[0][1:]}" if pieces else "["]  # in place of the first row's comma
        pieces.append("]")
        return "".join(pieces)

    def messages(self) -> tuple[list[str], Ints]:
        """The distinct sentences, and where each row's are among them."""
        heads = self._heads.ravel().tolist()
        places = dict(zip(dict.fromkeys(heads), count()))
        sentences = [head and orjson.loads(f"{head}0}}")["message"] for head in places]
        return sentences, np.fromiter(map(places.__getitem__, heads), np.intp).reshape(self._heads.shape)
