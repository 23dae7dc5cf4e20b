"""How a column spells its cells: settled at training, stored in the model and shown."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from typing import Annotated, Literal
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from oddsmith.schemas.base import Schema

Rules = Literal[1, 2]
"""The model format whose reading rules apply. A model reads its training file as it did when it was trained."""

_OFFSET = re.compile(r"([-+])([01][0-9]|2[0-3]):([0-5][0-9])")


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def zone_name(text: str) -> str:
    """A time zone's own spelling. Raises ValueError for what is neither an IANA name nor an offset."""
    name = "UTC" if text == "+00:00" else text if _OFFSET.fullmatch(text) else _zone_names().get(text.strip().lower())
    if name is None:
        raise ValueError("timezone must be an IANA name, such as Europe/Berlin or UTC, or an offset such as -05:00")
    return name


@lru_cache(maxsize=256)
def zone_of(name: str) -> tzinfo:
    if offset := _OFFSET.fullmatch(name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3])))
    return UTC if name == "UTC" else ZoneInfo(name)


Year = Annotated[int, Field(ge=1, le=9999)]


class NumberFormat(Schema):
    decimal: Literal[".", ","] | None = None
    """The decimal mark; null where the training cells did not show one."""
    unit: str | None = None
    """The currency sign, percent sign or unit that the cells carry. Numbers are read as written: 12% is 12."""
    minutes_first: bool = False
    """Whether the duration 59:30 is minutes and seconds, rather than hours and minutes."""
    minus: Literal["CR", "DR"] | None = None
    """Which of an account's two sides is negative, where amounts are marked with them."""
    placeholders: tuple[float, ...] = ()
    """Numbers such as -999 that stand for no value in this column."""
    rules: Rules = 2
    """1 for a model stored in format 1, which keeps the readings that it was trained with."""


class DateFormat(Schema):
    day_first: bool | None = None
    """Whether 03/04/2024 is the 3rd of April; null where the training cells did not show an order."""
    last_short_year: Year = 2068
    """A two-digit year is the latest such year up to this one."""
    first_year: Year = 1901
    last_year: Year = 2098
    """Outside these years, a date at the turn of a year is a placeholder, as 1970-01-01 is among recent orders."""
    timezone: Annotated[str, AfterValidator(zone_name)] | None = None
    """The clock to which a timestamp with an offset is moved. If null, it is read as written."""
    offsets: tuple[int, ...] = ()
    """The offsets from UTC that training had, in minutes, where it had several and so no one clock."""
    rules: Rules = 2
    """1 for a model stored in format 1, which keeps the readings that it was trained with."""
