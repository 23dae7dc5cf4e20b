"""Columns that give the target away, usually because they are only known after the outcome."""

from collections.abc import Collection, Sequence

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.weights import WeightSums
from oddsmith.errors import Fault, SuspectedLeak
from oddsmith.features.kinds import FeatureProfile
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Feature
from oddsmith.schemas.notices import Notice

MIN_ROWS = 100
MIN_ROWS_PER_CLASS = 5
GIVES_AWAY, NEARLY = 0.99, 0.85
"""The share of the errors of always guessing the commoner class that one column alone avoids."""
OWN_VALUES = 0.25
SUSPICIOUS_AUC = 0.99

ADVICE = "A model that relies on what is only known after the outcome looks perfect and fails in use."


def can_tell(features: Sequence[FeatureProfile], weights: WeightSums) -> bool:
    """Whether the table is large enough for a leak to be told from luck."""
    rows = np.maximum(weights.rows, weights.effective_rows)
    return bool(rows.sum() >= MIN_ROWS and rows.min() >= MIN_ROWS_PER_CLASS and len(features) > 1)


def share_avoided(feature: FeatureProfile) -> float:
    return 1 - _errors_alone(feature) / float(feature.classes.min())


def check_leaks(features: Sequence[FeatureProfile], allowed: Collection[str]) -> list[Notice]:
    """Refuses every column that gives the target away, and gives a notice for each that nearly does."""
    avoided = {each.name: share_avoided(each) for each in features if each.name not in allowed}
    if leaks := [name for name, share in avoided.items() if share >= GIVES_AWAY]:
        subject = "gives" if len(leaks) == 1 else "each give"
        raise SuspectedLeak(
            f"{quoted(leaks, len(leaks))} {subject} the target away. {ADVICE} Name such a column in exclude, "
            "or in allow if it really is known when the prediction is made.",
            (Fault(detail="Alone, it tells the classes apart.", column=name, option="exclude") for name in leaks),
        )
    notices = []
    for feature in features:
        share = avoided.get(feature.name)
        if share is None:
            continue
        if finding := "nearly gives the target away" if share >= NEARLY else _tell_tale(feature, feature.classes):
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


def _errors_alone(feature: FeatureProfile) -> float:
    """The rows that the best rule on this feature alone gets wrong: one cut, or a class for each level or bar."""
    errors = [float(profile.counts.min(axis=0).sum()) for profile in feature.codes]
    if number := feature.number:
        errors.append(number.cut_errors + float(feature.missing.min()))
        errors.append(sum(min(each.positives, each.negatives) for each in number.bins))
    return min(errors)


def _tell_tale(feature: FeatureProfile, classes: Floats) -> str | None:
    """Whether many rows that share something are all of one class, far beyond chance."""
    rarer, shares = int(classes.argmin()), classes / classes.sum()

    def beyond_chance(rows: float, outcome: int) -> bool:
        return bool(rows * np.log(shares[outcome]) < np.log(1e-12))

    for counts in (feature.missing, classes - feature.missing):
        rows, pure = float(counts.sum()), int(counts.argmax())
        many = rows >= min(0.05 * classes.sum(), 0.5 * classes[pure])
        if many and counts.min() <= 1e-9 * rows and beyond_chance(rows, pure):
            return "tells the outcome of many rows just by being blank or filled in"
    alone = [profile.counts[rarer] @ (profile.counts[1 - rarer] == 0) for profile in feature.codes]
    rows = max([*alone, feature.number.beyond[rarer] if feature.number else 0])
    if rows >= OWN_VALUES * classes[rarer] and beyond_chance(rows, rarer):
        return "has values that many rows of the rarer class have, and no other row does"
    return None
