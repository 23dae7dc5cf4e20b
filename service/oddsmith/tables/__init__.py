"""Bytes to named columns, with one reader for each format."""

from oddsmith.tables.body import Body, RequiredColumns
from oddsmith.tables.formats.json import split_json
from oddsmith.tables.names import name_key
from oddsmith.tables.read import MEDIA_TYPES, read_table
from oddsmith.tables.table import Table
from oddsmith.tables.write import write_csv
