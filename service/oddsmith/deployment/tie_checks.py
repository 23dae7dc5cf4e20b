"""Whether a column is out of step with its rows, as when it alone was sorted: it is then tied to nothing."""

from collections.abc import Iterator
from math import sqrt

from oddsmith.deployment.column_checks import follows_the_calendar
from oddsmith.errors import Fault
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Feature, Model

OUTCOME_TIE, COLUMN_TIE = 0.15, 0.5
"""The correlations, with the outcome or with another column, that do not vanish in the ordinary way."""
LEFT = 1 / 3
"""A tie has vanished when less than this share of it is left."""
SURE = 7.0
"""Standard errors by which the tie must have stood out in a table of the new one's size."""


def tie_faults(serving: Model, new: Model) -> Iterator[Fault]:
    """Other columns' ties to the calendar come and go, and do not count."""
    passing = {each.name for each in serving.features if each.kind == "date" or follows_the_calendar(each)}
    now = {each.name: each for each in new.features}
    steady = {each.name for each in serving.features if each.name in now} - passing
    noise = SURE / sqrt(min(serving.row_count, new.row_count))
    if all(_outcome_tie(each, new) < noise / 2 for each in new.features):
        return  # It is the outcome that is out of step, and no one column.
    for before in serving.features:
        if (after := now.get(before.name)) is None:
            continue
        outcome, column = _outcome_tie(before, serving), _column_tie(before, steady)
        was_tied = outcome > max(OUTCOME_TIE, noise) or (before.name in steady and column > max(COLUMN_TIE, noise))
        to_outcome = _outcome_tie(after, new) > max(LEFT * outcome / 2, 3 / sqrt(new.row_count))
        to_columns = _column_tie(after, steady) > max(LEFT * column, noise)
        if was_tied and not (to_outcome or to_columns):
            detail = (
                f"{excerpt(before.name)} seems to be out of step with its rows: "
                f"it no longer goes with {excerpt(new.target)}, or with any other column."
            )
            yield Fault(detail=detail, column=before.name)


def _outcome_tie(feature: Feature, model: Model) -> float:
    """A correlation, from the test of the feature against the classes, less what chance adds."""
    test, size = feature.summary.test, model.row_count - feature.missing
    if test.statistic is None:
        return 0
    if test.name == "chi_square":
        return sqrt(max(test.statistic - (test.degrees_of_freedom or 0), 0) / size)
    return abs(test.statistic) / sqrt(test.statistic**2 + size)


def _column_tie(feature: Feature, among: set[str]) -> float:
    return max((abs(each.value) for each in feature.correlations or () if each.feature in among), default=0)
