"""A first look at a table, for choosing its target."""

from typing import Literal

from pydantic import Field

from oddsmith.schemas.base import Label, Schema
from oddsmith.schemas.model import FeatureKind
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions

Hint = Literal["row_id", "result", "deadline"]


class ColumnsOptions(ReadingOptions):
    target: str | None = None
    """Any column's name, which helps to find the header and the sheet."""


class LevelPreview(Schema):
    value: Label
    rows: int
    side: Literal["positive", "negative"] | None = None
    """Its class by default, where the two commonest values are a pair such as yes and no."""


class ColumnPreview(Schema):
    name: str
    values: list[Label] | None
    """Its two values, if it has exactly two and so could be a target."""
    positive: Label | None
    """The one of them that is positive by default."""
    kind: FeatureKind | None = None
    """What a sample of its cells looks like; null if they are blank. Training settles the kind from all of them."""
    hint: Hint | None = None
    """What it could be by its name and cells: a `row_id`, or one side of a `target_when`."""
    levels: list[LevelPreview] = Field(default_factory=list)
    """Its values, the commonest first, unless it has over 100."""
    blanks: int | None = None
    """With `levels`: the rows that have no value."""


class Columns(Schema):
    row_count: int
    columns: list[ColumnPreview]
    notices: list[Notice]
