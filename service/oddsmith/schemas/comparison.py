"""Several models on the same rows."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from oddsmith.schemas.base import Count, Interval, Label, Probability, Schema
from oddsmith.schemas.evaluation import ConfusionMatrix, Metrics
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import Cost, Names, ReadingOptions

MAX_MODELS = 10
ComparedMetric = Literal["roc_auc", "log_loss", "cost"]


class CompareOptions(ReadingOptions):
    models: Names | None = None
    """Two to ten ids or aliases. Differences are against the first."""
    target: str | None = None
    """The outcome column, where this table names it otherwise."""
    positive: Label | None = None
    """The positive class, where this table spells it otherwise."""
    negative: Label | None = None
    """The negative class, where this table spells it otherwise."""
    sample_weight: str | None = None
    """A column of weights. It is never inherited from training."""
    threshold: Probability | None = None
    """One threshold for every model. The default for each is its alias's, else its own."""
    fp_cost: Cost | None = None
    """The cost of a false alarm. The default is that of the first model that was trained with costs."""
    fn_cost: Cost | None = None
    """The cost of a missed positive."""
    confidence: Annotated[float, Field(ge=0.5, le=0.9999)] = 0.95
    """The level of the intervals, and of `better`."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not 2 <= len(self.models or ()) <= MAX_MODELS:
            raise ValueError(f"`models` takes 2 to {MAX_MODELS} ids or aliases, as in models=ID&models=late-shipments")
        if (self.fp_cost is None) != (self.fn_cost is None):
            raise ValueError("fp_cost and fn_cost go together: give both")
        return self


class ComparedModel(Schema):
    model: str
    threshold: float
    confusion_matrix: ConfusionMatrix
    metrics: Metrics
    cost: float | None
    """The average for one row, where there are costs."""


class Difference(Schema):
    model: str
    metric: ComparedMetric
    difference: float | None
    """This model's figure less the first model's. Higher is better for `roc_auc`, and lower for the others."""
    ci: Interval | None
    """From the two models' results row by row. Null where the rows are too few."""


class Comparison(Schema):
    row_count: Count
    models: list[ComparedModel]
    differences: list[Difference]
    better: str | None
    """The id of the model that beats every other; null where the rows cannot tell."""
    notices: list[Notice]
