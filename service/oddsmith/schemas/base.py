"""What the other schemas are made of."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field

from oddsmith.errors import MAX_LISTED

Label = bool | int | float | str
Cell = Label | None
Count = int | float
Interval = Annotated[list[float | None], Field(min_length=2, max_length=2)]
Probability = Annotated[float, Field(ge=0, le=1)]


UNLESS_NULL: Any = Field(default=None, exclude_if=lambda value: value is None)
"""The default of a field that applies only sometimes, and is otherwise left out."""


class Schema(BaseModel):
    """A reply, or part of one. Readers ignore fields that they do not know, so that old clients keep working."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class Notice(Schema):
    """Something that the service did to the data, or that the caller should know."""

    code: str
    message: str
    column: str | None = None
    count: int | None = None
    row_indices: list[int] = Field(default_factory=list)
    """The first 20 rows concerned, from 0."""

    @classmethod
    def about_rows(cls, code: str, message: str, column: str | None, count: int, rows: Iterable[int]) -> Self:
        first = [int(row) for row in islice(rows, MAX_LISTED)]
        return cls(code=code, message=message, column=column, count=count, row_indices=first)


class ErrorItem(Schema):
    """One cell or option at fault."""

    detail: str
    column: str | None = None
    row_index: int | None = None
    """The data row, from 0."""
    line: int | None = None
    """The line of the file, from 1."""
    value: Cell = None
    option: str | None = None
    """The option that is wrong, or that settles the matter."""
