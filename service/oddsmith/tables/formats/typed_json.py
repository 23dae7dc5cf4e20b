"""JSON rows as apps mostly send them: with every key that a model reads, spelled exactly, and cells of plain types.

Told the keys, msgspec reads such rows in half the time that any parser needs to build a dict for each. Whatever it does
not take goes to `split_json`, which gives the same cells.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from operator import iadd
from typing import Annotated, Any

import msgspec
from msgspec.structs import astuple

from oddsmith.cells import Column
from oddsmith.schemas.model import FeatureKind
from oddsmith.tables.table import Table

_WHOLE = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
_ISO_DATE = Annotated[str, msgspec.Meta(pattern=r"^\d{4}-\d\d-\d\d")]
_CELL_TYPES: dict[FeatureKind, Any] = {
    "numeric": _WHOLE | float | None,
    "categorical": str | _WHOLE | float | bool | None,
    "text": str | None,
    "date": _ISO_DATE | None,
}
"""Each of these has one reading, whatever the column's other cells are. So rows from many callers can share a table."""
_OPTIONS = ("threshold", "keep", "explain", "reasons", "intervals", "on_error", "top", "at")
"""The keys that a body may have beside its rows. None of them changes how a cell is read."""
_NO_OPTIONS = (msgspec.UNSET,) * len(_OPTIONS)


class TypedRows:
    def __init__(self, kinds: Mapping[str, FeatureKind]) -> None:
        self.names = list(kinds)
        self.width = len(kinds)
        self._decoder: msgspec.json.Decoder[Any] | None = None
        fields = [(f"cell_{index}", _CELL_TYPES[kind]) for index, kind in enumerate(kinds.values())]
        with suppress(ValueError):  # msgspec cannot match a key that needs escaping
            keys = {field: name for (field, _), name in zip(fields, kinds, strict=True)}
            row: Any = msgspec.defstruct("Row", fields, rename=keys, gc=False)
            options = [(name, Any, msgspec.UNSET) for name in _OPTIONS]
            body = msgspec.defstruct("Body", [("rows", list[row]), *options], forbid_unknown_fields=True)
            self._decoder = msgspec.json.Decoder(body)

    def split(self, content: bytes) -> tuple[bytes, list[Any]]:
        """The body's options as JSON, if it has any, and its cells row after row. No cells, for any other form."""
        if self._decoder is None:
            return b"", []
        try:
            body = self._decoder.decode(content)
        except (ValueError, RecursionError):
            return b"", []
        cells: list[Any] = reduce(iadd, map(astuple, body.rows), [])
        if astuple(body)[1:] == _NO_OPTIONS:
            return b"", cells
        body.rows = msgspec.UNSET
        return msgspec.json.encode(body), cells

    def table(self, cells: list[Any]) -> Table:
        width = self.width
        columns = [Column(name, cells[index::width], (), ".") for index, name in enumerate(self.names)]
        return Table(columns, len(cells) // width)
