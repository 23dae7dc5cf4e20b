"""The whole model as plain data: what the store keeps and the JSON export holds.

An encoding turns a feature's cells into signals, each a number or a code. Terms turn signals into log-odds:

    log-odds = intercept + each slope's part, in order + each lookup's part, in order
"""

from typing import Final, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from oddsmith.schemas.base import Schema
from oddsmith.schemas.encodings import Encoding, SignalName
from oddsmith.schemas.model import Model

FORMAT: Final = 2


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
    format: Literal[2] = FORMAT
    model: Model
    scoring: Scoring
