"""DataFrames on their way to the service. Imported only once one is sent, since it loads pandas."""

import io
import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from oddsmith.client.cells import json_cell
from oddsmith.errors import UnreadableTable


def json_columns(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return {name: _cells(column) for name, column in _columns(frame).items()}


def parquet(frame: pd.DataFrame) -> io.BytesIO:
    """Holds the same values as `json_columns`, so that a frame's size never changes its answer."""
    file = io.BytesIO()
    table = pa.table({name: _array(column) for name, column in _columns(frame).items()})
    declared = [{"name": name, "pandas_type": "categorical"} for name in coded_columns(frame)]
    table = table.replace_schema_metadata({"pandas": json.dumps({"columns": declared})} if declared else None)
    repetitive = [field.name for field in table.schema if not pa.types.is_floating(field.type)]
    pq.write_table(table, file, use_dictionary=repetitive, write_statistics=False)
    return file


def coded_columns(frame: pd.DataFrame) -> list[str]:
    """The categoricals whose levels are integers."""
    kinds = ((str(name), kind) for name, kind in frame.dtypes.items())
    return [
        name for name, kind in kinds if isinstance(kind, pd.CategoricalDtype) and kind.categories.dtype.kind in "iu"
    ]


def _columns(frame: pd.DataFrame) -> "dict[str, pd.Series[Any]]":
    names = pd.Index([str(name) for name in frame.columns])
    if names.has_duplicates:
        raise UnreadableTable(f"Two columns are named {names[names.duplicated()][0]!r}. Rename or drop one.")
    return {name: column for name, (_, column) in zip(names, frame.items(), strict=True)}


def _cells(column: "pd.Series[Any]") -> list[Any]:
    if column.dtype.kind == "f" and getattr(column.dtype, "itemsize", 8) < 8:  # by its digits, as in a Parquet file
        column = column.astype(str).astype(float)
    return [json_cell(value) for value in column.tolist()]


def _array(column: "pd.Series[Any]") -> Any:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _array(dtype.categories.to_series()).take(pa.array(column.cat.codes, mask=column.isna().to_numpy()))
    if isinstance(dtype, pd.SparseDtype):
        return _array(pd.Series(column.to_numpy()))
    if dtype.kind in "biufmM" or isinstance(dtype, pd.StringDtype):
        return pa.array(column, from_pandas=True)
    cells = _cells(column)
    if len({type(cell) for cell in cells} - {type(None)}) == 1 and not _beyond_arrow(cells):
        return pa.array(cells)
    # Parquet gives a column one type, so cells of several go as text.
    return pa.array([None if cell is None else str(cell) for cell in cells], pa.string())


def _beyond_arrow(cells: list[Any]) -> bool:
    return any(isinstance(cell, list | dict) or (isinstance(cell, int) and abs(cell) >= 2**63) for cell in cells)
