"""Names, cells and counts as messages show them."""

from collections.abc import Iterable, Sequence

NAMED = 5


def in_words(items: Sequence[str], most: int = NAMED) -> str:
    """ "a, b and c", or "a, b and 7 more"."""
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most + 1 else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def quoted(names: Iterable[object], most: int = NAMED) -> str:
    return in_words([excerpt(name) for name in names], most)


def excerpt(cell: object, length: int = 60) -> str:
    """The cell in quotes, cut short enough for a message."""
    text = str(cell).strip()
    return f'"{text}"' if len(text) <= length else f'"{text[:length]}…"'


def count_of_rows(count: float) -> str:
    return "1 row" if count == 1 else f"{count:,.10g} rows"
