"""What an alias predicted, what then happened, and whether its model still works."""

from datetime import date, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from oddsmith.schemas.base import UNLESS_NULL, Cell, Label, Schema
from oddsmith.schemas.evaluation import CalibrationRow, ConfusionMatrix, Metrics
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions
from oddsmith.schemas.prediction import Reason

PeriodName = Literal["day", "week", "month"]
AlertCode = Literal["worse_than_validated", "miscalibrated", "input_shift", "input_gaps", "outcomes_missing"]
MAX_ID_LENGTH = 255


class OutcomesOptions(ReadingOptions):
    row_id: str | None = None
    """The column of ids, where this table names it otherwise."""
    target: str | None = None
    """The outcome column, where this table names it otherwise."""
    positive: Label | None = None
    """The positive class, where this table spells it otherwise."""
    negative: Label | None = None
    """The negative class, where this table spells it otherwise."""


class _Until(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    to: str | None = None
    """The last day, such as 2026-03-31, or the last moment. Without an offset, it is in UTC."""


class _Between(_Until):
    start: str | None = Field(default=None, alias="from")
    """The first day, or the first moment."""


class ErasureOptions(_Until):
    row_id: str | None = Field(default=None, min_length=1, max_length=MAX_ID_LENGTH, pattern=r"^[^\x00]*$")
    """Only this case."""


class LookupOptions(_Between, ErasureOptions):
    explain: int = Field(default=0, ge=0, le=2000)
    """How many reasons to give for each prediction."""
    limit: int | None = Field(default=None, ge=1, le=1000)
    """The most predictions to list. The default is 50 as JSON, and all of them as CSV or Parquet."""
    cursor: str | None = Field(default=None, pattern=r"^[0-9]{1,17}-[0-9]{1,18}$")
    """The `next` of the page before."""


class PerformanceOptions(_Between):
    period: PeriodName = "week"
    """Days are in UTC, and weeks start on Monday."""


class OutcomesReceipt(Schema):
    matched: int
    """Ids that have an outcome in this table and a recorded prediction."""
    unmatched: int
    """Ids that have an outcome in this table and no prediction. They are not kept."""
    added: int
    """Of the matched: those that had no outcome until now."""
    changed: int
    """Of the matched: those whose outcome this table has corrected."""
    notices: list[Notice]


class RecordedPrediction(Schema):
    row_id: str
    at: datetime
    recorded_at: datetime
    """The real time, which differs from `at` where that was given."""
    model: str
    probability: float
    threshold: float
    label: Label
    inputs: dict[str, Cell]
    """As the model read them: plain numbers, ISO dates, and null for no value."""
    timezone: str | None = UNLESS_NULL
    """Where the request gave that option."""
    outcome: Label | None
    reasons: list[Reason] | None = UNLESS_NULL
    """With `explain`, unless the model has been deleted."""


class PredictionPage(Schema):
    predictions: list[RecordedPrediction]
    """Newest first."""
    next: str | None
    """The `cursor` of the next page; null on the last."""


class Erasure(Schema):
    predictions: int
    outcomes: int


class Expectation(Schema):
    """What the probabilities lead one to expect of all the cases, once their outcomes are in."""

    confusion_matrix: ConfusionMatrix
    precision: float | None
    recall: float | None
    cost: float | None


class Figures(Schema):
    """Each case counts once, by its first prediction, at the threshold that it was served with."""

    predicted: int
    with_outcome: int
    complete: bool
    """False while the period lasts or outcomes are still due. Those that come first may not be typical."""
    models: list[str]
    """Those that served, the busiest first."""
    flagged_share: float | None
    mean_probability: float | None
    expected: Expectation
    confusion_matrix: ConfusionMatrix | None
    """This and the three below are of the cases that have an outcome, and null without any."""
    metrics: Metrics | None
    calibration: list[CalibrationRow] | None
    cost: float | None
    """The average for one case, where the models were trained with costs."""
    validated: Metrics | None
    """What the validation of the busiest model promised, at that model's own threshold."""


class PeriodFigures(Figures):
    start: date


class Alert(Schema):
    code: AlertCode
    message: str
    column: str | None = None
    start: date
    """Of its period."""
    models: list[str]
    """Those whose predictions it is about. Empty for `outcomes_missing`."""


class Performance(Schema):
    periods: list[PeriodFigures]
    """Those that have predictions, oldest first."""
    overall: Figures
    alerts: list[Alert]
    """The newest period's first."""
    notices: list[Notice]
