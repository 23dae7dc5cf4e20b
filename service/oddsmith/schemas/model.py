"""A model, as callers see it."""

from datetime import datetime
from typing import Literal

from oddsmith.schemas.base import UNLESS_NULL, Cell, Count, Interval, Label, Probability, Schema
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.formats import DateFormat, NumberFormat
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import RecordedOptions
from oddsmith.schemas.targets import TargetRule

FeatureKind = Literal["numeric", "categorical", "date", "text"]
Method = Literal["mle", "firth", "penalized"]
ExclusionReason = Literal[
    "identifier", "constant", "empty", "collinear", "free_text", "personal", "outcome", "requested"
]


class ClassSummary(Schema):
    count: Count
    """Rows of this class that have a value."""
    mean: float | None = None
    std: float | None = None


class ClassTest(Schema):
    """Whether the feature, taken alone, differs between the classes."""

    name: Literal["t", "chi_square"]
    """Welch's t-test of the two means, or Pearson's chi-square test."""
    statistic: float | None
    degrees_of_freedom: float | None
    p_value: float | None


class FeatureSummary(Schema):
    positive: ClassSummary
    negative: ClassSummary
    test: ClassTest


class Bin(Schema):
    """A bar of the histogram by class: a level, or the numbers from `low` up to `high`."""

    label: str
    low: float | None = None
    high: float | None = None
    positives: Count
    negatives: Count
    rate: float | None
    """The share of these rows that is positive."""


class EffectPoint(Schema):
    """What the model makes of one value."""

    value: Cell
    contribution: float
    """The log-odds of the feature's own terms, against the average training row."""
    probability: float
    """The average prediction for the training rows, if each is given this value."""


class Correlation(Schema):
    feature: str
    value: float
    measure: Literal["pearson", "correlation_ratio", "cramers_v"]
    """For two numbers, a number and a category, and two categories. Only the first has a sign."""


class WordEffect(Schema):
    """A word, or a pair of words, in a text column."""

    phrase: str
    weight: float
    """Above 0 towards the positive class."""
    rows: int
    """Of those from which the words were learned."""
    rate: float
    """The share of those rows that is positive."""


class Feature(Schema):
    name: str
    kind: FeatureKind
    columns: list[str]
    """The columns that it reads: its own, or the two dates of a `days_between`."""
    missing: Count
    """Training rows without a value."""
    number_format: NumberFormat | None = UNLESS_NULL
    date_format: DateFormat | None = UNLESS_NULL
    minimum: float | None = UNLESS_NULL
    maximum: float | None = UNLESS_NULL
    fill: float | None = UNLESS_NULL
    """What stands in for a missing number: the training mean."""
    level_count: int | None = UNLESS_NULL
    reference_level: str | None = UNLESS_NULL
    importance: float
    """Its share of the features' summed effects, each the standard deviation of its log-odds. They add up to 1."""
    twins: list[str] | None = UNLESS_NULL
    """Features that move with this one and offset it. Reasons and importance share out their net effect."""
    monotone: Literal["up", "down"] | None = UNLESS_NULL
    """Raising it never lowers a probability, or never raises one."""
    words: list[WordEffect] | None = UNLESS_NULL
    """A text's strongest each way. Its other figures describe its word score, which is in log-odds."""
    summary: FeatureSummary
    levels: list[str] | None = UNLESS_NULL
    """Commonest first. This and the fields below are left out without `detail=full`."""
    bins: list[Bin] | None = UNLESS_NULL
    effect: list[EffectPoint] | None = UNLESS_NULL
    correlations: list[Correlation] | None = UNLESS_NULL

    @property
    def inputs(self) -> dict[str, FeatureKind]:
        """The kind of each column that it reads."""
        return {name: self.kind if name == self.name else "date" for name in self.columns}


class Exclusion(Schema):
    name: str
    reason: ExclusionReason


class Coefficient(Schema):
    """In the column's own units. A figure that the method does not support is null."""

    term: str
    feature: str | None
    level: str | None
    estimate: float
    std_error: float | None = None
    z: float | None = None
    p_value: float | None = None
    ci: Interval | None = None
    odds_ratio: float | None = None
    odds_ratio_ci: Interval | None = None


class Interaction(Schema):
    """Two to five features whose joint effect a flexible model has learned."""

    features: list[str]
    strength: float
    """The standard deviation of its log-odds over the training rows."""


class Fit(Schema):
    method: Method
    inference: Literal["wald", "profile"] | None
    """The test behind each term's interval and p-value."""
    l1: float | None
    l2: float | None
    converged: bool
    iterations: int
    log_likelihood: float
    null_log_likelihood: float
    pseudo_r2: float | None
    llr_p_value: float | None
    aic: float | None
    bic: float | None


class Model(Schema):
    id: str
    created_at: datetime
    note: str | None = None
    file_name: str | None = None
    """Of the table that it was trained on, where the request gave one."""
    row_count: Count
    options: RecordedOptions
    """As resolved."""
    target: str
    positive: Label
    negative: Label
    target_rule: TargetRule | None = UNLESS_NULL
    """How `target_when` was read."""
    sampled_rate: Probability | None = UNLESS_NULL
    """With `base_rate`: the share of positives in the training table."""
    threshold: Probability
    cutoff: float | None
    """With one numeric feature: the value at which the label flips."""
    positive_when: Literal["above", "below"] | None
    features: list[Feature]
    excluded: list[Exclusion]
    coefficients: list[Coefficient]
    interactions: list[Interaction]
    fit: Fit
    training: Evaluation
    """On the rows fitted, so it flatters the model."""
    validation: Evaluation | None
    """On rows held out."""
    notices: list[Notice]
