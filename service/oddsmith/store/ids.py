"""Ids are ULIDs, which sort by time. Only a valid id ever becomes part of a file's name."""

import hashlib
import re
import secrets
import time

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
ID_PATTERN = "^[0-9A-HJKMNP-TV-Z]{26}$"
_ID = re.compile(ID_PATTERN)


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def new_id() -> str:
    """48 bits of milliseconds, then 20 of nanoseconds to keep the order within one, then 60 at random."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    return _spell(milliseconds << 80 | nanoseconds << 60 | secrets.randbits(60))


def id_from(key: bytes) -> str:
    """The same id for the same key, on every replica."""
    return _spell(int.from_bytes(hashlib.sha256(key).digest()[:16]))


def _spell(number: int) -> str:
    return "".join(ALPHABET[number >> shift & 31] for shift in range(125, -1, -5))
