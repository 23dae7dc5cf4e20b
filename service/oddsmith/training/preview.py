"""A first look at a table: its columns, and which of them could be a target."""

import numpy as np

from oddsmith.cells import Column, count_cells
from oddsmith.cells.clocks import zone_option
from oddsmith.cells.column import distinct
from oddsmith.errors import InvalidInput
from oddsmith.features import names
from oddsmith.features.detection import holds_dates
from oddsmith.features.target import as_labels, default_positive, target_levels
from oddsmith.schemas.columns import ColumnPreview, Columns, ColumnsOptions, Hint, LevelPreview
from oddsmith.schemas.model import FeatureKind
from oddsmith.schemas.notices import Notice
from oddsmith.tables import RequiredColumns, Table

MAX_SPELLINGS = 100
"""The values of a column with more distinct cells than this are not listed."""
SAMPLE_ROWS = 1000


def required_columns(options: ColumnsOptions) -> RequiredColumns:
    return RequiredColumns(() if options.target is None else (options.target,))


def list_columns(table: Table, options: ColumnsOptions) -> Columns:
    zone_option(options)
    previews = [_preview(table, name, options) for name in table.names]
    doubts = [Notice(code="reading_chosen", message=table.advice["detail"])] if table.advice else []
    return Columns(row_count=table.row_count, columns=previews, notices=table.notices + doubts)


def _preview(table: Table, name: str, options: ColumnsOptions) -> ColumnPreview:
    column = table.column(name)
    size = column.derive(distinct).size
    try:
        kind = _kind(column, options)
        found = target_levels(table, name, options) if size <= MAX_SPELLINGS else None
    except InvalidInput:  # It is for training to refuse a column, and only if it is used.
        return ColumnPreview(name=name, values=None, positive=None)
    hint = _hint(name, kind, unique=size >= 0.99 * table.row_count)
    if found is None:
        return ColumnPreview(name=name, values=None, positive=None, kind=kind, hint=hint)

    labels, (blanks, *rows) = as_labels(found.spellings), np.bincount(found.codes + 1, minlength=len(found.keys) + 1)
    ranked = sorted(zip(labels, map(int, rows), strict=True), key=lambda level: -level[1])
    pair = [label for label, _ in ranked[:2]]
    positive = default_positive(pair) if len(pair) == 2 else None
    levels = [LevelPreview(value=label, rows=count) for label, count in ranked]
    if positive is not None:
        levels[:2] = [
            each.model_copy(update={"side": "positive" if each.value == positive else "negative"})
            for each in levels[:2]
        ]
    values, positive = (labels, positive) if len(labels) == 2 else (None, None)
    return ColumnPreview(
        name=name, values=values, positive=positive, kind=kind, hint=hint, levels=levels, blanks=int(blanks)
    )


def _kind(column: Column, options: ColumnsOptions) -> FeatureKind | None:
    sample = column.take(np.linspace(0, len(column) - 1, min(len(column), SAMPLE_ROWS), dtype=np.intp))
    counts = count_cells(sample, options)
    if holds_dates(counts):
        return "date"
    if counts.numbers > counts.words:
        return "numeric"
    if not counts.words:
        return None
    texts = sample.derive(distinct).texts.to_pylist()
    wordy = sum(text.strip().count(" ") for text in texts) >= 2 * len(texts)
    return "text" if wordy and len(texts) > counts.words / 4 else "categorical"


def _hint(name: str, kind: FeatureKind | None, unique: bool) -> Hint | None:
    if unique and kind != "date" and (names.names_a_key(name) or names.may_name_a_serial(name)):
        return "row_id"
    if kind in ("date", "numeric") and (side := names.hints_at_a_result(name)):
        return "result" if side > 0 else "deadline"
    return None
