"""The answer to predict. Each list has one entry for each row sent, and null for a row that was skipped."""

from oddsmith.schemas.base import UNLESS_NULL, Cell, ErrorItem, Interval, Label, Schema
from oddsmith.schemas.notices import Notice


class Reason(Schema):
    feature: str
    value: Cell
    contribution: float
    """Log-odds towards the positive class, against the average training row."""
    message: str
    """A sentence to show as it is, such as "distance_km is 1,400, where 420 is average"."""
    words: list[str] | None = UNLESS_NULL
    """For a text: the words that pushed it that way the most."""


class Prediction(Schema):
    model_config = Schema.model_config | {"json_schema_serialization_defaults_required": False}

    model: str
    positive: Label
    threshold: float
    probabilities: list[float | None]
    labels: list[Label | None]
    flagged: list[bool | None]
    notices: list[Notice]
    ranks: list[int | None] | None = None
    """With `top`: 1 for the highest probability. The earlier row wins a tie."""
    kept: dict[str, list[Cell]] | None = None
    """With `keep`."""
    reasons: list[list[Reason] | None] | None = None
    """With `explain`. A row's reasons, `base_log_odds` and its `other_contributions` add up to its log-odds."""
    base_log_odds: float | None = None
    other_contributions: list[float | None] | None = None
    probability_intervals: list[Interval | None] | None = None
    """With `intervals`; null for a penalised or flexible model."""
    errors: list[ErrorItem] | None = None
    """With `on_error=skip`: why each skipped row was skipped."""
