"""Predict: a table's rows, scored, with their reasons, intervals and notices."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from oddsmith.core.arrays import Floats, Ints
from oddsmith.errors import AmbiguousFormat, MissingColumn
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.encoder import SignalBlock
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.capacity import top_threshold
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.reasons import TopReasons
from oddsmith.tables import Table, name_key

NO_INTERVALS = Notice(
    code="no_intervals",
    message="A penalised or flexible model has no valid intervals. For those, train with method=mle or method=firth.",
)


class PredictionResult:
    """A row that cannot be read is `skipped`."""

    def __init__(self, predictor: Predictor, checked: CheckedTable, options: PredictOptions, threshold: float) -> None:
        self.predictor, self.checked, self.options, self.threshold = predictor, checked, options, threshold
        self.strongest: TopReasons | None = None
        self.intervals: Floats | None = None
        self.skipped: Ints | None = None
        if options.explain or options.intervals:
            self._score_in_detail()
        else:
            self.probabilities = predictor.probabilities(checked)

        if checked.row_errors:
            self.skipped = checked.refused_rows()
            self.probabilities[self.skipped] = np.nan
        self.general_notices = [NO_INTERVALS] if options.intervals and self.intervals is None else []
        """Those that are about no row."""
        if options.top:
            self.threshold, ties = top_threshold(self.probabilities, options.top, threshold)
            self.notices[:0] = ties

    @cached_property
    def notices(self) -> list[Notice]:
        return self.checked.table.notices + self.checked.notices() + self.general_notices

    def _score_in_detail(self) -> None:
        pieces = self.predictor.run(self.checked, partial(_detail, self.predictor, self.options))
        probabilities, strongest, intervals = zip(*pieces, strict=True)
        self.probabilities = np.concatenate(probabilities)
        if strongest[0] is not None:
            self.strongest = TopReasons(*map(np.concatenate, zip(*strongest, strict=True)))
        if intervals[0] is not None:
            self.intervals = np.concatenate(intervals)


def predict(
    predictor: Predictor, table: Table, options: PredictOptions, default_threshold: float | None = None
) -> PredictionResult:
    for name in options.keep or ():
        table.column(name)  # refuses a column that is not there, before any scoring
    threshold = predictor.threshold(options.threshold, default_threshold)
    table = _with_scorable_rows(predictor, table, options)
    result = PredictionResult(predictor, predictor.checked_table(table, options), options, threshold)
    if options.on_error == "reject":
        result.checked.raise_errors("Correct such rows, or send on_error=skip to score the others.")
    return result


def _with_scorable_rows(predictor: Predictor, table: Table, options: PredictOptions) -> Table:
    """A row that only looks like a header, a total or a note is data if the model can score it."""
    if table.doubtful is None:
        return table
    checked = predictor.checked_table(table.doubtful.table, options)
    refused: Sequence[int] = ()
    with suppress(AmbiguousFormat, MissingColumn):  # for the whole table to settle, or to be refused for
        predictor.probabilities(checked)
        refused = checked.refused_rows().tolist() if checked.row_errors else ()
    levels = {name_key(each.name) for each in predictor.file.scoring.encodings if each.kind == "categorical"}
    strange = {(name_key(name), int(row)) for _, name, rows in checked.row_notices for row in rows}
    labels = ((name_key(name), row) for row, name in table.doubtful.labels.items())
    totals = {row for key, row in labels if key not in levels or (key, row) in strange}
    scorable = [row for row in range(checked.table.row_count) if row not in refused and row not in totals]
    return table.doubtful.restore(scorable) if scorable else table


def _detail(
    predictor: Predictor, options: PredictOptions, block: SignalBlock
) -> tuple[Floats, TopReasons | None, Floats | None]:
    parts = predictor.terms.parts(block)
    log_odds = predictor.terms.log_odds(parts)
    intervals = predictor.intervals if options.intervals else None
    return (
        expit(log_odds),
        predictor.reasons.strongest(block, parts, options.explain, options.reasons) if options.explain else None,
        None if intervals is None else intervals(block, log_odds),
    )
