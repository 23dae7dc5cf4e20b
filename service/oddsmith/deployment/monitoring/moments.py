"""The times that callers give: ISO 8601, and in UTC unless they have an offset."""

from datetime import UTC, datetime, timedelta

from oddsmith.errors import InvalidOption
from oddsmith.messages import excerpt
from oddsmith.store.ledger.records import Span, now

_DATE_LENGTH = len("2026-03-31")


def moment(text: str, option: str) -> datetime:
    try:
        found = datetime.fromisoformat(text.strip())
        found = found.astimezone(UTC).replace(tzinfo=None) if found.tzinfo else found
    except (ValueError, OverflowError):
        found = datetime.min
    if not 1970 <= found.year < 3000:
        raise InvalidOption.about(
            f"`{option}` is {excerpt(text)}, which is no date or time from 1970 on.",
            "Write it as 2026-03-31 or 2026-03-31T14:30:00Z. In a URL, the + of an offset is %2B.",
            option=option,
        )
    return found


def predicted_at(text: str | None) -> datetime | None:
    """A day's grace allows for a local time that is sent without its offset."""
    at = None if text is None else moment(text, "at")
    if at and at > now() + timedelta(1):
        raise InvalidOption.about(f"`at` is {excerpt(text)}, which is still to come.", option="at")
    return at


def span_of(start: str | None, to: str | None) -> Span:
    """Both ends are included, and a date stands for its whole day."""
    first, end = None if start is None else moment(start, "from"), None
    if to is not None:
        end = moment(to, "to") + (timedelta(1) if len(to.strip()) <= _DATE_LENGTH else timedelta(microseconds=1))
    if first and end and first >= end:
        raise InvalidOption.about("`from` is after `to`.", option="from")
    return Span(first, end)
