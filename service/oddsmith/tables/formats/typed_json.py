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


class TypedRows:
    def __init__(self, kinds: Mapping[str, FeatureKind]) -> None:
        self._names = list(kinds)
        self.width = len(kinds)
        self._decoder: msgspec.json.Decoder[Any] | None = None
        fields = [(f"cell_{index}", _CELL_TYPES[kind]) for index, kind in enumerate(kinds.values())]
        with suppress(ValueError):  # msgspec cannot match a key that needs escaping
            keys = {field: name for (field, _), name in zip(fields, kinds, strict=True)}
            row: Any = msgspec.defstruct("Row", fields, rename=keys, gc=False)
            body = msgspec.defstruct(
                "Body", [("rows", list[row]), ("threshold", Any, None)], forbid_unknown_fields=True
            )
            self._decoder = msgspec.json.Decoder(body)

    def split(self, content: bytes) -> tuple[dict[str, Any] | None, list[Any] | None]:
        """The body's options, and its cells row after row. Neither, for a body of any other form."""
        if self._decoder is None:
            return None, None
        try:
            body = self._decoder.decode(content)
        except (ValueError, RecursionError):
            return None, None
        cells: list[Any] = reduce(iadd, map(astuple, body.rows), [])
        return None if body.threshold is None else {"threshold": body.threshold}, cells

    def table(self, cells: list[Any]) -> Table:
        width = self.width
        columns = [Column(name, cells[index::width], (), ".") for index, name in enumerate(self._names)]
        return Table(columns, len(cells) // width)
