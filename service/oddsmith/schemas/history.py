"""What has happened to an alias."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from oddsmith.schemas.base import ErrorItem, Probability, Schema

Action = Literal["moved", "changed", "held_back", "deleted"]


class AliasEvent(Schema):
    at: datetime
    by: str | None
    """The name of the caller's key, or its place in ODDSMITH_API_KEYS; null on a service without keys."""
    action: Action
    """`changed` leaves the model as it was, and `held_back` the whole alias."""
    model: str
    """The model that it was moved to, that was held back, or that it pointed at."""
    previous: str | None
    """The model that was serving until then."""
    threshold: Probability | None
    """The alias's own, from then on."""
    note: str | None
    reasons: list[ErrorItem] = Field(default_factory=list)
    """Why the model was held back."""


class HistoryPage(Schema):
    events: list[AliasEvent]
    """Newest first."""
    next: str | None
    """The `cursor` of the next page; null on the last."""
