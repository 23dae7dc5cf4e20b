"""The limits on a table, checked before its memory is taken."""

from oddsmith.errors import TooLarge
from oddsmith.schemas.limits import MIB, Limits


def _size(count: int) -> str:
    return f"{count / MIB:,.0f} MiB" if count >= 10 * MIB else f"{count:,} bytes"


def check_columns(count: int, limits: Limits) -> None:
    if count > limits.max_columns:
        raise TooLarge(
            f"The table has more than {limits.max_columns:,} columns, the limit (max_columns). Send only those needed."
        )


def check_bytes(count: int, limits: Limits) -> None:
    if count > limits.max_file_bytes:
        raise TooLarge(
            f"Unpacked, the file is over the limit of {_size(limits.max_file_bytes)} (max_file_bytes). "
            "Send fewer rows or columns."
        )


def check_memory(count: int, limits: Limits, remedy: str = "Send fewer rows or columns.") -> None:
    if count > limits.max_memory_bytes:
        raise TooLarge(
            f"Reading the table would take about {_size(count)} of memory, and the limit is "
            f"{_size(limits.max_memory_bytes)} (max_memory_bytes). {remedy}"
        )
