"""Several small requests with the same options, scored as one table. Each gets the answer that it would get alone."""

from bisect import bisect
from collections import defaultdict
from functools import reduce
from itertools import accumulate, chain, pairwise
from operator import iadd
from typing import Any

import numpy as np

from oddsmith.features.checked_table import NoticeTallies, RowTally, notices_of
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predict import PredictionResult
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.replies import JsonReplies, PredictReply
from oddsmith.tables.formats.typed_json import TypedRows

SHARED_OPTIONS = frozenset({"threshold", "keep", "explain", "reasons", "intervals", "on_error"})
"""Under these, a row's answer does not depend on the rows beside it."""


def score_together(
    predictor: Predictor, form: TypedRows, options: PredictOptions, requests: list[list[Any]], thresholds: list[float]
) -> list[PredictReply | None]:
    """The reply for each request's cells. None for one that has a row at fault."""
    checked = predictor.checked_table(form.table(reduce(iadd, requests, [])), options)
    result = PredictionResult(predictor, checked, options, 0)
    bounds = [0, *accumulate([len(cells) // form.width for cells in requests])]
    faulty = {bisect(bounds, row) - 1 for row in chain(*(each.rows for each in checked.row_errors))}
    notices, general, write = _notices(result, bounds), result.general_notices, JsonReplies(result).of_rows
    return [
        None if at in faulty else write(slice(start, end), thresholds[at], notices.get(at, general))
        for at, (start, end) in enumerate(pairwise(bounds))
    ]


def _notices(result: PredictionResult, bounds: list[int]) -> dict[int, list[Notice]]:
    """By request, for those whose rows have earned any."""
    tallies: dict[int, NoticeTallies] = defaultdict(dict)
    for code, name, rows in result.checked.row_notices:
        by_request: dict[int, list[int]] = defaultdict(list)
        for row in np.asarray(rows).tolist():
            by_request[bisect(bounds, row) - 1].append(row)
        for at, own in by_request.items():
            tallies[at][code, name] = RowTally.of(result.checked.table, name, own, origin=bounds[at])
    return {at: notices_of(own) + result.general_notices for at, own in tallies.items()}
