"""Naming the columns that separate the classes, so that no finite estimate exists."""

from collections.abc import Collection

import numpy as np

from oddsmith.core.arrays import Flags, Floats
from oddsmith.errors import Fault, Separation
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.model import Method
from oddsmith.schemas.notices import Notice
from oddsmith.training.fitting import FitInput
from oddsmith.training.linear.design import LinearDesign
from oddsmith.training.term_layout import spread_of

Causes = dict[str, str]
"""For each separating feature, how it separates."""

REMEDIES: dict[Method, str] = {
    "firth": "Firth's method was used, which keeps every estimate finite.",
    "penalized": "The penalty keeps every estimate finite.",
    "mle": "Maximum likelihood has no finite estimate. Use method=auto or method=firth, or exclude the column.",
}


def one_class_slots(counts: Floats) -> Flags:
    """`counts` is (2, slots): positives and negatives."""
    pure: Flags = (counts[0] == 0) != (counts[1] == 0)
    return pure


def evident_causes(fit_input: FitInput, design: LinearDesign, without: Collection[str]) -> Causes:
    """What one feature shows alone: a level with a single class, or a number that cuts the classes apart."""
    pure, causes = one_class_slots(design.counts), {}
    for feature in fit_input.features:
        levels = [design.names[index].level for index in design.by_feature[feature.name] if pure[index]]
        if feature.name in without:
            continue
        if levels:
            causes[feature.name] = f"has only one outcome at {quoted(levels, 3)}"
        elif feature.number and feature.number.separates:
            causes[feature.name] = "has only one outcome on either side of some value"
    return causes


def moving_features(design: LinearDesign, direction: Floats) -> list[str]:
    """The features whose log-odds a direction of the coefficients changes most."""
    moves = {}
    for name, own in design.by_feature.items():
        chosen = np.array([0, *own])
        moves[name] = spread_of(design.gram.among(chosen).matrix(), direction[chosen], np.arange(1, len(chosen)))
    return sorted((name for name in moves if moves[name] >= 0.05 * max(moves.values())), key=lambda name: -moves[name])


def joint_causes(features: list[str]) -> Causes:
    causes = {}
    for name in features:
        others = quoted([each for each in features if each != name], 3)
        causes[name] = "separates the outcomes" + (f" together with {others}" if others else "")
    return causes


def separation_notices(causes: Causes, method: Method) -> list[Notice]:
    return [
        Notice(code="separation", message=f"{excerpt(name)} {cause}. {REMEDIES[method]}", column=name)
        for name, cause in causes.items()
    ]


def separation_error(causes: Causes) -> Separation:
    row_notices = {name: f"{excerpt(name)} {cause}." for name, cause in causes.items()}
    return Separation(
        f"{' '.join(list(row_notices.values())[:5])} {REMEDIES['mle']}",
        (Fault(detail=finding, column=name, option="method") for name, finding in row_notices.items()),
    )
