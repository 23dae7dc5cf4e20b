"""A first look at a table: its columns, and which of them could be a target."""

from oddsmith.cells.clocks import zone_option
from oddsmith.cells.column import distinct
from oddsmith.errors import InvalidValue
from oddsmith.features.target import as_labels, default_positive, target_levels
from oddsmith.schemas.base import Label
from oddsmith.schemas.columns import ColumnPreview, Columns, ColumnsOptions
from oddsmith.schemas.notices import Notice
from oddsmith.tables import RequiredColumns, Table

MAX_SPELLINGS = 50
"""A column with more distinct cells than this is not two values, however they are spelled."""


def required_columns(options: ColumnsOptions) -> RequiredColumns:
    return RequiredColumns(() if options.target is None else (options.target,))


def list_columns(table: Table, options: ColumnsOptions) -> Columns:
    zone_option(options)
    previews = []
    for name in table.names:
        labels = _two_labels(table, name, options)
        positive = None if labels is None else default_positive(labels)
        previews.append(ColumnPreview(name=name, values=labels, positive=positive))
    doubts = [Notice(code="reading_chosen", message=table.advice["detail"])] if table.advice else []
    return Columns(row_count=table.row_count, columns=previews, notices=table.notices + doubts)


def _two_labels(table: Table, name: str, options: ColumnsOptions) -> list[Label] | None:
    if table.column(name).derive(distinct).size > MAX_SPELLINGS:
        return None
    try:
        spellings = target_levels(table, name, options).spellings
    except InvalidValue:
        return None
    return as_labels(spellings) if len(spellings) == 2 else None
