"""Bytes to named columns, with one reader for each format."""

from oddsmith.tables.body import Body, Wanted
from oddsmith.tables.formats import MEDIA_TYPES, read_table
from oddsmith.tables.keyed import split_json
from oddsmith.tables.parquet import table_from_arrow
from oddsmith.tables.table import Table, name_key
from oddsmith.tables.writing import write_csv

__all__ = [
    "MEDIA_TYPES",
    "Body",
    "Table",
    "Wanted",
    "name_key",
    "read_table",
    "split_json",
    "table_from_arrow",
    "write_csv",
]
