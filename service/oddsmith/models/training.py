"""Training: from a table and its options to a whole model."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.parts import LocalParts, Parts
from oddsmith.core.scores import ScoreCounts
from oddsmith.core.thresholds import thresholds_at
from oddsmith.features.distribution import as_count
from oddsmith.features.encoder import Encoder
from oddsmith.features.intake import Sighting
from oddsmith.features.kinds import Learned, Sample
from oddsmith.models import approximations, leaks
from oddsmith.models.correlations import strongest_correlations
from oddsmith.models.decisions import few_flagged_notices
from oddsmith.models.flexible import learn_flexible
from oddsmith.models.linear import learn_linear
from oddsmith.models.linear_design import LinearDesign, in_fitting_order
from oddsmith.models.observed import observe, score
from oddsmith.models.outcomes import (
    dropped_rows_notices,
    light_weight_notices,
    settle_target,
    settle_weight,
    unlabelled_rows,
)
from oddsmith.models.profiles import baseline_of, describe_features
from oddsmith.models.roles import assign_roles, check_options, helper_columns
from oddsmith.models.schemes import choose_scheme
from oddsmith.models.study import study_columns
from oddsmith.models.trained import Prepared, Trained
from oddsmith.models.validation import assess
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.model import Coefficient, Exclusion, Model
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile, Scoring
from oddsmith.tables import Table, Wanted

Progress = Callable[[float], None]


def wanted_for_training(options: TrainOptions) -> Wanted:
    check_options(options)
    names = tuple(filter(None, [options.target]))
    if options.features is None or options.days_between:
        return Wanted(names)
    return Wanted(names, only=(*names, *options.features, *helper_columns(options)))


def train(table: Table, options: TrainOptions, model_id: str, limits: Limits, progress: Progress) -> ModelFile:
    """Uses up the table: its cells are let go once they are read."""
    return train_in_parts(LocalParts([table]), table, options, model_id, limits, progress)


def train_in_parts(
    tables: Parts[Table], head: Table, options: TrainOptions, model_id: str, limits: Limits, progress: Progress
) -> ModelFile:
    """`head` has the columns of the parts, and needs no rows."""
    check_options(options)
    roles = assign_roles(head, options)
    options = roles.options
    weight = settle_weight(tables, head, options.sample_weight, options)
    target = settle_target(tables, roles.target, options.positive, weight, options)
    samples = tables.map(partial(target.sample, tables.distributed)).keep()
    (stored, classes), dropped = samples.total(_class_sizes)
    positives, negatives = classes.tolist()
    notices = [*head.notices, *dropped_rows_notices(target, dropped), *light_weight_notices(target, stored, classes)]
    progress(0.1)

    study = study_columns(samples, head, roles, int(sum(stored)))
    notices += leaks.check_leaks(study.features, classes, stored, options.allow or ())
    ordered = in_fitting_order(study.features, limits)
    encoder = Encoder([feature.encoding for feature in ordered])
    scheme, scheme_notices = choose_scheme(options, study.clock, int(min(stored)))
    scheme = scheme.across(samples)
    blocks = samples.split(partial(observe, encoder, scheme)).keep()
    del samples
    head.release(*head.names)
    progress(0.25)

    prepared = Prepared(ordered, encoder, blocks, int(sum(stored)), positives, negatives, roles, limits)
    design = LinearDesign(prepared)
    trained = learn_flexible(prepared) if options.terms == "flexible" else learn_linear(prepared, design)
    progress(0.5)
    assessment = assess(prepared, trained, scheme, model_id, target.positive, lambda done: progress(0.5 + 0.45 * done))

    kept = [feature for feature in study.features if feature.name in trained.spreads]
    features = describe_features(kept, trained, strongest_correlations(design, trained.spreads))
    reasons = study.excluded | {each.name: "collinear" for each in study.features if each.name not in trained.spreads}
    position = {name: index for index, name in enumerate(head.names)}
    notices += [notice for feature in kept for notice in feature.notices]
    notices += [*study.notices, *trained.notices, *scheme_notices, *assessment.notices]
    notices += leaks.too_good_notices(assessment.validation, features)
    notices += few_flagged_notices(assessment.validation or assessment.training)
    notices += approximations.of_training(kept, scheme) if tables.distributed else []
    model = Model(
        id=model_id,
        created_at=datetime.now(UTC).replace(microsecond=0),
        row_count=as_count(positives + negatives),
        options=options.model_copy(update={"positive": target.positive}),
        target=target.name,
        positive=target.positive,
        negative=target.negative,
        threshold=assessment.training.threshold,
        cutoff=assessment.training.cutoff,
        positive_when=assessment.training.positive_when,
        features=features,
        excluded=[
            Exclusion(name=name, reason=reasons[name])
            for name in sorted(reasons, key=lambda name: position.get(name, len(position)))
        ],
        coefficients=_in_order_of(kept, trained.coefficients),
        interactions=trained.interactions,
        fit=trained.fit,
        training=assessment.training,
        validation=assessment.validation,
        notices=notices,
    )
    steady = trained.terms.without_season()
    scores = assessment.scores if steady is trained.terms else score(blocks, [(steady, None)], None)
    return ModelFile(model=model, scoring=_scoring(ordered, trained, scores))


def _class_sizes(sample: Sample) -> tuple[Floats, Sighting]:
    """(2, 2): the stored rows of each class, and then their weights. And the rows that are in neither."""
    stored = [len(rows) for rows in sample.classes]
    weights = stored if sample.weights is None else [sample.weights[rows].sum() for rows in sample.classes]
    return np.array([stored, weights], float), unlabelled_rows(sample)


def _in_order_of(features: list[Learned], coefficients: list[Coefficient]) -> list[Coefficient]:
    position: dict[str | None, int] = {None: -1, **{feature.name: index for index, feature in enumerate(features)}}
    return sorted(coefficients, key=lambda each: position.get(each.feature, len(features)))


def _scoring(features: list[Learned], trained: Trained, scores: ScoreCounts) -> Scoring:
    kept = [feature for feature in features if feature.name in trained.spreads]
    cuts = np.unique(scores.rows_below.searchsorted(scores.total * np.arange(1, 10) / 10))
    cuts = cuts[(cuts > 0) & (cuts < len(scores.scores))]
    return Scoring(
        encodings=[feature.encoding for feature in kept],
        intercept=trained.terms.intercept,
        slopes=trained.terms.slopes,
        lookups=trained.terms.lookups,
        covariance=trained.covariance,
        baselines=[baseline for feature in kept for baseline in baseline_of(feature)],
        score_edges=thresholds_at(scores, cuts).tolist(),
        score_counts=np.diff(scores.rows_below[[0, *cuts, -1]]).tolist(),
    )
