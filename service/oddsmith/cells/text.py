"""When two texts are the same, and which texts mean no value."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Literal
from unicodedata import normalize

from oddsmith.schemas.base import Cell

Mark = Literal[".", ","]
"""A decimal mark."""

BLANKS = frozenset(
    {"", "?", "null", "(null)", "<null>", "\\n", "n/a", "#n/a", "<na>", "#nv"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""Missing in any column, once folded."""

SOFT_BLANKS = frozenset({"na", "n.a.", "none", "nan", "-nan", "nat", "nil", "-", "--", "---", "–", "—", "."})
"""Missing among numbers and dates. Among text they are levels: NA is North America."""

MAX_VALUE_LENGTH = 80
"""No longer text is a number, once trimmed."""

INFINITIES = frozenset(sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞"))
TRUTHS = {"true": 1.0, "false": 0.0}

INVISIBLE = "\0\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"
"""What exports and web pages leave in a text, unseen."""

LATIN_CODE_PAGES = ("cp1250", "cp1254", "cp1257")
OTHER_CODE_PAGES = ("cp1251", "cp1253", "cp1255", "cp1256", "gb18030", "cp932", "cp949", "big5hkscs")
"""Those that need no declaring, besides Windows-1252."""

_INVISIBLE = dict.fromkeys(map(ord, INVISIBLE))
_SPACE = "\0 \t\n\r\v\f\x1c\x1d\x1e\x1f"
_PLAIN_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*+))(?:([.,])([0-9]++))?(e[+-][0-9]{1,3})?")
_MAX_NORMALISED_LENGTH = 1000


def fold(text: str) -> str:
    """The text without regard to letter case, outer spaces or Unicode form."""
    if text.isascii():
        return text.strip(_SPACE).lower()
    if len(text) > _MAX_NORMALISED_LENGTH:  # ordering a run of combining marks takes quadratic time
        return text.strip().casefold()
    return normalize("NFKC", normalize("NFKC", text.translate(_INVISIBLE)).casefold()).strip()


def misreadings(text: str) -> Iterator[str]:
    """What format 1 made of this text in each of the code pages, all of which it took for Windows-1252."""
    for code_page in () if text.isascii() else (*LATIN_CODE_PAGES, *OTHER_CODE_PAGES):
        with suppress(UnicodeError):
            yield text.encode(code_page).decode("cp1252")


def level_key(cell: Cell, decimal: Mark | None = None) -> str:
    """What cells of one level share: 3, 3.0 and "3" agree, while "003" differs."""
    if isinstance(cell, str):
        key = fold(cell)
        number = _PLAIN_NUMBER.fullmatch(key)
        if number is None:
            return key
        whole, mark, fraction, exponent = number.groups("")
        if mark == "," and decimal != ",":
            return key
        if not exponent and not fraction.strip("0"):
            return "0" if whole == "-0" else whole
        value = float(f"{whole}.{fraction}{exponent}")
        return _number_key(value) if math.isfinite(value) else key
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return "" if math.isnan(cell) else _number_key(cell)
    return "" if cell is None else str(cell)


def is_number_key(key: str) -> bool:
    return _PLAIN_NUMBER.fullmatch(key) is not None and "," not in key


def _number_key(value: float) -> str:
    return str(int(value)) if value.is_integer() else format(Decimal(repr(float(value))), "f").lower()
