"""The whole model as plain data: what the store keeps and the JSON export holds.

An encoding turns a feature's cells into signals, each a number or a code. Terms turn signals into log-odds:

    log-odds = intercept + each slope's part, in order + each lookup's part, in order

A term's part is unknown for a value that training could not learn from. `Group` says what stands in for it.
"""

from typing import Final, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt

from oddsmith.schemas.base import Schema
from oddsmith.schemas.encodings import Encoding, SignalName
from oddsmith.schemas.model import Model

FORMAT: Final = 2
MAX_TWINS = 5
MAX_NEIGHBOURS = 10
MAX_PROXIES = 24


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
    unknown: bool = False
    """Whether a missing number makes the part unknown instead."""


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
    """`effects[place]`. A place is the axes' positions as the digits of one number, the first being the highest."""

    axes: list[Axis] = Field(min_length=1, max_length=5)
    cells: list[NonNegativeInt] | None = None
    """Makes the lookup sparse: the rising places that have an effect of their own. Two more effects follow theirs: one
    for any other place, and one for where any axis is at its last position."""
    effects: list[float] = Field(default_factory=list)
    mean: float = 0
    """The term's average over the training rows."""
    unknown: list[NonNegativeInt] = Field(default_factory=list)
    """With one axis: the positions at which the part is unknown instead."""
    watched: bool = False
    """For a sparse lookup on levels: whether named levels that have no cell together earn a notice."""


class Estimate(Schema):
    """A group's total where some of its features are unknown, as a weighted sum in which those count as 0."""

    alone: list[float]
    """A weight for each feature's contribution. This is the total that other groups' estimates read."""
    weights: list[float]
    """A weight for each feature's contribution and then each neighbour's total. This is the total that is scored."""
    constant: float = 0
    proxies: list[Lookup] = Field(default_factory=list, max_length=MAX_PROXIES)
    """Lookups on other features. These and the constant are added to the total that is scored."""


class Group(Schema):
    """One feature, or twins whose effects offset each other.

    A feature's contribution is the sum of the terms that read it alone, less their means. The group's total is the sum
    of its features' contributions or, if any of them is unknown, an estimate.
    """

    features: list[str] = Field(min_length=1, max_length=MAX_TWINS)
    neighbours: list[NonNegativeInt] = Field(max_length=MAX_NEIGHBOURS)
    """Other groups, by position."""
    estimates: list[Estimate]
    """Entry k - 1 is for when the unknown features are the set bits of k, the first feature being the lowest bit."""


class Baseline(Schema):
    """How the training rows spread along an axis, for measuring drift."""

    axis: Axis
    counts: list[NonNegativeFloat]


class Scoring(Schema):
    encodings: list[Encoding]
    intercept: float
    slopes: list[Slope]
    lookups: list[Lookup]
    groups: list[Group] = Field(default_factory=list)
    """Each feature is in one. Without any, no part is unknown."""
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
