"""JSON's whole numbers beyond 64 bits, such as a SIM card's, which the quick parser rounds."""

import json
from contextlib import suppress
from typing import Any

from oddsmith.tables.body import BLOCK, Content, blocks

_SHAPES = bytes(ord("0" if chr(code) in "0123456789" else "." if chr(code) in '."' else " ") for code in range(256))
_LONG = b" " + b"0" * 19


def may_hold_long_integers(content: Content) -> bool:
    """Whether 19 digits follow anything but a point or a quote."""
    overlapping = (next(blocks(content, at, size=BLOCK + len(_LONG))) for at in range(0, len(content), BLOCK))
    return any(_LONG in block.translate(_SHAPES) for block in overlapping)


def with_digits(content: bytes, parsed: Any, found: set[str]) -> Any:
    """Valid JSON, parsed again with each such number as text, which is added to `found`."""

    def whole(digits: str) -> int | str:
        if len(digits) <= 20 and -(2**63) <= int(digits) < 2**64:
            return int(digits)
        found.add(digits)
        return digits

    with suppress(RecursionError):
        return json.loads(content, parse_int=whole)
    return parsed
