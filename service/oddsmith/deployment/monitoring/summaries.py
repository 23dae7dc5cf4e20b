"""Each day's roll-up: all that performance and alerts need of its cases, so that a year is read without its rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.score_grid import ScoreGrid
from oddsmith.core.scores import ScoreCounts, ScoredRows
from oddsmith.deployment.monitoring.inputs import read_back
from oddsmith.deployment.monitoring.shelf import Shelf
from oddsmith.errors import DiskFull, InvalidInput, Unavailable
from oddsmith.evaluation.drift import bin_counts
from oddsmith.scoring.predictor import Predictor

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Day, Ledger

EXACT_SCORES = 500_000
"""More scores than this are counted on a grid, so that memory does not grow with the ledger."""
SAMPLE = 2000
"""How many of a day's cases have their inputs looked at. That shows any change that is large enough to raise."""
DAYS_AT_ONCE = 7


class Scores:
    """The probabilities of cases whose outcome is known."""

    def __init__(self) -> None:
        self._pieces: list[ScoredRows] = []
        self._held = 0
        self._grid: ScoreGrid | None = None
        self._merged = False

    def add(self, scored: ScoredRows) -> None:
        self._merged |= scored.weights is not None
        self._pieces.append(scored)
        self._held += len(scored.probabilities)
        if self._held > EXACT_SCORES:
            self._fold()

    @property
    def is_exact(self) -> bool:
        return not self._merged

    def rows(self) -> ScoredRows:
        if self.is_exact:
            return self._joined()
        self._fold()
        assert self._grid is not None
        counts = self._grid.counts()
        weights = np.concatenate([counts.positives, counts.negatives])
        outcome = np.arange(len(weights)) < len(counts.scores)
        return ScoredRows(np.tile(counts.scores, 2)[weights > 0], outcome[weights > 0], weights[weights > 0])

    def counts(self) -> ScoreCounts | None:
        rows = self.rows()
        return ScoreCounts.of([rows]) if len(rows.probabilities) else None

    def _joined(self) -> ScoredRows:
        pieces = [ScoredRows(np.zeros(0), np.zeros(0, bool), None), *self._pieces]
        weights = None
        if any(each.weights is not None for each in pieces):
            weights = np.concatenate([np.ones(len(each[0])) if each[2] is None else each[2] for each in pieces])
        probabilities = np.concatenate([each.probabilities for each in pieces])
        return ScoredRows(probabilities, np.concatenate([each.outcome for each in pieces]), weights)

    def _fold(self) -> None:
        if self._held:
            grid = ScoreGrid.of(self._joined(), None)
            self._grid = grid if self._grid is None else self._grid + grid
        self._pieces, self._held, self._merged = [], 0, True


class Summary(msgspec.Struct, frozen=True):
    """One model's cases on one day. Matrices are true positives, false positives, false negatives, true negatives."""

    model: str
    cases: int
    flagged: int
    matrix: list[float]
    expected: list[float]
    """The matrix of all the cases, by their probabilities."""
    variance: float
    """Of the number of positives, by the same."""
    probabilities: bytes
    outcomes: bytes
    weights: bytes | None
    bins: list[list[float]]
    """For each of the model's baselines, a sample's rows in each bin. Empty if the model is gone."""
    sample: bytes = b""
    """A digest of that sample's ids. Outcomes leave it as it is, so its rows need not be read again."""

    @property
    def with_outcome(self) -> int:
        return round(sum(self.matrix))

    @property
    def scored(self) -> ScoredRows:
        weights = None if self.weights is None else np.frombuffer(self.weights, "<f8")
        return ScoredRows(np.frombuffer(self.probabilities, "<f8"), np.frombuffer(self.outcomes, bool), weights)


class _Totals:
    def __init__(self) -> None:
        self.cases = self.flagged = 0
        self.variance = 0.0
        self.matrix, self.expected = np.zeros(4), np.zeros(4)
        self.scores = Scores()
        self._random = np.random.default_rng(0)
        self._sample, self._lots = np.zeros(0, np.int64), np.zeros(0)

    def add(self, ids: np.ndarray, probabilities: Floats, thresholds: Floats, outcome: np.ndarray) -> None:
        flagged, known = probabilities >= thresholds, outcome >= 0
        self.cases += len(ids)
        self.flagged += int(flagged.sum())
        self.variance += float(probabilities @ (1 - probabilities))
        self.matrix += np.bincount((2 * ~flagged + (outcome == 0))[known], minlength=4)
        for place, rows in enumerate((flagged, ~flagged)):
            self.expected[2 * place : 2 * place + 2] += probabilities[rows].sum(), (1 - probabilities[rows]).sum()
        self.scores.add(ScoredRows(probabilities[known], outcome[known] == 1, None))
        lots = np.concatenate([self._lots, self._random.random(len(ids))])
        drawn = lots.argsort()[:SAMPLE]
        self._sample, self._lots = np.concatenate([self._sample, ids])[drawn], lots[drawn]

    def summary(self, ledger: "Ledger", model: str, predictor: Predictor | None, earlier: list[Summary]) -> Summary:
        probabilities, outcome, weights = self.scores.rows()
        ids = np.sort(self._sample)
        sample, bins = sha256(ids.tobytes()).digest(), []
        if predictor:
            known = next((each.bins for each in earlier if each.sample == sample), None)
            bins = known or _bins(predictor, ledger.inputs(ids.tolist()))
        return Summary(
            model,
            self.cases,
            self.flagged,
            self.matrix.tolist(),
            self.expected.tolist(),
            self.variance,
            probabilities.astype("<f8").tobytes(),
            outcome.tobytes(),
            None if weights is None else weights.astype("<f8").tobytes(),
            bins,
            sample,
        )


def brought_up_to_date(ledger: "Ledger", shelf: Shelf, alias: str, day: "Day") -> tuple["Day", list[Summary]]:
    """A database that can only be read still gives its figures."""
    totals: dict[str, _Totals] = defaultdict(_Totals)
    for rows in ledger.scores(alias, day.day):
        ids, models, *figures = zip(*rows, strict=True)
        columns, names = [np.array(ids), *map(np.array, figures)], dict.fromkeys(models)
        for model in names:
            own = slice(None) if len(names) == 1 else np.array(models) == model
            totals[model].add(*(each[own] for each in columns))
    earlier = [each for content in ledger.summaries(alias, {day.day: 0}).values() for each in _decoded(content)]
    found = [each.summary(ledger, model, shelf.get(model), earlier) for model, each in totals.items()]
    cases, known = sum(each.cases for each in found), sum(each.with_outcome for each in found)
    day = day._replace(is_summarised=True, cases=cases, with_outcome=known)
    with suppress(Unavailable, DiskFull):
        ledger.keep_summary(alias, day, msgspec.msgpack.encode(found))
    return day, found


def summaries_of(
    ledger: "Ledger", shelf: Shelf, alias: str, days: Sequence["Day"]
) -> Iterator[tuple[date, list[Summary]]]:
    for start in range(0, len(days), DAYS_AT_ONCE):
        some = days[start : start + DAYS_AT_ONCE]
        stored = ledger.summaries(alias, {day.day: day.changes for day in some})
        for day in some:
            if day.day in stored:
                yield day.day, _decoded(stored[day.day])
            else:
                yield day.day, brought_up_to_date(ledger, shelf, alias, day)[1]


def _decoded(content: bytes) -> list[Summary]:
    return msgspec.msgpack.decode(content, type=list[Summary])


def _bins(predictor: Predictor, rows: Sequence[Any]) -> list[list[float]]:
    blocks = []
    for _, checked in read_back(predictor, rows):
        with suppress(InvalidInput):  # Only rows that someone has edited in the database.
            blocks += predictor.run(checked, lambda block: block)
    return [each.tolist() for each in bin_counts(predictor, blocks)] if blocks else []
