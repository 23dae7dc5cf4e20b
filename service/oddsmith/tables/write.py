"""CSV replies that are safe to open in a spreadsheet."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oddsmith.cells import Column, arrow
from oddsmith.schemas.base import Cell

Cells: TypeAlias = Sequence[Cell] | np.ndarray | pa.ChunkedArray

_TEXT = pa.large_string()
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_NUMBER = r"^ *[-+]?(?:[0-9][0-9.,]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?%? *$"
_NEEDS_QUOTES = r'[",;\t\r\n]'  # the other separators too, or a spreadsheet that splits on them could find a formula


def write_csv(columns: list[tuple[str, Cells]]) -> bytes:
    """Doubles are written exactly, and null and NaN as empty cells. A text like a formula gets a leading '."""
    header = ",".join(_texts([name for name, _ in columns]).to_pylist())
    cells = [_texts(values) for _, values in columns]
    if len(cells) == 1:  # a blank line would be skipped by readers
        cells = [pc.replace_substring_regex(cells[0].fill_null(""), "^$", '""')]
    cells[-1] = _joined([cells[-1], "\n"], "")
    lines = _joined(cells, ",")
    return b"".join([f"{header}\n".encode(), *(arrow.text_bytes(chunk)[1].data for chunk in lines.chunks)])


def _joined(parts: Sequence[pa.ChunkedArray | str], separator: str) -> pa.ChunkedArray:
    arguments = [pa.scalar(part, _TEXT) if isinstance(part, str) else part for part in [*parts, separator]]
    return pc.binary_join_element_wise(*arguments, null_handling="replace")


def _texts(values: Cells) -> pa.ChunkedArray:
    cells = _as_arrow(values)
    if pa.types.is_dictionary(cells.type):
        return pa.chunked_array([part for chunk in cells.chunks for part in _decoded(chunk).chunks], _TEXT)
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if not arrow.is_text(cells.type):
        return cells.cast(_TEXT)
    if len(cells) > 10_000 and len(cells[:1000].unique()) < 100:
        return _decoded(cells.dictionary_encode().combine_chunks())
    return _escaped(cells.cast(_TEXT))


def _decoded(coded: pa.DictionaryArray) -> pa.ChunkedArray:
    return _escaped(pa.chunked_array([coded.dictionary.cast(_TEXT)])).take(coded.indices)


def _as_arrow(values: Cells) -> pa.ChunkedArray:
    if isinstance(values, pa.Array) or (isinstance(values, np.ndarray) and values.dtype != object):
        values = pa.chunked_array([values])
    if isinstance(values, pa.ChunkedArray):
        column = Column("", values)
        if column.holds(lambda kind: not (arrow.is_date(kind) or arrow.is_nested(kind))):
            return column.cells
        values = column.values()
    cells: list[Any] = list(values)
    kinds = set(map(type, cells)) - {type(None)}
    if kinds in ({float}, {bool}) or (kinds == {int} and all(cell is None or abs(cell) < 2**63 for cell in cells)):
        return pa.chunked_array([cells])
    if kinds - {str}:
        cells = [_spelled(cell) for cell in Column("", cells).values()]
    return pa.chunked_array([cells], _TEXT)


def _spelled(cell: Cell) -> str | None:
    return None if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def _escaped(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    formula = pc.match_substring_regex(texts, _FORMULA)
    if pc.any(formula).as_py():
        texts = pc.if_else(
            pc.and_not(formula, pc.match_substring_regex(texts, _NUMBER)), _joined(["'", texts], ""), texts
        )
    quoted = pc.match_substring_regex(texts, _NEEDS_QUOTES)
    if pc.any(quoted).as_py():
        texts = pc.if_else(quoted, _joined(['"', pc.replace_substring(texts, '"', '""'), '"'], ""), texts)
    return texts
