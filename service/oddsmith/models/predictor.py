"""A stored model, compiled for scoring."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.parts import block_slices
from oddsmith.core.threads import hold_blas_to_one_thread, thread_map
from oddsmith.features.encoder import Encoder, Stacked, record_review
from oddsmith.features.intake import Intake
from oddsmith.features.terms import Terms
from oddsmith.models.intervals import Intervals
from oddsmith.models.reasons import Reasons
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions, ReadingOptions
from oddsmith.schemas.scoring import ModelFile
from oddsmith.tables import Table, Wanted
from oddsmith.tables.typed_rows import TypedRows

Result = TypeVar("Result")

ONE_BLOCK = 2048


class Predictor:
    def __init__(self, file: ModelFile) -> None:
        hold_blas_to_one_thread()
        scoring = file.scoring
        self.file = file
        self.id = file.model.id
        self.encoder = Encoder(scoring.encodings)
        self.terms = Terms(self.encoder, scoring.intercept, scoring.slopes, scoring.lookups)
        self.labels = file.model.negative, file.model.positive
        self._threshold = file.model.threshold
        self._missing = file.model.options.missing

    @cached_property
    def typed_rows(self) -> TypedRows:
        return TypedRows({name: kind for feature in self.file.model.features for name, kind in feature.inputs.items()})

    @cached_property
    def reasons(self) -> Reasons:
        return Reasons(self.terms)

    @cached_property
    def intervals(self) -> Intervals | None:
        covariance = self.file.scoring.covariance
        return None if covariance is None else Intervals(self.terms, covariance, self.file.model.options.confidence)

    def threshold(self, requested: float | None, of_alias: float | None) -> float:
        return requested if requested is not None else self._threshold if of_alias is None else of_alias

    def wanted(self, options: PredictOptions | EvaluateOptions | DriftOptions) -> Wanted:
        names = self.encoder.columns
        if isinstance(options, EvaluateOptions):
            names = [*names, options.target or self.file.model.target]
            extras = list(filter(None, [options.sample_weight, options.by]))
        elif isinstance(options, DriftOptions):
            extras = list(filter(None, [options.sample_weight]))
        else:
            extras = options.keep or []
        return Wanted(tuple(names), only=(*names, *extras))

    def intake(self, table: Table, options: ReadingOptions) -> Intake:
        """The texts that meant no value at training still do."""
        if self._missing:
            options = options.model_copy(update={"missing": [*self._missing, *(options.missing or ())]})
        return Intake(table, options, self.encoder.columns)

    def run(self, intake: Intake, job: Callable[[Stacked], Result]) -> list[Result]:
        """Reads the table and does the job on each block of rows. What is amiss goes into the intake."""
        encoder = self.encoder
        signals = encoder.read(intake)
        if signals.row_count <= ONE_BLOCK:
            block = signals.stack()
            if review := encoder.review(block):
                record_review(intake, [(0, review)])
            return [job(block)]

        def work(rows: slice) -> tuple[tuple[int, list[tuple[str, str, Ints]]], Result]:
            block = signals.rows(rows).stack()
            return (rows.start, encoder.review(block)), job(block)

        done = thread_map(work, block_slices(signals.row_count, 3 * self.terms.count))
        record_review(intake, [review for review, _ in done])
        return [result for _, result in done]

    def probabilities(self, intake: Intake) -> Floats:
        pieces = self.run(intake, self.terms.probabilities)
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
