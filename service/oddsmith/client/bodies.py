"""A caller's table and options as a request body."""

import io
import os
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from math import inf
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias, TypeGuard

import orjson
from pydantic_core import to_json

from oddsmith.client.cells import json_cell
from oddsmith.client.progress import WatchedFile

if TYPE_CHECKING:
    import pandas as pd

Data: TypeAlias = "pd.DataFrame | Iterable[Mapping[str, Any]] | Mapping[str, Any] | str | os.PathLike[str]"
"""A DataFrame, a list of rows, a dict of columns, one row, or the path of a file."""

MAX_JSON_CELLS = 20_000
"""A DataFrame with more goes as Parquet."""


@dataclass(frozen=True)
class RequestBody:
    arguments: dict[str, Any]
    """For httpx's `build_request`."""
    file: BinaryIO | None = None

    def close(self) -> None:
        if self.file:
            self.file.close()


def is_frame(data: object) -> "TypeGuard[pd.DataFrame]":
    """Whoever has a DataFrame has imported pandas already."""
    return "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame)


def table_body(data: "Data | None", options: dict[str, Any], progress: bool) -> RequestBody:
    if data is None:
        return json_body(options)
    if isinstance(data, str | os.PathLike):
        file = WatchedFile(data) if progress else io.FileIO(data)
        return _upload(os.path.basename(data), file, options)
    if is_frame(data):
        from oddsmith.client import frames

        # Only Parquet can say that integers are levels, which matters where a model is to be made.
        if data.size > MAX_JSON_CELLS or (
            options.keys() & {"target", "target_when", "like"} and frames.coded_columns(data)
        ):
            return _upload("table.parquet", frames.parquet(data), options)
        return json_body({"columns": frames.json_columns(data), **options})
    if isinstance(data, Mapping):
        if all(isinstance(cells, Collection) and not isinstance(cells, str | Mapping) for cells in data.values()):
            return json_body(
                {"columns": {str(name): json_cell(list(cells)) for name, cells in data.items()}, **options}
            )
        return json_body({"rows": [json_cell(data)], **options})
    rows = list(data)
    return json_body(_plain_json(rows, options) or {"rows": list(map(_row, rows)), **options})


def _plain_json(rows: list[Any], options: dict[str, Any]) -> bytes | None:
    """Flat dicts, written in one call. None where a cell needs `json_cell`: orjson would make null of infinity."""
    with suppress(TypeError):
        content = orjson.dumps(rows, json_cell, orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_PASSTHROUGH_DATACLASS)
        cells = chain.from_iterable(map(dict.values, rows))
        if {dict}.issuperset(map(type, rows)) and (b"null" not in content or {inf, -inf}.isdisjoint(cells)):
            return b'{"rows":%b%b' % (content, b"," + to_json(options)[1:] if options else b"}")
    return None


def json_body(document: Mapping[str, Any] | bytes) -> RequestBody:
    content = document if isinstance(document, bytes) else to_json(document)
    return RequestBody({"content": content, "headers": {"Content-Type": "application/json"}})


def _row(row: object) -> Any:
    if not isinstance(row, Mapping):
        raise TypeError(f"data must be a pandas DataFrame, a path or dicts, but it holds a {type(row).__name__}")
    return json_cell(row)


def _upload(name: str, file: BinaryIO, options: dict[str, Any]) -> RequestBody:
    """As a form, which streams from disk, lets the service tell the format and has room for long lists of options."""
    return RequestBody({"data": options, "files": {"file": (name, file)}}, file)
