"""Columns that give the target away, usually because they are only known after the outcome."""

from collections.abc import Collection, Sequence

import numpy as np

from oddsmith.cells.text import excerpt
from oddsmith.errors import Fault, SuspectedLeak
from oddsmith.features.kinds import Learned
from oddsmith.models.figures import quoted
from oddsmith.schemas.base import Notice
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Feature

FEWEST_ROWS = 100
FEWEST_OF_A_CLASS = 5
GIVES_AWAY, NEARLY = 0.99, 0.85
"""The share of the errors of always guessing the commoner class that one column alone avoids."""
SUSPICIOUS_AUC = 0.99

ADVICE = "A model that relies on what is only known after the outcome looks perfect and fails in use."


def check_leaks(features: Sequence[Learned], classes: tuple[float, float], allowed: Collection[str]) -> list[Notice]:
    """Refuses every column that gives the target away, and gives a notice for each that nearly does."""
    if sum(classes) < FEWEST_ROWS or min(classes) < FEWEST_OF_A_CLASS or len(features) < 2:
        return []
    avoided = {each.name: 1 - _errors_alone(each) / min(classes) for each in features if each.name not in allowed}
    if leaks := [name for name, share in avoided.items() if share >= GIVES_AWAY]:
        subject = "gives" if len(leaks) == 1 else "each give"
        raise SuspectedLeak(
            f"{quoted(leaks, len(leaks))} {subject} the target away. {ADVICE} Name such a column in exclude (for a "
            "lead time, drop its days_between), or in allow if it really is known when the prediction is made.",
            (Fault(detail="Alone, it tells the classes apart.", column=name, option="exclude") for name in leaks),
        )
    notices = []
    for feature in features:
        if avoided.get(feature.name, 0) >= NEARLY:
            finding = "nearly gives the target away"
        elif feature.name in avoided and _blank_tells(feature, classes):
            finding = "tells the outcome of many rows just by being blank or filled in"
        else:
            continue
        message = f"{excerpt(feature.name)} {finding}. {ADVICE} If it is such a column, name it in exclude."
        notices.append(Notice(code="suspected_leak", message=message, column=feature.name))
    return notices


def too_good_notices(validation: Evaluation | None, features: Sequence[Feature]) -> list[Notice]:
    """Columns can leak together, where none does alone."""
    if validation is None or (validation.metrics.roc_auc or 0) <= SUSPICIOUS_AUC:
        return []
    strongest = [each.name for each in sorted(features, key=lambda each: -each.importance)[:3]]
    message = (
        f"The validation AUC is {validation.metrics.roc_auc:.3f}, which real predictions seldom reach. {ADVICE} "
        f"Check the strongest features: {quoted(strongest)}."
    )
    return [Notice(code="suspected_leak", message=message, column=strongest[0])]


def _errors_alone(feature: Learned) -> float:
    """The rows that the best rule on this feature alone gets wrong: one cut, or a class for each level or bar."""
    errors = [float(study.counts.min(axis=0).sum()) for study in feature.codes]
    if number := feature.number:
        errors.append(number.cut_errors + float(feature.missing.min()))
        errors.append(sum(min(each.positives, each.negatives) for each in number.bins))
    return min(errors)


def _blank_tells(feature: Learned, classes: tuple[float, float]) -> bool:
    """Whether the blank rows, or the others, are many and all of one class, far beyond chance."""
    shares = np.array(classes) / sum(classes)
    for counts in (feature.missing, np.array(classes) - feature.missing):
        rows, pure = counts.sum(), counts.argmax()
        if rows >= 0.05 * sum(classes) and counts.min() <= 1e-9 * rows and rows * np.log(shares[pure]) < np.log(1e-12):
            return True
    return False
