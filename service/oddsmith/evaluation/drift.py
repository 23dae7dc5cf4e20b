"""Drift: how far a table's features and scores have moved from the training rows."""

import numpy as np

from oddsmith.core.arrays import Ints
from oddsmith.core.parts import LocalParts
from oddsmith.core.products import sum_by
from oddsmith.core.statistics import Stability, stability
from oddsmith.errors import InvalidValue
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.slots import Slots
from oddsmith.features.target import read_weights, settle_weight
from oddsmith.messages import count_of_rows
from oddsmith.schemas.evaluation import Drift, FeatureDrift, ScoreDrift
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.schemas.options import DriftOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table

FALSE_ALARM_RATE = 0.01
"""The chance, at most, that unchanged data has anything marked as drifted."""
SMALL_SAMPLE = 200


def drift(predictor: Predictor, table: Table, options: DriftOptions) -> Drift:
    if not table.row_count:
        raise InvalidValue("The table has no rows to compare with the training rows.")
    scoring, checked = predictor.file.scoring, predictor.checked_table(table, options)
    slots = Slots(predictor.encoder, [[baseline.axis] for baseline in scoring.baselines])
    edges, steady = np.array(scoring.score_edges), predictor.terms.without_season()
    size = int(slots.starts[-1]) + len(edges) + 1

    def bins(block: SignalBlock) -> Ints:
        """Each row's bin for each baseline and then for its score, numbered on from one to the next."""
        by_score = slots.starts[-1] + edges.searchsorted(steady.probabilities(block), "right")
        return np.vstack([slots(block), by_score]).astype(np.min_scalar_type(size))

    weights = read_weights(checked, settle_weight(LocalParts([table]), table, options.sample_weight, checked.options))
    if weights is not None and not weights.any():
        raise InvalidValue("Every row has a weight of 0, so there is nothing to compare with the training rows.")
    if weights is not None and (weights % 1).any():  # not counts, so they stand for their effective number of rows
        weights = weights * (weights.sum() / (weights @ weights))
    totals = sum(sum_by(each, weights, size) for each in np.hstack(predictor.run(checked, bins)))
    *by_baseline, by_score = np.split(totals, slots.starts[1:])
    checked.raise_errors("Correct or remove such rows.")

    rate = FALSE_ALARM_RATE / (len(scoring.baselines) + 1)
    found: dict[str, list[Stability]] = {feature.name: [] for feature in predictor.file.model.features}
    for baseline, counts in zip(scoring.baselines, by_baseline, strict=True):
        found[baseline.axis.feature].append(stability(np.array(baseline.counts), counts, rate))
    notices = [*table.notices, *checked.notices()]
    if weights is None and predictor.file.model.options.sample_weight:
        message = "The training rows were weighted, and these are not. To compare like with like, give sample_weight."
        notices.append(Notice(code="unweighted", message=message))
    if table.row_count < SMALL_SAMPLE:
        message = f"With {count_of_rows(table.row_count)}, chance alone raises the index. drifted allows for that."
        notices.append(Notice(code="small_sample", message=message, count=table.row_count))
    return Drift(
        model=predictor.id,
        row_count=table.row_count,
        score=ScoreDrift(**stability(np.array(scoring.score_counts), by_score, rate)._asdict()),
        features=[
            FeatureDrift(name=name, psi=max(each.psi for each in parts), drifted=any(each.drifted for each in parts))
            for name, parts in found.items()
        ],
        notices=in_order(notices),
    )
