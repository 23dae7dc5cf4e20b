"""A table of outcomes, matched to the recorded predictions."""

from typing import TYPE_CHECKING

import numpy as np

from oddsmith.deployment.monitoring.recording import no_row_id, repeated_ids, row_ids
from oddsmith.evaluation.evaluate import _target
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.target import left_out_notices, unlabelled_rows
from oddsmith.messages import quoted
from oddsmith.schemas.ledger import OutcomesOptions, OutcomesReceipt
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.schemas.options import EvaluateOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import RequiredColumns, Table

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Ledger


def required_columns(predictor: Predictor, row_id: str, options: OutcomesOptions) -> RequiredColumns:
    names = (options.row_id or row_id, options.target or predictor.file.model.target)
    return RequiredColumns(names, only=names)


def read_outcomes(predictor: Predictor, table: Table, options: OutcomesOptions) -> tuple[LabelledPart, list[Notice]]:
    """Exactly as evaluate reads them."""
    classes = EvaluateOptions(target=options.target, positive=options.positive, negative=options.negative)
    target = _target(predictor.file.model, classes, None, predictor.checked_table(table, options).options)
    labelled = target.label(table)
    return labelled, left_out_notices(target, unlabelled_rows(labelled))


def take_outcomes(
    ledger: "Ledger", alias: str, row_id: str, predictor: Predictor, table: Table, options: OutcomesOptions
) -> OutcomesReceipt:
    """The whole table is read before anything is written. A blank outcome changes nothing."""
    name = table.column(options.row_id or row_id).name
    labelled, notices = read_outcomes(predictor, table, options)
    ids, positive = row_ids(table, name), labelled.outcome.tolist()
    rows = np.sort(np.concatenate(labelled.classes)).tolist()
    if lacking := [row for row in rows if ids[row] is None]:
        notices.append(no_row_id(table, name, lacking, "whose outcomes were left out"))
        rows = [row for row in rows if ids[row] is not None]
    notices += repeated_ids(name, ids, rows, "The last of them counts.")
    known = {ids[row] or "": positive[row] for row in rows}

    added, changed, unmatched = ledger.set_outcomes(alias, known)
    if strays := set(unmatched):
        stray_rows = [row for row in rows if ids[row] in strays]
        message = (
            f"No prediction is recorded for {len(strays):,} of the ids, such as "
            f"{quoted(dict.fromkeys(ids[row] for row in stray_rows[:5]))}, so their outcomes were not kept. "
            'Ids match as exact text: "007" is not "7".'
        )
        notices.append(Notice.about_rows("unmatched_ids", message, name, len(strays), stray_rows))
    return OutcomesReceipt(
        matched=len(known) - len(strays),
        unmatched=len(strays),
        added=added,
        changed=changed,
        notices=in_order([*table.notices, *notices]),
    )
