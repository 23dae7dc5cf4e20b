"""A linear fit in the caller's units: the coefficient table and the fit statistics."""

from collections.abc import Collection
from typing import Literal

import numpy as np
from pydantic import TypeAdapter
from scipy.special import ndtr

from oddsmith.cells import level_key
from oddsmith.cells.truths import synonyms
from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.figures import figure, interval
from oddsmith.core.metrics import normal_quantile
from oddsmith.core.solvers import profile
from oddsmith.core.solvers.fitting import FitProblem, Solution
from oddsmith.core.solvers.newton import NoOptimum
from oddsmith.errors import InvalidOption
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.model import Coefficient, Method
from oddsmith.training.linear.design import LinearDesign
from oddsmith.training.roles import Roles

Inference = Literal["wald", "profile"]

_ROWS = TypeAdapter(list[Coefficient])


class CoefficientTable:
    """Each row is a contrast of the fitted coefficients, so that a reference level changes no probability.

    A slope is its coefficient over its scale. A level is its coefficient less its reference's. The intercept is the
    log-odds where every number is 0 and every category is at its reference.
    """

    def __init__(
        self,
        design: LinearDesign,
        free: Ints,
        problem: FitProblem,
        solution: Solution,
        method: Method,
        roles: Roles,
        without: Collection[str],
    ) -> None:
        self._design, self._problem, self._solution = design, problem, solution
        self._z = normal_quantile(roles.options.confidence)
        layout = design.layout
        dense, nothing = layout.design.dense, len(free)
        self._position = np.full(layout.design.size, nothing)  # among the free coefficients, then one that is always 0
        self._position[free] = np.arange(len(free))

        reference_of = np.full(layout.design.size, -1)
        self.reference_levels: dict[str, str] = {}
        references = _references(design, roles)
        for index, reference in enumerate(references if method != "penalized" else ()):
            reference_of[layout.design.lookup(index)] = reference
            if design.code_profiles[index].axis.part == "level":
                self.reference_levels[design.code_profiles[index].axis.feature] = design.names[reference].level or ""

        slots = np.arange(layout.design.size)
        plus, minus = self._position, np.where(reference_of < 0, nothing, self._position[reference_of])
        shown = set(np.flatnonzero(plus != minus).tolist())  # a dropped level equals the commonest, not the reference
        self._shown = [
            index for name, own in design.by_feature.items() if name not in without for index in own if index in shown
        ]
        self._plus, self._minus = plus[self._shown], minus[self._shown]
        self._scales = np.concatenate([[1], layout.design.scales, np.ones(len(slots) - dense)])[self._shown]

        origin = np.zeros(layout.design.size)
        origin[0] = 1
        origin[1:dense] = -np.array([slope.centre for slope in layout.slopes]) / layout.design.scales
        origin[np.unique(reference_of[reference_of >= 0])] = 1
        self._origin = origin[free]

    def rows(self, covariance: Floats | None, *, profiled: bool) -> tuple[list[Coefficient], Inference | None]:
        fitted = np.append(self._solution.estimates, 0)
        estimates = np.append(self._origin @ fitted[:-1], (fitted[self._plus] - fitted[self._minus]) / self._scales)
        inference: Inference | None = None
        errors = lows = highs = p_values = np.full(len(estimates), np.nan)
        with np.errstate(all="ignore"):
            if covariance is not None:
                errors, inference = self._std_errors(covariance), "wald"
                lows, highs = estimates - self._z * errors, estimates + self._z * errors
                p_values = 2 * ndtr(-np.abs(estimates / errors))
                if profiled and (profiles := self._profiles()) is not None:
                    (lows, highs, p_values), inference = profiles, "profile"
            odds = np.exp([estimates, lows, highs])
            figures = np.vstack([estimates, errors, estimates / errors, p_values, lows, highs, odds]).T.tolist()
        names = [self._design.names[index] for index in (0, *self._shown)]
        rows = _ROWS.validate_python(
            {
                "term": name.term,
                "feature": name.feature,
                "level": name.level,
                "estimate": estimate,
                "std_error": figure(error),
                "z": figure(z),
                "p_value": figure(p_value),
                "ci": interval(low, high),
                "odds_ratio": figure(ratio),
                "odds_ratio_ci": interval(*ratio_ends),
            }
            for name, (estimate, error, z, p_value, low, high, ratio, *ratio_ends) in zip(names, figures, strict=True)
        )
        return rows, inference

    def _std_errors(self, covariance: Floats) -> Floats:
        size = len(self._origin)

        def entries(rows: Ints, columns: Ints) -> Floats:
            return np.where((rows < size) & (columns < size), covariance[rows % size, columns % size], 0)

        plus, minus = self._plus, self._minus
        variances = entries(plus, plus) + entries(minus, minus) - 2 * entries(plus, minus)
        return np.append(np.sqrt(self._origin @ covariance @ self._origin), np.sqrt(variances) / self._scales)

    def _profiles(self) -> Floats | None:
        """(3, rows): low, high and p-value. None where that would cost too much, or a profile cannot be followed."""
        if not profile.affordable(self._problem):
            return None
        unit = np.eye(len(self._origin) + 1)[:, :-1]
        contrasts = [self._origin, *((unit[self._plus] - unit[self._minus]) / self._scales[:, None])]
        try:
            return np.array(
                [profile.Profile(self._problem, self._solution, each).infer(self._z) for each in contrasts]
            ).T
        except NoOptimum:
            return None


def _references(design: LinearDesign, roles: Roles) -> list[int]:
    """For each lookup, the coefficient of the level that the caller chose, or else of the commonest."""
    references = sorted(design.references)
    chosen: dict[int, int] = {}
    for column, levels in roles.references.items():
        own = {name: index for index in design.by_feature.get(column, ()) if (name := design.names[index].level)}
        by_key = {level_key(name): index for name, index in own.items()}
        by_key |= {word: by_key[key] for word, key in synonyms(by_key).items()}
        for level in levels:
            index = own.get(level, by_key.get(level_key(level)))
            if index is None:
                known = quoted([design.names[each].level for each in own.values()])
                advice = (
                    f"Its levels are {known}." if known else "It is not a categorical feature: name it in categorical."
                )
                problem = f"{excerpt(column)} has no level {excerpt(level)}. {advice}"
                raise InvalidOption.about(problem, option="reference_level", column=column)
            lookup = int(design.layout.design.starts.searchsorted(index, "right")) - 1
            if chosen.setdefault(lookup, index) != index:
                raise InvalidOption.about(f"{excerpt(column)} is given two reference levels.", option="reference_level")
            references[lookup] = index
    return references
