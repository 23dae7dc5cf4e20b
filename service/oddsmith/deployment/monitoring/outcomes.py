"""A table of outcomes, matched to the recorded predictions."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from oddsmith.core.parts import LocalParts
from oddsmith.deployment.monitoring.recording import no_row_id, repeated_ids, row_ids
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.target import left_out_notices, outcome_columns, target_of, unlabelled_rows
from oddsmith.features.target.comparison import Comparison
from oddsmith.messages import in_words
from oddsmith.schemas.ledger import OutcomesOptions, OutcomesReceipt
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import RequiredColumns, Table

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Ledger


def required_columns(predictor: Predictor, row_id: str, options: OutcomesOptions) -> RequiredColumns:
    names = (options.row_id or row_id, *outcome_columns(predictor.file.model.options, options.target))
    return RequiredColumns(names, only=names)


def read_outcomes(predictor: Predictor, table: Table, options: OutcomesOptions) -> tuple[LabelledPart, list[Notice]]:
    """As evaluate reads them, but with results that are in before they are due: they may never be sent again."""
    reading, sides = predictor.checked_table(table, options).options, (options.positive, options.negative)
    target = target_of(predictor.file.model, LocalParts([table]), table, reading, None, options.target, sides)
    if isinstance(target.derivation, Comparison):
        target = replace(target, derivation=Comparison(target.derivation.rule))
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
        examples = dict.fromkeys(f'"{(ids[row] or "")[:60]}"' for row in stray_rows[:5])  # with any outer spaces
        message = (
            f"No prediction is recorded for {len(strays):,} of the ids, such as "
            f"{in_words(list(examples))}, so their outcomes were not kept. "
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
