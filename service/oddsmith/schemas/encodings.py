"""How each feature's cells become signals, each a number or a code: settled at training, and stored."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from oddsmith.schemas.base import UNLESS_NULL, Schema
from oddsmith.schemas.formats import DateFormat, NumberFormat, Rules

DatePart = Literal["weekday", "time_of_day", "month"]
SignalName = Literal["number", "level", "weekday", "time_of_day", "month"]
Omissible = Literal["key", "column"]
"""What an alias's callers may leave out, as they could for its earlier model: a row's key, or a file's column too."""


class BaseEncoding(Schema):
    name: str
    gaps: bool
    """Whether training had rows without a value."""
    optional: Omissible | None = UNLESS_NULL


class NumericEncoding(BaseEncoding):
    """One signal, `number`."""

    kind: Literal["numeric"] = "numeric"
    format: NumberFormat
    words: bool
    """Whether training had text among the numbers, which then counts as missing."""
    minimum: float
    maximum: float
    under_one: bool = False
    """Whether training had percentages between 0 and 1."""

    @property
    def is_flag(self) -> bool:
        """Whether yes and no, however they are spelled, are 1 and 0."""
        return (self.minimum, self.maximum) == (0, 1) and not self.words


class CategoryEncoding(BaseEncoding):
    """One signal, `level`. With L levels its codes are 0 to L-1, then L for pooled, L+1 missing and L+2 unseen.

    Where levels were pooled without their names, every other value is taken for one of them.
    """

    kind: Literal["categorical"] = "categorical"
    levels: list[str]
    pooled: int = Field(ge=0)
    """How many rare levels share an effect. Rare values may point to a person, so they are not kept."""
    pooled_names: list[str] = Field(default_factory=list)
    """Only a model of format 1 has them."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the levels are numbers."""
    rules: Rules = 2

    @property
    def named_levels(self) -> list[str]:
        return [*self.levels, *self.pooled_names]

    @property
    def other_code(self) -> int:
        """The code of a value that is not named."""
        return len(self.levels) + (0 if self.pooled and not self.pooled_names else 2)


class DateEncoding(BaseEncoding):
    """A code for each part, read off the clock that `format` names.

    `weekday` is 0 for Monday to 6, `time_of_day` is the hour divided by 3, rounded down, and `month` is 0 for January
    to 11. The code after those (7, 8 and 12) means missing.
    """

    kind: Literal["date"] = "date"
    format: DateFormat
    words: bool
    parts: list[DatePart] = Field(min_length=1)
    midnights: bool = True
    """Whether training had a value at midnight sharp, which is also what a date without a time reads as."""


class DateColumn(Schema):
    name: str
    format: DateFormat
    gaps: bool
    words: bool
    optional: Omissible | None = UNLESS_NULL


class LeadTimeEncoding(BaseEncoding):
    """One signal, `number`: the seconds from `start` to `end`, over 86,400. It is missing if either is."""

    kind: Literal["lead_time"] = "lead_time"
    start: DateColumn
    end: DateColumn
    minimum: float
    maximum: float


class TextEncoding(BaseEncoding):
    """One signal, `number`: `constant` plus Σ weight · rarity / √(Σ rarity²), over the phrases that the text has."""

    kind: Literal["text"] = "text"
    phrases: list[str] = Field(min_length=1)
    """Words, and pairs of them with a space between."""
    rarities: list[Annotated[float, Field(ge=1, le=100)]]
    weights: list[Annotated[float, Field(ge=-1e6, le=1e6)]]
    constant: float = Field(ge=-1e6, le=1e6)

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        if not len(self.phrases) == len(self.rarities) == len(self.weights):
            raise ValueError("each phrase needs a rarity and a weight")
        return self


Encoding = Annotated[
    NumericEncoding | CategoryEncoding | DateEncoding | LeadTimeEncoding | TextEncoding, Field(discriminator="kind")
]


ColumnEncoding = Encoding | DateColumn


def columns_of(encodings: Iterable[Encoding]) -> Iterator[ColumnEncoding]:
    """How each column is read. A lead time reads two."""
    for each in encodings:
        yield from (each.start, each.end) if isinstance(each, LeadTimeEncoding) else (each,)
