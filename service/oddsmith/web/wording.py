"""Figures as people read them. A null figure is a dash."""

from collections.abc import Callable, Sequence

from oddsmith.schemas.base import Cell

DASH = "–"


def percent(share: float | None) -> str:
    """One decimal, which never rounds "almost" to "all" or "none"."""
    if share is None:
        return DASH
    if 0 < share < 0.0005:
        return "<0.1%"
    if 0.9995 <= share < 1:
        return ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def number(value: float | None, digits: int = 4) -> str:
    """So many significant digits, but every digit of a whole part short enough to read."""
    if value is None:
        return DASH
    whole = 10 ** (digits - 1) <= abs(value) < 1e15
    text = f"{value:,.0f}" if whole else f"{value + 0.0:.{digits}g}"  # adding zero drops the sign of -0.0
    return text.replace("-", "−")


def count(rows: float) -> str:
    """Weights and repeated holdouts make counts fractional."""
    return number(rows, 2) if rows < 1 else f"{rows:,.1f}".removesuffix(".0")


def decimals(value: float | None) -> str:
    return DASH if value is None else f"{value:z.3f}".replace("-", "−")


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else decimals(value)


def interval(ends: Sequence[float | None] | None, show: Callable[[float], str] = number) -> str:
    if ends is None or all(end is None for end in ends):
        return DASH
    return " to ".join("no limit" if end is None else show(end) for end in ends)


def label(value: Cell) -> str:
    """A class or a level, as the user wrote it."""
    if value is None:
        return "(missing)"
    return str(value).lower() if isinstance(value, bool) else str(value)


def quoted(value: Cell) -> str:
    return f"“{label(value)}”"


def _shared_start(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def shortened(texts: Sequence[str], length: int) -> list[str]:
    """Each text in so many characters, and no two alike: a long one keeps the place where it parts from the others."""

    def short(text: str) -> str:
        if len(text) <= length:
            return text
        shared = max((_shared_start(text, other) for other in texts if other != text), default=0)
        if shared < length - 4:
            return f"{text[: length - 1]}…"
        head = length // 3
        room = length - head - 1
        rest = text[min(max(shared - 3, head), len(text) - room) :]
        return f"{text[:head]}…{rest if len(rest) <= room else f'{rest[: room - 1]}…'}"

    found = list(map(short, texts))
    return [
        f"{each} ({found[: at + 1].count(each)})" if found.count(each) > 1 else each for at, each in enumerate(found)
    ]
