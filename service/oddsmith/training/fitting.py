"""What a way of learning terms is given, and what it gives back."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import figure
from oddsmith.core.parts import Parts
from oddsmith.core.splits import Split
from oddsmith.core.weights import WeightSums
from oddsmith.features.encoder import Encoder
from oddsmith.features.kinds import FeatureProfile
from oddsmith.features.terms import Terms
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.model import Coefficient, Fit, Interaction, Method
from oddsmith.schemas.notices import Notice
from oddsmith.training.blocks import EncodedBlock
from oddsmith.training.roles import Roles


@dataclass(frozen=True)
class FitInput:
    features: list[FeatureProfile]
    """In an order that does not depend on the table's: of two that repeat each other, the earlier is kept."""
    encoder: Encoder
    blocks: Parts[EncodedBlock]
    stored_rows: int
    positives: float
    negatives: float
    weights: WeightSums
    roles: Roles
    limits: Limits
    rows_per_case: float = 1
    """Where several rows share one outcome, as the lines of an order do."""


@dataclass(frozen=True)
class FitResult:
    terms: Terms
    coefficients: list[Coefficient]
    fit: Fit
    refit: Callable[[Split], Terms | None]
    """Learns again without a split's held-out rows. None if the rest lacks a class."""
    dropped: Collection[str] = ()
    """The features that only repeat others."""
    covariance: str | None = None
    references: dict[str, str] = field(default_factory=dict)
    interactions: list[Interaction] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


def fit_statistics(method: Method, fitted: float, classes: Floats, iterations: int, size: int = 0) -> Fit:
    """`fitted` is the log-likelihood. Tests that count the `size` coefficients hold only at its maximum, for counts."""
    null, maximum = float(classes @ np.log(classes / classes.sum())), method == "mle" and size > 0
    return Fit(
        method=method,
        inference=None,
        l1=None,
        l2=None,
        converged=True,
        iterations=iterations,
        log_likelihood=fitted,
        null_log_likelihood=null,
        pseudo_r2=figure(1 - fitted / null),
        llr_p_value=figure(float(chdtrc(size - 1, max(2 * (fitted - null), 0)))) if maximum else None,
        aic=2 * size - 2 * fitted if maximum else None,
        bic=np.log(classes.sum()) * size - 2 * fitted if maximum else None,
    )
