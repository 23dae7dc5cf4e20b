"""How an outcome is derived from a comparison: settled at training, and stored in the model."""

from typing import Literal, Self

from pydantic import model_validator

from oddsmith.schemas.base import UNLESS_NULL, Schema
from oddsmith.schemas.formats import DateFormat, NumberFormat

Operator = Literal[">", ">=", "<", "<="]


class Operand(Schema):
    """A column of dates or of numbers."""

    name: str
    date_format: DateFormat | None = UNLESS_NULL
    number_format: NumberFormat | None = UNLESS_NULL
    whole_days: bool = False
    """Whether its dates are days, even where they are written with a time of 0:00."""


class TargetRule(Schema):
    """A row is positive where its measured value compares so with its bound."""

    measured: Operand
    operator: Operator
    bound: Operand | float
    """A deadline or a limit: a column, or one number."""

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        dated = isinstance(self.bound, Operand) and self.bound.date_format is not None
        if dated != (self.measured.date_format is not None):
            raise ValueError("dates are compared with dates, and numbers with numbers")
        return self
