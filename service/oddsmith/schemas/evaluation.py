"""How well a model's predictions match known outcomes."""

from typing import Literal

from oddsmith.schemas.base import UNLESS_NULL, Cell, Count, Interval, Label, Schema
from oddsmith.schemas.notices import Notice


class ConfusionMatrix(Schema):
    true_positives: Count
    false_positives: Count
    false_negatives: Count
    true_negatives: Count


class Metrics(Schema):
    """A figure that is undefined for these rows is null."""

    accuracy: float | None
    baseline_accuracy: float | None
    """The accuracy of always answering the commoner class."""
    recall: float | None
    """The share of positives that are flagged; also called sensitivity."""
    specificity: float | None
    precision: float | None
    """The share of flagged rows that are positive."""
    f1: float | None
    prevalence: float | None
    mcc: float | None
    roc_auc: float | None
    average_precision: float | None
    log_loss: float | None
    brier: float | None


class MetricIntervals(Schema):
    """Wilson intervals for the proportions, and DeLong's for the ROC AUC."""

    accuracy: Interval | None
    recall: Interval | None
    specificity: Interval | None
    precision: Interval | None
    prevalence: Interval | None
    roc_auc: Interval | None


class ThresholdRow(ConfusionMatrix):
    threshold: float
    recall: float | None
    precision: float | None
    specificity: float | None
    accuracy: float | None
    f1: float | None


class LiftRow(Schema):
    tenth: int
    """1 is the tenth of the rows with the highest probabilities."""
    row_count: Count
    positives: Count
    rate: float
    lift: float | None
    """This tenth's rate over the rate of all rows."""
    cumulative_recall: float | None
    cumulative_lift: float | None


class CalibrationRow(Schema):
    low: float
    high: float
    row_count: Count
    predicted: float
    observed: float


class Costs(Schema):
    """Average costs for one row."""

    fp_cost: float
    fn_cost: float
    expected: float
    """At the chosen threshold."""
    flag_all: float
    flag_none: float


class TopRows(Schema):
    """The rows with the highest probabilities. Rows that tie for the last place count in proportion."""

    row_count: Count
    positives: Count
    precision: float
    recall: float | None
    lift: float | None
    """Their rate over the rate of all rows."""


class SegmentRate(Schema):
    value: float | None
    ci: Interval | None
    ratio: float | None
    """To the same rate in the largest segment."""
    ratio_ci: Interval | None


class SegmentCalibration(Schema):
    predicted: float
    """The mean probability."""
    observed: float
    ci: Interval | None
    """Of `observed`. If `predicted` is outside it, the model misjudges this segment."""


class Segment(Schema):
    value: Cell
    """With several columns, their values joined by commas."""
    values: dict[str, Cell]
    """By column."""
    row_count: Count
    too_few: bool
    """Whether it has under 30 rows, or under 5 of a class, so that its figures may be luck."""
    flagged_share: SegmentRate
    false_positive_rate: SegmentRate
    false_negative_rate: SegmentRate
    calibration: SegmentCalibration
    confusion_matrix: ConfusionMatrix
    metrics: Metrics
    metric_intervals: MetricIntervals


class Period(Schema):
    """A stretch of time, scored by a model of the rows before it."""

    start: str | float
    end: str | float
    """Where the next period starts. The last one ends with its last row."""
    row_count: Count
    metrics: Metrics


class Evaluation(Schema):
    model: str
    basis: Literal["training", "cross_validation", "holdout", "sent"]
    """Which rows the figures describe."""
    description: str
    """The same, in words."""
    positive: Label
    threshold: float
    threshold_rule: Literal["cost", "min_recall", "min_precision", "f1", "youden", "max_flagged", "top"] | None = None
    cutoff: float | None = None
    """With one numeric feature: the value at which the label flips."""
    positive_when: Literal["above", "below"] | None = None
    row_count: Count
    confusion_matrix: ConfusionMatrix
    metrics: Metrics
    metric_intervals: MetricIntervals | None
    cost: Costs | None = None
    thresholds: list[ThresholdRow] | None
    """At most 200, rising. Inside a model, this, `lift` and `calibration` are null without `detail=full`."""
    lift: list[LiftRow] | None
    calibration: list[CalibrationRow] | None
    top: TopRows | None = UNLESS_NULL
    segments: list[Segment] | None = None
    periods: list[Period] | None = UNLESS_NULL
    """Where a validation ran forward in time."""
    notices: list[Notice]


class ScoreDrift(Schema):
    psi: float
    """The population stability index against the training rows."""
    drifted: bool
    """Whether the index is both large and more than chance explains."""


class FeatureDrift(ScoreDrift):
    name: str


class Drift(Schema):
    model: str
    row_count: int
    score: ScoreDrift
    features: list[FeatureDrift]
    notices: list[Notice]
