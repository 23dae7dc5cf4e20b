"""All the checks on a retrain, made on a sample of its table."""

from collections.abc import Iterable, Iterator

import numpy as np

from oddsmith.cells import Column
from oddsmith.core.arrays import Floats
from oddsmith.core.parts import LocalParts
from oddsmith.core.scores import ScoredRows
from oddsmith.deployment.column_checks import asked_for, column_faults
from oddsmith.deployment.conventions import conventions_of, rewritten
from oddsmith.deployment.evidence import Cells, counterpart, values_of
from oddsmith.deployment.label_checks import blank_faults, label_faults
from oddsmith.deployment.orders import orders_of
from oddsmith.deployment.outcome_checks import outcome_fault, row_faults, swap_fault
from oddsmith.deployment.stretch_checks import stretch_fault
from oddsmith.deployment.tie_checks import tie_faults
from oddsmith.errors import Fault, InvalidInput
from oddsmith.evaluation.evaluate import weighed
from oddsmith.features.target import settle_weight, target_of
from oddsmith.schemas.model import Model
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring.predictor import Predictor
from oddsmith.store.aliases import Deployment
from oddsmith.tables import Table, name_key


def check(old: Deployment, new: ModelFile, sample: list[Table]) -> list[Fault]:
    """Why the new model should not replace the serving one. The sample is of the new model's table."""
    serving, model, options = old.serving, new.model, new.model.options
    drawn = LocalParts(sample)
    weight = settle_weight(drawn, sample[0], options.sample_weight, options)
    target = weighed(target_of(model, drawn, sample[0], options, weight), model, drawn, options.base_rate)
    parts = [target.label(each) for each in sample]
    used = np.concatenate([np.isin(np.arange(len(each.outcome)), np.concatenate(each.classes)) for each in parts])
    outcome = np.concatenate([each.outcome for each in parts])[used]
    weights = np.concatenate([np.ones(len(each.outcome)) if each.weights is None else each.weights for each in parts])
    blank, weights = ~used & (weights > 0), weights[used]

    def scores(predictor: Predictor, tables: list[Table]) -> Floats:
        return np.concatenate([predictor.probabilities(predictor.checked_table(each, options)) for each in tables])

    faults = list(row_faults(serving.model, model))
    if not len(outcome):
        return faults

    def columns(predictor: Predictor, names: Iterable[str], tables: list[Table]) -> dict[str, Cells]:
        checked = [predictor.checked_table(each, options) for each in tables]
        values = {name: np.concatenate([values_of(predictor, name, each) for each in checked]) for name in names}
        return {name: Cells(each[used], weights, outcome) for name, each in values.items()}

    reader, candidate = Predictor(_reading_like(serving, new)), Predictor(new)
    legible = [_legible(each, reader, model) for each in sample]
    cells, served = columns(reader, reader.encoder.readers, legible), scores(reader, legible)
    by_serving = ScoredRows(served[used], outcome, weights)
    by_column = list(column_faults(reader, candidate, cells))
    for earlier, names in _returning(old, model):
        last = Predictor(_reading_like(earlier, new))
        by_column += column_faults(last, candidate, columns(last, names, sample), returning=True)
    orders, blamed = orders_of(serving.model, model, cells, parts, used), {each.get("column") for each in by_column}
    by_label = list(label_faults(serving.model, model, cells, by_serving, orders, blamed))
    by_label += blank_faults(serving.model, model, by_serving, served[blank])
    faults = [*faults, *by_label, *by_column] or list(tie_faults(serving.model, model))
    # A damaged column sinks the serving model too, and the labels are not to blame for that.
    whole = not faults and all(asked_for(feature, model) for feature in serving.model.features)
    by_new = ScoredRows(scores(candidate, sample)[used], outcome, weights)
    fault = (
        swap_fault(serving.model, model, by_serving)
        or stretch_fault(serving.model, model, by_serving, by_new, orders, whole)
        or outcome_fault(serving.model, model, by_serving, by_new, whole)
    )
    return faults if fault is None else [fault, *faults] if fault.get("column") else [*faults, fault]


def _returning(old: Deployment, new: Model) -> Iterator[tuple[ModelFile, list[str]]]:
    """The features that the serving model does without and the new one has, by the last model that had them."""
    for file in {each.model.id: each for each in old.lapsed.values()}.values():
        keys = {key for key, each in old.lapsed.items() if each.model.id == file.model.id}
        back = [each for each in file.model.features if counterpart(each, new)]
        if names := [each.name for each in back if keys & set(map(name_key, each.columns))]:
            yield file, names


def _reading_like(serving: ModelFile, new: ModelFile) -> ModelFile:
    """The serving model, able to read the new table however that is written."""
    theirs = conventions_of(new)
    return rewritten(serving, lambda key, own: own | theirs.get(key, {}))


def _legible(table: Table, serving: Predictor, new: Model) -> Table:
    """A column that the new model does not read may hold anything. If the serving model refuses it, it is blank."""
    read, refused = {name_key(each.name) for each in new.features}, set()
    for name, reader in serving.encoder.readers.items():
        try:
            if name_key(name) not in read:
                reader.read(checked := serving.checked_table(table, new.options), [], [])
                checked.raise_errors("")
        except InvalidInput:
            refused |= {name_key(each) for each in reader.columns} - read
    blank = [None] * table.row_count
    columns = [Column(name, blank) if name_key(name) in refused else table.column(name) for name in table.names]
    return Table(columns, table.row_count, table.decimal_hint)
