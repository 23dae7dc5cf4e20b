"""The whole model as plain data: what the store keeps and the JSON export holds.

An encoding turns a feature's cells into signals, each a number or a code. Terms turn signals into log-odds:

    log-odds = intercept + each slope's part, in order + each lookup's part, in order
"""

from typing import Annotated, Final, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from oddsmith.schemas.base import Schema
from oddsmith.schemas.formats import DateFormat, NumberFormat
from oddsmith.schemas.model import Model

FORMAT: Final = 1

DatePart = Literal["weekday", "time_of_day", "month"]
SignalName = Literal["number", "level", "weekday", "time_of_day", "month"]


class BaseEncoding(Schema):
    name: str
    gaps: bool
    """Whether training had rows without a value."""


class NumericEncoding(BaseEncoding):
    """One signal, `number`."""

    kind: Literal["numeric"] = "numeric"
    format: NumberFormat
    words: bool
    """Whether training had text among the numbers, which then counts as missing."""
    minimum: float
    maximum: float


class CategoryEncoding(BaseEncoding):
    """One signal, `level`. With L levels its codes are 0 to L-1, then L for pooled, L+1 missing and L+2 unseen."""

    kind: Literal["categorical"] = "categorical"
    levels: list[str]
    pooled: list[str]
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the levels are numbers."""


class DateEncoding(BaseEncoding):
    """A code for each part, read off the clock as written.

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


class LeadTimeEncoding(BaseEncoding):
    """One signal, `number`: the seconds from `start` to `end`, over 86,400. It is missing if either is."""

    kind: Literal["lead_time"] = "lead_time"
    start: DateColumn
    end: DateColumn
    minimum: float
    maximum: float


Encoding = Annotated[NumericEncoding | CategoryEncoding | DateEncoding | LeadTimeEncoding, Field(discriminator="kind")]


class Slope(Schema):
    """`slope * (number - centre)`, with the number held between `low` and `high`; `slope * fill` if it is missing."""

    feature: str
    centre: float
    fill: float
    low: float | None = None
    high: float | None = None
    slope: float = 0
    mean: float = 0
    """The term's average over the training rows."""


class Axis(Schema):
    """A signal as a position in a lookup.

    A number's position is how many of `edges` are at or below it, and `len(edges) + 1` if it is missing. A code's
    position is `groups[code]`, or the code itself without `groups`.
    """

    feature: str
    part: SignalName
    edges: list[float] | None = None
    groups: list[NonNegativeInt] | None = None
    size: int = Field(ge=1)
    """How many positions there are."""


class Lookup(Schema):
    """`effects[position]`; with two axes, `effects[first position * second size + second position]`."""

    axes: list[Axis] = Field(min_length=1, max_length=2)
    effects: list[float] = Field(default_factory=list)
    mean: float = 0
    """The term's average over the training rows."""


class Baseline(Schema):
    """How the training rows spread along an axis, for measuring drift."""

    axis: Axis
    counts: list[NonNegativeFloat]


class Scoring(Schema):
    encodings: list[Encoding]
    intercept: float
    slopes: list[Slope]
    lookups: list[Lookup]
    covariance: str | None
    """Of the intercept, the slopes and every effect: the lower triangle by rows, as little-endian doubles in base64."""
    baselines: list[Baseline]
    score_edges: list[float]
    score_counts: list[NonNegativeFloat]
    """Training rows by probability without the effect of any month, cut at `score_edges`."""


class ModelFile(Schema):
    format: Literal[1] = FORMAT
    model: Model
    scoring: Scoring
