"""A stored model, compiled for scoring."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.parts import block_slices
from oddsmith.core.threads import hold_blas_to_one_thread, thread_map
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.encoder import Encoder, SignalBlock, record_review
from oddsmith.features.target import outcome_columns
from oddsmith.features.terms import Terms
from oddsmith.schemas.encodings import columns_of
from oddsmith.schemas.model import FeatureKind
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions, ReadingOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.scoring.intervals import Intervals
from oddsmith.scoring.reasons import Reasons
from oddsmith.scoring.wording import ReasonWording
from oddsmith.tables import RequiredColumns, Table
from oddsmith.tables.formats.typed_json import TypedRows

Result = TypeVar("Result")

ONE_BLOCK = 2048
MAX_FORMS = 16


class Predictor:
    def __init__(self, file: ModelFile) -> None:
        hold_blas_to_one_thread()
        scoring = file.scoring
        self.file = file
        self.id = file.model.id
        self.encoder = Encoder(scoring.encodings)
        self.terms = Terms(self.encoder, scoring.intercept, scoring.slopes, scoring.lookups, scoring.groups)
        self.labels = file.model.negative, file.model.positive
        self._threshold = file.model.threshold
        self._missing = file.model.options.missing
        self._optional = {each.name: each.optional for each in columns_of(scoring.encodings) if each.optional}
        self._forms: dict[tuple[str, ...], TypedRows] = {}

    @cached_property
    def inputs(self) -> dict[str, FeatureKind]:
        return {name: kind for feature in self.file.model.features for name, kind in feature.inputs.items()}

    def typed_rows(self, extras: tuple[str, ...] = ()) -> TypedRows:
        """Reads the inputs, and then these further keys."""
        if extras not in self._forms:
            if len(self._forms) >= MAX_FORMS:
                self._forms.clear()
            others: dict[str, FeatureKind] = {name: "categorical" for name in extras if name not in self.inputs}
            self._forms[extras] = TypedRows(self.inputs | others)
        return self._forms[extras]

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self.terms)

    @cached_property
    def wording(self) -> ReasonWording:
        return ReasonWording(self.file, self.terms)

    @cached_property
    def intervals(self) -> Intervals | None:
        covariance = self.file.scoring.covariance
        return None if covariance is None else Intervals(self.terms, covariance, self.file.model.options.confidence)

    def threshold(self, requested: float | None, of_alias: float | None) -> float:
        return requested if requested is not None else self._threshold if of_alias is None else of_alias

    def required_columns(self, options: PredictOptions | EvaluateOptions | DriftOptions) -> RequiredColumns:
        names = self.encoder.columns
        if isinstance(options, EvaluateOptions):
            names = [*names, *outcome_columns(self.file.model.options, options.target)]
            by = [name for each in options.segment_columns for name in (each, each.rpartition(":")[0])]
            extras = list(filter(None, [options.sample_weight, *by]))
        elif isinstance(options, DriftOptions):
            extras = list(filter(None, [options.sample_weight]))
        else:
            extras = options.keep or []
        return RequiredColumns(tuple(names), only=(*names, *extras))

    def checked_table(self, table: Table, options: ReadingOptions) -> CheckedTable:
        """The texts that meant no value at training still do."""
        if self._missing:
            options = options.model_copy(update={"missing": [*self._missing, *(options.missing or ())]})
        return CheckedTable(table, options, self.encoder.columns, self._optional)

    def run(self, checked: CheckedTable, job: Callable[[SignalBlock], Result]) -> list[Result]:
        """Reads the table and does the job on each block of rows. What is amiss is recorded in `checked`."""
        signals = self.encoder.read(checked)
        if signals.row_count <= ONE_BLOCK:
            block = signals.stack()
            if review := self.terms.review(block):
                record_review(checked, [(0, review)])
            return [job(block)]

        def work(rows: slice) -> tuple[tuple[int, list[tuple[str, str, Ints]]], Result]:
            block = signals.rows(rows).stack()
            return (rows.start, self.terms.review(block)), job(block)

        done = thread_map(work, block_slices(signals.row_count, 3 * self.terms.count))
        record_review(checked, [review for review, _ in done])
        return [result for _, result in done]

    def probabilities(self, checked: CheckedTable) -> Floats:
        pieces = self.run(checked, self.terms.probabilities)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
