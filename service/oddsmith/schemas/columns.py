"""A first look at a table, for choosing its target."""

from oddsmith.schemas.base import Label, Schema
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions


class ColumnsOptions(ReadingOptions):
    target: str | None = None
    """Any column's name, which helps to find the header and the sheet."""


class ColumnPreview(Schema):
    name: str
    values: list[Label] | None
    """Its two values, if it has exactly two and so could be a target."""
    positive: Label | None
    """The one of them that is positive by default."""


class Columns(Schema):
    row_count: int
    columns: list[ColumnPreview]
    notices: list[Notice]
