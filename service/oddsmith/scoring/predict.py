"""Predict: probabilities and labels for a table's rows, as JSON or as CSV."""

from bisect import bisect
from collections.abc import Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import accumulate, chain, pairwise
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow as pa
from scipy.special import expit

from oddsmith.core.arrays import Floats, Ints
from oddsmith.errors import AmbiguousFormat, MissingColumn
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.encoder import SignalBlock
from oddsmith.schemas.base import ErrorItem
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.capacity import ranks_of, top_threshold
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.reasons import NONE, TopReasons
from oddsmith.tables import Table, name_key, write_csv

DEFAULTS = PredictOptions()
NO_INTERVALS = Notice(
    code="no_intervals",
    message="A penalised or flexible model has no valid intervals. For those, train with method=mle or method=firth.",
)


class PredictReply(NamedTuple):
    """What every way of answering a prediction ends with."""

    content: bytes
    probabilities: Floats
    notices: Sequence[Notice]


class PredictionResult:
    """The fields are those of `schemas.prediction.Prediction`, written straight from arrays."""

    def __init__(self, predictor: Predictor, checked: CheckedTable, options: PredictOptions, threshold: float) -> None:
        self.predictor, self.checked, self.options, self.threshold = predictor, checked, options, threshold
        self.strongest: TopReasons | None = None
        self.intervals: Floats | None = None
        self.skipped: Ints | None = None
        if options.explain or options.intervals:
            self._score_in_detail()
        else:
            self.probabilities = predictor.probabilities(checked)

        self.notices = checked.table.notices + checked.notices()
        if options.intervals and self.intervals is None:
            self.notices.append(NO_INTERVALS)
        if checked.row_errors:
            if options.on_error == "reject":
                checked.raise_errors("Correct such rows, or send on_error=skip to score the others.")
            self.skipped = checked.refused_rows()
            self.probabilities[self.skipped] = np.nan
        if options.top:
            self.threshold, ties = top_threshold(self.probabilities, options.top, threshold)
            self.notices[:0] = ties

    def reply(self, as_csv: bool) -> PredictReply:
        return PredictReply(self.to_csv() if as_csv else self.to_json(), self.probabilities, self.notices)

    def to_json(self) -> bytes:
        options = self.options
        reply = _reply(self.predictor, self.probabilities, self.threshold)
        reply["notices"] = [notice.model_dump() for notice in self.notices]
        if options.top:
            reply["ranks"] = ranks_of(self.probabilities).tolist()
        if options.keep:
            reply["kept"] = {name: self.checked.table.column(name).values() for name in options.keep}
        if self.strongest:
            reply["reasons"] = self.predictor.wording.listed(self.checked.table, self.strongest)
            reply["base_log_odds"] = self.predictor.terms.base_log_odds
            reply["other_contributions"] = self.strongest.others.tolist()
        if options.intervals:
            reply["probability_intervals"] = None if self.intervals is None else self.intervals.tolist()
        if options.on_error == "skip":
            faults = () if self.skipped is None else self.checked.faults()
            reply["errors"] = [dict.fromkeys(ErrorItem.model_fields) | fault for fault in faults]
            for field in ("labels", "flagged", "ranks", "reasons", "other_contributions", "probability_intervals"):
                if self.skipped is not None and reply.get(field):
                    for row in self.skipped.tolist():
                        reply[field][row] = None
        return orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)

    def to_csv(self) -> bytes:
        table, skipped = self.checked.table, np.isnan(self.probabilities)
        columns: list[tuple[str, Any]] = []
        labels = [str(each).lower() if isinstance(each, bool) else str(each) for each in self.predictor.labels]
        flagged = (self.probabilities >= self.threshold).view(np.int8)
        columns += [("probability", self.probabilities), ("label", _coded(flagged, labels, skipped))]
        if self.intervals is not None:
            low, high = np.where(skipped, np.nan, self.intervals.T)
            columns += [("probability_low", low), ("probability_high", high)]
        if self.strongest:
            for rank, (features, parts) in enumerate(
                zip(self.strongest.features.T, self.strongest.contributions.T, strict=True), 1
            ):
                columns.append(
                    (f"reason_{rank}", _coded(features, self.predictor.reasons.names, skipped | (features == NONE)))
                )
                columns.append((f"contribution_{rank}", np.where(skipped, np.nan, parts)))
        if self.strongest and "reasons" in self.options.model_fields_set:
            listed = self.predictor.wording.listed(table, self.strongest)
            for rank in range(self.strongest.features.shape[1]):
                messages = [row[rank]["message"] if rank < len(row) else None for row in listed]
                columns.append(
                    (f"message_{rank + 1}", pa.chunked_array([pa.array(messages, pa.string(), mask=skipped)]))
                )
        if self.options.top:
            columns.append(("rank", pa.chunked_array([pa.array(ranks_of(self.probabilities), mask=skipped)])))
        columns.append(("notices", self._row_notices()))
        taken = {name for name, _ in columns}
        kept = [
            (f"kept_{name}" if name in taken else name, table.column(name).cells) for name in self.options.keep or ()
        ]
        return write_csv([*kept, *columns])

    def _score_in_detail(self) -> None:
        pieces = self.predictor.run(self.checked, partial(_detail, self.predictor, self.options))
        probabilities, strongest, intervals = zip(*pieces, strict=True)
        self.probabilities = np.concatenate(probabilities)
        if strongest[0] is not None:
            self.strongest = TopReasons(*map(np.concatenate, zip(*strongest, strict=True)))
        if intervals[0] is not None:
            self.intervals = np.concatenate(intervals)

    def _row_notices(self) -> pa.ChunkedArray:
        """Such as "unseen_level: carrier; out_of_range: weight". Rows with the same notices share one text."""
        remarks = [(f"{each.error.code}: {each.column}", each.rows) for each in self.checked.row_errors]
        remarks += [(f"{each.code}: {each.column}", each.rows) for each in self.checked.accepted_notices()]
        remarks += [("lines_skipped", after)] if (after := self.checked.table.after_skips) else []
        texts, codes = [""], np.zeros(len(self.probabilities), np.int32)
        for remark, rows in remarks:
            before, position = np.unique(codes[np.asarray(rows)], return_inverse=True)
            codes[np.asarray(rows)] = len(texts) + position
            texts += [_with_remark(texts[code], remark) for code in before.tolist()]
        return _coded(codes, texts, None)


def predict(
    predictor: Predictor, table: Table, options: PredictOptions, default_threshold: float | None = None
) -> PredictionResult:
    for name in options.keep or ():
        table.column(name)  # refuses a column that is not there, before any scoring
    threshold = predictor.threshold(options.threshold, default_threshold)
    table = _with_scorable_rows(predictor, table, options)
    return PredictionResult(predictor, predictor.checked_table(table, options), options, threshold)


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


def score_together(predictor: Predictor, requests: list[list[Any]]) -> list[Floats | None]:
    """The probabilities for each request's cells, from `TypedRows`. None for one that has a notice or a fault."""
    rows = predictor.typed_rows
    checked = predictor.checked_table(rows.table(reduce(iadd, requests, [])), DEFAULTS)
    probabilities = predictor.probabilities(checked)
    ends = list(accumulate([len(cells) // rows.width for cells in requests]))
    results: list[Floats | None] = [probabilities[start:end] for start, end in pairwise([0, *ends])]
    for row in chain(*(each.rows for each in checked.row_notices), *(each.rows for each in checked.row_errors)):
        results[bisect(ends, row)] = None
    return results


def plain_reply(predictor: Predictor, probabilities: Floats, threshold: float) -> PredictReply:
    """The reply for rows that were scored together."""
    content = orjson.dumps(_reply(predictor, probabilities, threshold), option=orjson.OPT_SERIALIZE_NUMPY)
    return PredictReply(content, probabilities, ())


def _reply(predictor: Predictor, probabilities: Floats, threshold: float) -> dict[str, Any]:
    negative, positive = predictor.labels
    flagged = [probabilities.item() >= threshold] if len(probabilities) == 1 else (probabilities >= threshold).tolist()
    return {
        "model": predictor.id,
        "positive": positive,
        "threshold": threshold,
        "probabilities": probabilities,
        "labels": [positive if flag else negative for flag in flagged],
        "flagged": flagged,
        "notices": (),
    }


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


def _with_remark(text: str, remark: str) -> str:
    """A column of dates is read once for each feature that uses it."""
    return text if remark in text.split("; ") else f"{text}; {remark}" if text else remark


def _coded(codes: Ints, texts: list[str], blank: Any) -> pa.ChunkedArray:
    return pa.chunked_array(
        [pa.DictionaryArray.from_arrays(pa.array(np.ascontiguousarray(codes), mask=blank), pa.array(texts))]
    )
