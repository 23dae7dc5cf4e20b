"""How a column spells its cells: settled at training, stored in the model and shown."""

from typing import Literal

from oddsmith.schemas.base import Schema


class NumberFormat(Schema):
    decimal: Literal[".", ","] | None = None
    """The decimal mark; null where the training cells did not show one."""
    unit: str | None = None
    """The currency sign, percent sign or unit that the cells carry. Numbers are read as written: 12% is 12."""


class DateFormat(Schema):
    day_first: bool | None = None
    """Whether 03/04/2024 is the 3rd of April; null where the training cells did not show an order."""
