"""Dates that are filled in after a row's first, and so may not be known when it is predicted."""

from collections.abc import Collection

import numpy as np

from oddsmith.core.arrays import Flags, Floats
from oddsmith.features.dates import DateLearner
from oddsmith.features.names import hints_at_a_result
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.notices import Notice
from oddsmith.training.timeline import MAX_GAPS, DateSample, own_date

MOSTLY, MIN_ROWS = 0.8, 20


def mostly(condition: Flags, known: Floats) -> bool:
    """Among the rows where `known` is not NaN."""
    rows = condition[~np.isnan(known)]
    return len(rows) >= MIN_ROWS and rows.mean() >= MOSTLY


def first_date(sample: DateSample) -> DateLearner | None:
    """The row's own date. Here it may have gaps, as the date of a quotation does."""
    found = next(filter(None, (own_date(sample, max_gaps) for max_gaps in (MAX_GAPS, 0.35, 0.6))), None)
    return found if isinstance(found, DateLearner) else None


def later_date_notices(sample: DateSample, allowed: Collection[str]) -> list[Notice]:
    """A planned date is known beforehand, however far ahead it lies."""
    values = {each.name: own for each, own in zip(sample.learners, sample.seconds, strict=True)}
    if len(values) < 2 or not (first := first_date(sample)):
        return []
    start = values[first.name]
    later = [
        name
        for name, own in values.items()
        if name not in allowed and hints_at_a_result(name) >= 0 and (own > start).any()
        if mostly(own >= start, own + start)
    ]
    message = (
        f"Filled in after {excerpt(first.name)}: {quoted(later)}. Is each known when you will ask for a prediction? "
        "Name it in exclude if not, or the model will do worse than it validates. Name it in allow if it is."
    )
    return [Notice(code="known_in_time", message=message, column=later[0], columns=later)] if later else []
