"""The confidence interval of a probability: a Wald interval on its log-odds."""

import base64

import numpy as np
from scipy.special import expit

from oddsmith.core import products
from oddsmith.core.arrays import Floats
from oddsmith.core.design import Design
from oddsmith.core.metrics import normal_quantile
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.terms import Offsets, Terms


def unpack_triangle(covariance: str) -> Floats:
    """The stored covariance's lower triangle, by rows."""
    return np.frombuffer(base64.b64decode(covariance, validate=True), "<f8")


class Intervals:
    def __init__(self, terms: Terms, covariance: str, confidence: float) -> None:
        self._terms, self._z = terms, normal_quantile(confidence)
        self._offsets = Offsets(terms.encoder, terms.slopes)
        self._design = Design(np.ones(len(terms.slopes)), [np.ones(len(each.effects), bool) for each in terms.lookups])
        lower = np.tri(self._design.size, dtype=bool)
        matrix = np.zeros(lower.shape)
        matrix[lower] = matrix.T[lower] = unpack_triangle(covariance)
        self._covariance = products.disassemble(self._design, matrix)

    def __call__(self, block: SignalBlock, log_odds: Floats) -> Floats:
        """(rows, 2)"""
        nothing = np.zeros((0, 0), np.uint8)
        rows = self._design.block(self._offsets(block), self._terms.slots(block), log_odds > 0, None, nothing)
        with np.errstate(over="ignore", invalid="ignore"):
            variance = np.nan_to_num(products.quadratic_form(self._design, rows, self._covariance), nan=np.inf)
        margin = self._z * np.sqrt(np.maximum(variance, 0))
        ends: Floats = expit(np.column_stack([log_odds - margin, log_odds + margin]))
        return ends
