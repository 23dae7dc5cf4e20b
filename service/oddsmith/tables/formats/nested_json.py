"""Objects nested in JSON rows, as columns: {"order": {"kg": 2}} has `order.kg`."""

from typing import Any

from oddsmith.errors import UnreadableTable
from oddsmith.messages import excerpt
from oddsmith.schemas.limits import Limits
from oddsmith.tables.budget import check_columns
from oddsmith.tables.table import MAX_NESTING

Row = dict[str, Any]

_MAX_PREFIX_LENGTH = 500


def opened(rows: list[Row], limits: Limits) -> tuple[list[Row], frozenset[str]]:
    """The rows with a key for each nested field as well, and the keys that hold nothing but objects and null."""
    names: dict[tuple[str, str], str] = {}
    objects: set[str] = set()

    def add(row: Row, name: str, cell: Any, depth: int) -> None:
        if name in row:
            problem = f"A row has {excerpt(name)} twice: as a key, and as a field of an object."
            raise UnreadableTable.about(problem, "Rename one.", column=name)
        row[name] = cell
        if type(cell) is dict and depth < MAX_NESTING and len(name) <= _MAX_PREFIX_LENGTH:
            objects.add(name)
            for key, field in cell.items():
                if (name, key) not in names:
                    names[name, key] = f"{name}.{key}"
                    check_columns(len(names), limits)
                add(row, names[name, key], field, depth + 1)

    flat: list[Row] = []
    for row in rows:
        flat.append({})
        for name, cell in row.items():
            add(flat[-1], name, cell, 1)
    mixed = {name for row in flat for name in objects.intersection(row) if not isinstance(row[name], dict | None)}
    return flat, frozenset(objects - mixed)


def is_under_null(row: Row, name: str) -> bool:
    """Whether the field is of an object that is null, which gives it no value rather than leaving it out."""
    for _depth in range(MAX_NESTING):
        name, dot, _ = name.rpartition(".")
        if not dot or name in row:
            return bool(dot) and row[name] is None
    return False
