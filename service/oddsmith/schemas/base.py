"""What the other schemas are made of."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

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
