"""What a way of learning terms is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field

from oddsmith.core.parts import Parts
from oddsmith.core.splits import Split
from oddsmith.features.encoder import Encoder
from oddsmith.features.kinds import Learned
from oddsmith.features.terms import Terms
from oddsmith.models.observed import Observed
from oddsmith.models.roles import Roles
from oddsmith.schemas.base import Notice
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.model import Coefficient, Fit, Interaction


@dataclass(frozen=True)
class Prepared:
    features: list[Learned]
    """In an order that does not depend on the table's: of two that repeat each other, the earlier is kept."""
    encoder: Encoder
    blocks: Parts[Observed]
    stored_rows: int
    positives: float
    negatives: float
    roles: Roles
    limits: Limits


@dataclass(frozen=True)
class Trained:
    terms: Terms
    coefficients: list[Coefficient]
    fit: Fit
    spreads: dict[str, float]
    """For each feature in the model, the standard deviation of its log-odds."""
    refit: Callable[[Split], Terms | None]
    """Learns again without a split's held-out rows. None if the rest lacks a class."""
    covariance: str | None = None
    references: dict[str, str] = field(default_factory=dict)
    interactions: list[Interaction] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
