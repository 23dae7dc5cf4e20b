"""Numbers and names as replies show them."""

from collections.abc import Iterable, Sequence
from math import isfinite

from oddsmith.cells.text import excerpt
from oddsmith.errors import Fault, InvalidOption

NAMED = 5


def figure(value: float) -> float | None:
    """What is undefined is null."""
    return float(value) if isfinite(value) else None


def interval(low: float, high: float) -> list[float | None] | None:
    ends = [figure(low), figure(high)]
    return None if ends == [None, None] else ends


def in_words(items: Sequence[str], most: int = NAMED) -> str:
    """ "a, b and c", or "a, b and 7 more"."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most + 1 else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(names: Iterable[object], most: int = NAMED) -> str:
    return in_words([excerpt(name) for name in names], most)


def bad_option(option: str, detail: str, column: str | None = None) -> InvalidOption:
    return InvalidOption(detail, [Fault(detail=detail, column=column, option=option)])
