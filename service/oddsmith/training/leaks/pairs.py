"""Two columns that give the target away together, as a delivery date does with the promised one."""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

import numpy as np
from scipy.special import expit

from oddsmith.cells.clocks import DAY
from oddsmith.core.arrays import Flags, Floats, Ints
from oddsmith.core.metrics import roc_auc
from oddsmith.core.products import sum_by
from oddsmith.core.scores import ScoreCounts, ScoredRows
from oddsmith.errors import Fault, SuspectedLeak
from oddsmith.features.encoder import Encoder
from oddsmith.features.kinds import FeatureProfile
from oddsmith.features.lead_time import lead_time_name
from oddsmith.features.terms import Terms
from oddsmith.messages import quoted
from oddsmith.training.leaks.alone import ADVICE, GIVES_AWAY
from oddsmith.training.sampling import RowSample
from oddsmith.training.timeline import DateSample

Pair = tuple[str, str]

TOGETHER = 0.9
"""The share of the errors of always guessing the commoner class that a pair avoids. Cancelled orders and the like keep
a derived outcome from following its two columns exactly."""
SUSPICIOUS_AUC = 0.93
STRONGEST, MAX_NUMBERS = 8, 30
MOSTLY_KNOWN = 0.5
MAX_VALUES, ROWS_PER_CELL = 40, 20


def check_date_pairs(sample: DateSample, features: Sequence[FeatureProfile], allowed: Collection[str]) -> None:
    """Refuses two dates whose order, or the days between them, tell the outcome."""
    names = {feature.name for feature in features}
    dates = {each.name: own for each, own in zip(sample.learners, sample.seconds, strict=True) if each.name in names}
    days = {name: np.floor(own / DAY) for name, own in dates.items()}
    seconds = {name: np.floor(own) for name, own in dates.items()}
    timed = {name for name, own in seconds.items() if (own > days[name] * DAY).any()}
    _refuse(
        [
            (one, other)
            for one, other in combinations(dates, 2)
            if not (one in allowed and other in allowed)
            and not any(lead_time_name(*ends) in allowed for ends in ((one, other), (other, one)))
            and any(
                difference_tells(times[one] - times[other], sample.outcome, sample.weights)
                for times in ((days, seconds) if {one, other} & timed else (days,))
            )
        ]
    )


def check_fitted_pairs(
    terms: Terms, features: Sequence[FeatureProfile], sample: RowSample, allowed: Collection[str]
) -> None:
    """Where the fit is nearly perfect, refuses any two of its strongest features that make it so."""
    outcome, parts = sample.rows.outcome, terms.parts(sample.block)
    scores = ScoreCounts.of([ScoredRows(expit(terms.log_odds(parts)), outcome, sample.weights)])
    if not roc_auc(scores).value > SUSPICIOUS_AUC:
        return
    own, pairs = terms.contributions(parts.values)
    spreads = dict(zip(terms.encoder.readers, (own + pairs).std(axis=1), strict=True))
    strongest = sorted(sorted(features, key=lambda each: -spreads[each.name])[:STRONGEST], key=features.index)
    numbers = {name: sample.block.numbers[row] for name, row in terms.encoder.number_rows.items()}
    cells = dict(_cells(terms, strongest, sample))

    def leak(one: str, other: str) -> bool:
        if (
            one in numbers
            and other in numbers
            and difference_tells(numbers[one] - numbers[other], outcome, sample.weights)
        ):
            return True
        if one not in cells or other not in cells:
            return False
        joint = cells[one] * MAX_VALUES + cells[other]
        crowded = ROWS_PER_CELL * len(np.unique(joint)) <= len(joint)
        return crowded and _avoided(joint, outcome, sample.weights) >= TOGETHER

    names = [each.name for each in strongest]
    _refuse([pair for pair in combinations(names, 2) if not set(pair) <= set(allowed) and leak(*pair)])


def check_number_pairs(encoder: Encoder, sample: RowSample, allowed: Collection[str]) -> None:
    """For a fit that failed, as one does where the difference of two numbers parts the classes."""
    numbers = {name: sample.block.numbers[row] for name, row in list(encoder.number_rows.items())[:MAX_NUMBERS]}
    pairs = (pair for pair in combinations(numbers, 2) if not set(pair) <= set(allowed))
    _refuse(
        [(a, b) for a, b in pairs if difference_tells(numbers[a] - numbers[b], sample.rows.outcome, sample.weights)]
    )


def _cells(terms: Terms, features: Sequence[FeatureProfile], sample: RowSample) -> Iterator[tuple[str, Ints]]:
    """Each row's value, numbered, for the features that have few."""
    encoder = terms.encoder
    for feature in features:
        if feature.name in encoder.number_rows:
            values = sample.block.numbers[encoder.number_rows[feature.name]]
        else:
            values = sample.block.codes[encoder.code_rows[feature.name, feature.codes[0].axis.part]].astype(float)
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) <= MAX_VALUES:
            yield feature.name, codes


def difference_tells(differences: Floats, outcome: Flags, weights: Floats) -> bool:
    """By its sign, or all but exactly by one cut, in the rows that have one, if those are most of each class."""
    known = ~np.isnan(differences)
    if any((weights * side) @ known < MOSTLY_KNOWN * (weights @ side) for side in (outcome, ~outcome)):
        return False
    differences, outcome, weights = differences[known], outcome[known], weights[known]
    if _avoided(np.sign(differences).astype(np.intp) + 1, outcome, weights) >= TOGETHER:
        return True
    values, codes = np.unique(differences, return_inverse=True)
    hits, others = (np.cumsum(sum_by(codes, weights * side, len(values))) for side in (outcome, ~outcome))
    wrong = hits + others[-1] - others
    errors = min(wrong.min(), hits[-1] + others[-1] - wrong.max())
    return bool(1 - errors / min(hits[-1], others[-1]) >= GIVES_AWAY)


def _avoided(codes: Ints, outcome: Flags, weights: Floats) -> float:
    """By answering the commoner class of each code."""
    counts = np.array([sum_by(codes, weights * side, int(codes.max()) + 1) for side in (outcome, ~outcome)])
    return float(1 - counts.min(axis=0).sum() / counts.sum(axis=1).min())


def _refuse(pairs: Sequence[Pair]) -> None:
    if pairs:
        raise SuspectedLeak(
            f"Together, {'; or '.join(map(quoted, pairs[:3]))} give the target away. {ADVICE} Name the one that is "
            "known later in exclude, or both in allow if they really are known when the prediction is made.",
            (
                Fault(detail=f"With {quoted([other])}, it tells the classes apart.", column=one, option="exclude")
                for pair in pairs
                for one, other in (pair, pair[::-1])
            ),
        )
