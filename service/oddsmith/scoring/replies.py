"""A prediction as JSON or as CSV, written straight from arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
import orjson
import pyarrow as pa

from oddsmith.core.arrays import Floats, Ints
from oddsmith.schemas.base import ErrorItem
from oddsmith.schemas.notices import Notice
from oddsmith.scoring.capacity import ranks_of
from oddsmith.scoring.predict import PredictionResult
from oddsmith.scoring.reasons import NONE
from oddsmith.tables import write_csv


class PredictReply(NamedTuple):
    """What every way of answering a prediction ends with."""

    content: bytes
    probabilities: Floats
    notices: Sequence[Notice]


def reply_of(result: PredictionResult, as_csv: bool = False) -> PredictReply:
    if as_csv:
        return PredictReply(to_csv(result), result.probabilities, result.notices)
    return JsonReplies(result).of_rows(slice(None), result.threshold, result.notices)


def with_notice(reply: PredictReply, notice: Notice, as_csv: bool = False) -> PredictReply:
    """With one more in front, which is about no row. CSV tells those only in a header."""
    notices = [notice, *reply.notices]
    if as_csv:
        return reply._replace(notices=notices)
    fields: dict[str, Any] = msgspec.json.decode(reply.content, type=dict[str, msgspec.Raw])
    fields["notices"] = [each.model_dump() for each in notices]
    return PredictReply(msgspec.json.encode(fields), reply.probabilities, notices)


class JsonReplies:
    """The fields of `schemas.prediction.Prediction`, for all the rows or for each request's own."""

    def __init__(self, result: PredictionResult) -> None:
        options, predictor, table = result.options, result.predictor, result.checked.table
        self._result, self._labels = result, np.array(predictor.labels, object)
        self._kept = {name: table.echo(name) for name in options.keep or ()}
        self._reasons = None if result.strongest is None else predictor.wording.worded(table, result.strongest)
        self._by_row: dict[str, list[Any]] = {}
        self._fixed: dict[str, Any] = {}
        if options.top:
            self._by_row["ranks"] = ranks_of(result.probabilities).tolist()
        if result.strongest:
            self._fixed["base_log_odds"] = predictor.terms.base_log_odds
            self._by_row["other_contributions"] = result.strongest.others.tolist()
        if result.intervals is not None:
            self._by_row["probability_intervals"] = result.intervals.tolist()
        elif options.intervals:
            self._fixed["probability_intervals"] = None
        if options.on_error == "skip":
            self._fixed["errors"] = ()

    def of_rows(self, rows: slice, threshold: float, notices: Sequence[Notice]) -> PredictReply:
        """Only the reply for all the rows may have any that were skipped."""
        result = self._result
        probabilities, both = result.probabilities[rows], result.predictor.labels
        if len(probabilities) == 1:
            flagged = [probabilities.item() >= threshold]
            labels = [both[flagged[0]]]
        else:
            flags = probabilities >= threshold
            flagged, labels = flags.tolist(), self._labels[flags.view(np.int8)].tolist()
        reply: dict[str, Any] = {
            "model": result.predictor.id,
            "positive": both[1],
            "threshold": threshold,
            "probabilities": probabilities,
            "labels": labels,
            "flagged": flagged,
            "notices": notices and [notice.model_dump() for notice in notices],
        }
        if self._kept:
            reply["kept"] = {name: cells[rows] for name, cells in self._kept.items()}
        if self._by_row or self._fixed:
            reply |= self._fixed | {field: values[rows] for field, values in self._by_row.items()}
        if result.skipped is not None and rows.stop is None:
            self._skip(reply, result.skipped)
        if self._reasons:
            reply["reasons"] = orjson.Fragment(self._reasons.json(rows))
        return PredictReply(orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY), probabilities, notices)

    def _skip(self, reply: dict[str, Any], skipped: Ints) -> None:
        reply["errors"] = [dict.fromkeys(ErrorItem.model_fields) | fault for fault in self._result.checked.faults()]
        for field in ("labels", "flagged", *self._by_row):
            for row in skipped.tolist():
                reply[field][row] = None
        if self._reasons:
            self._reasons.skip(skipped)


def to_csv(result: PredictionResult) -> bytes:
    table, skipped = result.checked.table, np.isnan(result.probabilities)
    columns: list[tuple[str, Any]] = []
    labels = [str(each).lower() if isinstance(each, bool) else str(each) for each in result.predictor.labels]
    flagged = (result.probabilities >= result.threshold).view(np.int8)
    columns += [("probability", result.probabilities), ("label", _coded(flagged, labels, skipped))]
    if result.intervals is not None:
        low, high = np.where(skipped, np.nan, result.intervals.T)
        columns += [("probability_low", low), ("probability_high", high)]
    if result.strongest:
        for rank, (features, parts) in enumerate(
            zip(result.strongest.features.T, result.strongest.contributions.T, strict=True), 1
        ):
            columns.append(
                (f"reason_{rank}", _coded(features, result.predictor.reasons.names, skipped | (features == NONE)))
            )
            columns.append((f"contribution_{rank}", np.where(skipped, np.nan, parts)))
    if result.strongest and "reasons" in result.options.model_fields_set:
        messages, places = result.predictor.wording.worded(table, result.strongest).messages()
        for rank, (own, features) in enumerate(zip(places.T, result.strongest.features.T, strict=True), 1):
            columns.append((f"message_{rank}", _coded(own, messages, skipped | (features == NONE))))
    if result.options.top:
        columns.append(("rank", pa.chunked_array([pa.array(ranks_of(result.probabilities), mask=skipped)])))
    columns.append(("notices", _row_notices(result)))
    taken = {name for name, _ in columns}
    kept = [(f"kept_{name}" if name in taken else name, table.column(name).cells) for name in result.options.keep or ()]
    return write_csv([*kept, *columns])


def _row_notices(result: PredictionResult) -> pa.ChunkedArray:
    """Such as "unseen_level: carrier; out_of_range: weight". Rows with the same notices share one text."""
    remarks = [(f"{each.error.code}: {each.column}", each.rows) for each in result.checked.row_errors]
    remarks += [(f"{each.code}: {each.column}", each.rows) for each in result.checked.accepted_notices()]
    remarks += [("lines_skipped", after)] if (after := result.checked.table.after_skips) else []
    texts, codes = [""], np.zeros(len(result.probabilities), np.int32)
    for remark, rows in remarks:
        before, position = np.unique(codes[np.asarray(rows)], return_inverse=True)
        codes[np.asarray(rows)] = len(texts) + position
        texts += [_with_remark(texts[code], remark) for code in before.tolist()]
    return _coded(codes, texts, None)


def _with_remark(text: str, remark: str) -> str:
    """A column of dates is read once for each feature that uses it."""
    return text if remark in text.split("; ") else f"{text}; {remark}" if text else remark


def _coded(codes: Ints, texts: list[str], blank: Any) -> pa.ChunkedArray:
    return pa.chunked_array(
        [
            pa.DictionaryArray.from_arrays(
                pa.array(np.ascontiguousarray(codes), mask=blank), pa.array(texts, pa.string())
            )
        ]
    )
