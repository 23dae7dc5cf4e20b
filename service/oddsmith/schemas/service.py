"""What surrounds the models: errors, lists, aliases, jobs, health and the JSON request bodies."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from oddsmith.schemas.base import Cell, Count, ErrorItem, Label, Probability, Schema
from oddsmith.schemas.columns import ColumnsOptions
from oddsmith.schemas.comparison import CompareOptions
from oddsmith.schemas.ledger import OutcomesOptions
from oddsmith.schemas.model import Method
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions, TrainOptions

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Problem(Schema):
    """An error, as RFC 9457 `application/problem+json`."""

    title: str
    status: int
    code: str
    """Stable: branch on this."""
    detail: str
    """What is wrong, and what to do about it."""
    errors: list[ErrorItem] = Field(default_factory=list)
    """The first 20 cells or options at fault."""
    model: str | None = None
    """The id of a model that was stored all the same: training worked, and moving its alias did not."""
    request_id: str | None = None
    """Finds the request in the service's log."""


class ModelSummary(Schema):
    id: str
    created_at: datetime
    note: str | None = None
    file_name: str | None = None
    aliases: list[str] = Field(default_factory=list)
    """Those that point at it now."""
    target: str
    positive: Label
    negative: Label
    row_count: Count
    features: list[str]
    method: Method
    threshold: Probability
    roc_auc: float | None
    """On rows held out; null for a model that was not validated."""


class ModelPage(Schema):
    models: list[ModelSummary]
    """Newest first."""
    next: str | None
    """The `cursor` of the next page; null on the last."""
    damaged: list[str] = Field(default_factory=list)
    """The ids of models that belong on this page, but whose files cannot be read."""


class Alias(Schema):
    name: str
    model: str
    previous: str | None
    """The model that it pointed at before. Put that back to roll back."""
    threshold: Probability | None
    """Used in place of the model's."""
    row_id: str | None = None
    """The column that identifies a case. With one, every prediction through the alias is recorded."""


class AliasUpdate(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    model: str
    """The model to point at: its id, or another alias."""
    threshold: Probability | None = None
    """Used in place of the model's. Left out, the alias keeps the one that it has; null removes it."""
    row_id: str | None = Field(default=None, min_length=1, max_length=1000)
    """The column that identifies a case. Left out, the alias keeps the one that it has; null stops the recording."""
    expected: str | None = None
    """The id of the model that the alias must point at now."""
    force: bool = False
    """Move it even though that would break callers."""
    note: str | None = Field(default=None, max_length=1000)
    """Free text, kept in the alias's history."""


class AliasList(Schema):
    aliases: list[Alias]


class Job(Schema):
    id: str
    created_at: datetime
    status: JobStatus
    progress: Probability
    """From 0 to 1."""
    model: str | None
    """The id of the model, once it is stored."""
    error: Problem | None


class Health(Schema):
    status: Literal["ok", "degraded"]
    """`degraded` while the store cannot be reached, or the ledger written: cached models still predict."""
    ledger: Literal["ok", "failing", "unused"] = "unused"
    """`unused` while no alias has a `row_id`."""
    version: str
    keys_required: bool


class JsonTable(BaseModel):
    """A table as JSON: give `rows` or `columns`. The service reads these without making an object of each row."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    rows: list[dict[str, Annotated[Any, Field(title="Cell")]]] | None = None
    """One object for each row. Keys that the model does not use are ignored, whatever they hold."""
    columns: dict[str, list[Cell]] | None = None
    """One list for each column, all of one length."""


class TrainRequest(TrainOptions, JsonTable):
    """The table to learn from, and the options."""


class ColumnsRequest(ColumnsOptions, JsonTable):
    """The table to describe, and the options."""


class PredictRequest(PredictOptions, JsonTable):
    """The rows to score, and the options."""


class EvaluateRequest(EvaluateOptions, JsonTable):
    """Rows whose outcome is known, and the options."""


class CompareRequest(CompareOptions, JsonTable):
    """Rows whose outcome is known, the models and the options."""


class OutcomesRequest(OutcomesOptions, JsonTable):
    """Row ids with what happened, and the options."""


class DriftRequest(DriftOptions, JsonTable):
    """Recent rows, which need no outcome, and the options."""
