"""The ledger as a training table: the cases of its mature days, with the inputs that they were scored on."""

from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from oddsmith.cells import Column, level_key
from oddsmith.deployment.conventions import ALLOWANCES, Conventions, conventions_of, rewritten
from oddsmith.deployment.monitoring.inputs import as_read, read_back
from oddsmith.deployment.monitoring.maturity import first_immature
from oddsmith.deployment.monitoring.moments import moment
from oddsmith.deployment.outcome_checks import SHORT
from oddsmith.errors import InvalidValue
from oddsmith.features.categorical import CategoryReader
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.encodings import CategoryEncoding
from oddsmith.schemas.model import Model
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring.predictor import Predictor
from oddsmith.store.ledger.records import Span
from oddsmith.tables import Table, name_key

if TYPE_CHECKING:
    from oddsmith.store.ledger.queries import Ledger

STAND_INS: dict[str, tuple[str, Callable[[Sequence[Any]], pa.Array]]] = {
    "order_by": ("the time of each prediction", lambda rows: pa.array([row.at for row in rows], pa.timestamp("us"))),
    "group": ("each case's id", lambda rows: pa.array([row.row_id for row in rows])),
    "sample_weight": ("a weight of 1", lambda rows: pa.array(np.ones(len(rows)))),
}
"""The ledger has only the model's inputs. These keep the model's other options in force for its next table."""
LOOK_BACK = timedelta(90)
"""The days before `since` that help to show how many outcomes a day gets in the end."""


def ledger_table(ledger: "Ledger", alias: str, serving: Predictor, options: TrainOptions) -> Table:
    """Every row is read as the serving model reads it, whichever model scored it."""
    model, pieces = serving.file.model, list[dict[str, pa.Array]]()
    taken = set(map(name_key, serving.encoder.columns))
    helpers = {
        name: STAND_INS[role]
        for role in STAND_INS
        if (name := getattr(options, role)) and name == getattr(model.options, role) and name_key(name) not in taken
    }
    labels = pa.array([_text(label) for label in serving.labels])
    span, left_out = _mature_span(ledger, alias, model, options)
    for batch in ledger.labelled(alias, span):
        for places, checked in read_back(serving, batch):
            rows, columns = [batch[place] for place in places], as_read(serving, checked)
            checked.raise_errors("It was recorded for an earlier model: leave such rows out with since.")
            piece = {name: column.cells for name, column in columns.items()}
            for encoding in serving.file.scoring.encodings:
                if isinstance(encoding, CategoryEncoding):
                    codes: list[Any] = []
                    CategoryReader(encoding).read(checked, [], codes)
                    piece[encoding.name] = _levels(encoding, columns[encoding.name], codes[0])
            piece |= {name: make(rows) for name, (_, make) in helpers.items()}
            pieces.append(piece | {model.target: labels.take(np.array([row.positive for row in rows], np.int8))})
    if not pieces:
        since = f" since {options.since}" if options.since else ""
        raise InvalidValue(
            f"The alias {alias!r} has no recorded prediction{since} whose outcome is known. "
            f"Send outcomes to /aliases/{alias}/outcomes first."
        )
    whole = pa.concat_tables(map(pa.table, pieces), promote_options="permissive")
    notices = [
        Notice(code="reading_chosen", message=f"The ledger lacks {excerpt(name)}, so {what} stood for it.", column=name)
        for name, (what, _) in helpers.items()
    ]
    if waiting := ledger.count_unlabelled(alias, span):
        message = (
            f"Left out {count_of_rows(waiting)} whose outcome is not known. If one class is reported less often, "
            "the table has too few of it."
        )
        left_out.append(Notice(code="rows_dropped", message=message, column=model.target, count=waiting))
    notices += left_out
    return Table([Column(name, whole[name]) for name in whole.column_names], len(whole), notices=notices)


def _mature_span(ledger: "Ledger", alias: str, model: Model, options: TrainOptions) -> tuple[Span, list[Notice]]:
    """The days that were asked for, less those whose outcomes are still coming."""
    since = moment(options.since, "since") if options.since else None
    days = ledger.day_counts(alias, Span(since and since - LOOK_BACK))
    if (first := first_immature(days)) is None:
        return Span(since), []
    asked = days if since is None else ledger.day_counts(alias, Span(since))
    kept = sum(each.with_outcome for each in asked if each.day < first)
    young = [each for each in asked if each.day >= first]
    count, known = sum(each.cases for each in young), sum(each.with_outcome for each in young)
    cause = (
        f"Outcomes are still coming for the cases predicted from {first} on: {known:,} of {count:,} have one. "
        "A class that reports late would be too rare among them"
    )
    is_checked = options.alias == alias and options.promote != "always"
    if known and kept < (SHORT * model.row_count if is_checked else 1):
        raise InvalidValue(
            f"{cause}, and the earlier days have {count_of_rows(kept)} to train on, against the serving model's "
            f"{model.row_count:,.0f}. Train again when more outcomes are in."
        )
    notice = Notice(code="rows_dropped", message=f"{cause}, so all were left out.", column=model.target, count=count)
    return Span(since, datetime.combine(first, time())), [notice]


def spelled_like(serving: ModelFile, new: ModelFile) -> ModelFile:
    """The ledger's cells are plain, and in the serving model's units. Callers still write as that model reads."""
    theirs = conventions_of(serving)

    def conventions(key: str, own: Conventions) -> Conventions:
        if key not in theirs or own.keys() != theirs[key].keys():  # The request has given the column another kind.
            return own
        kept = {field: value for field, value in theirs[key].items() if field not in ("first_year", "last_year")}
        return own | kept | {field: own[field] or kept[field] for field in ALLOWANCES if field in own}

    rule = serving.model.target_rule if serving.model.options.target_when == new.model.options.target_when else None
    return rewritten(
        new.model_copy(
            update={
                "model": new.model.model_copy(update={"target_rule": rule, "sampled_rate": serving.model.sampled_rate})
            }
        ),
        conventions,
    )


def _levels(encoding: CategoryEncoding, column: Column, codes: Any) -> pa.Array:
    """In the model's own spelling, so that `true` from an app and `yes` from a file stay one level."""
    count = len(encoding.levels)
    return pa.array(
        [
            encoding.levels[code] if code < count else None if code == count + 1 else _text(cell)
            for code, cell in zip(np.asarray(codes).tolist(), column.values(), strict=True)
        ],
        pa.string(),
    )


def _text(cell: Any) -> str:
    return cell if isinstance(cell, str) else level_key(cell)
