"""The rows on which a retrain is checked. Their number is bounded, so the checks cost little on any table."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from oddsmith.cells import Column
from oddsmith.core.parts import Parts
from oddsmith.schemas.model import Model
from oddsmith.tables import Table, name_key

MIN_ROWS, MAX_ROWS = 4000, 100_000
RARER_CLASS_ROWS = 500
"""What the sample should hold of the rarer class."""
MIN_SHARE = 0.1


def draw_sample(tables: Parts[Table], names: Sequence[str], serving: Model) -> list[Table]:
    """Rows at random, the same each time, and in order. They outlast the parts' cells. An absent column is blank."""
    prevalence = serving.training.metrics.prevalence or 0.5
    row_count, rarer = max(tables.total(_row_count), 1), max(min(prevalence, 1 - prevalence), 1e-9)
    share = min(max(MIN_ROWS, RARER_CLASS_ROWS / rarer, MIN_SHARE * row_count), MAX_ROWS) / row_count
    share = 1 if share > 0.5 else share  # It would take longer to parse so many rows afresh.
    unique = list({name_key(name): name for name in names}.values())
    drawn = tables.total(partial(_draw, unique, share, tables.distributed))
    return [table for table in drawn if table.row_count]


def _row_count(table: Table) -> int:
    return table.row_count


def _draw(names: list[str], share: float, remote: bool, table: Table) -> list[Table]:
    count = min(table.row_count, int(np.ceil(share * table.row_count)))
    whole = count == table.row_count and not remote  # Shared columns share what is parsed of them, too.
    rows = np.sort(np.random.default_rng(table.first_row).choice(table.row_count, count, replace=False))
    columns = []
    for name in names:
        if (column := table.get(name)) is None:
            columns.append(Column(name, [None] * count))
        else:
            columns.append(column if whole else column.take(rows))
    return [Table(columns, count, table.decimal_hint)]
