"""Training: from a table and its options to a whole model."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import numpy as np

from oddsmith.core.arrays import Floats
from oddsmith.core.figures import as_count
from oddsmith.core.parts import Parts
from oddsmith.core.scores import ScoreCounts
from oddsmith.core.thresholds import thresholds_at
from oddsmith.evaluation.thresholds import few_flagged_notices
from oddsmith.features.checked_table import RowTally
from oddsmith.features.encoder import Encoder
from oddsmith.features.kinds import FeatureProfile, LabelledPart
from oddsmith.features.target import Target, left_out_notices, settle_target, settle_weight, unlabelled_rows
from oddsmith.messages import count_of_rows, excerpt
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.model import Coefficient, Exclusion, Model
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile, Scoring
from oddsmith.tables import RequiredColumns, Table
from oddsmith.training import approximations, leaks
from oddsmith.training.blocks import encode_blocks, score
from oddsmith.training.columns import select_columns
from oddsmith.training.describe import baseline_of, describe_features
from oddsmith.training.fitting import FitInput, FitResult
from oddsmith.training.flexible.fit import learn_flexible
from oddsmith.training.linear.correlations import strongest_correlations
from oddsmith.training.linear.design import LinearDesign, in_fitting_order
from oddsmith.training.linear.fit import learn_linear
from oddsmith.training.roles import assign_roles, helper_columns
from oddsmith.training.splits import plan_validation
from oddsmith.training.validation import assess

Progress = Callable[[float], None]


def required_columns(options: TrainOptions) -> RequiredColumns:
    names = tuple(filter(None, [options.target]))
    if options.features is None or options.days_between:
        return RequiredColumns(names)
    return RequiredColumns(names, only=(*names, *options.features, *helper_columns(options)))


def train(
    tables: Parts[Table], head: Table, options: TrainOptions, model_id: str, limits: Limits, progress: Progress
) -> ModelFile:
    """`options` have passed `check_options`. `head` has the columns of the parts, and needs no rows.

    This uses up the tables: their cells are let go once they are read.
    """
    roles = assign_roles(head, options)
    options = roles.options
    weight = settle_weight(tables, head, options.sample_weight, options)
    target = settle_target(tables, roles.target, options.positive, weight, options)
    parts = tables.map(target.label).keep()
    (stored, classes), dropped = parts.total(_class_sizes)
    positives, negatives = classes.tolist()
    notices = [*head.notices, *left_out_notices(target, dropped), *_light_weight_notices(target, stored, classes)]
    progress(0.1)

    selection = select_columns(parts, head, roles, int(sum(stored)))
    notices += leaks.check_leaks(selection.features, classes, stored, options.allow or ())
    ordered = in_fitting_order(selection.features, limits)
    encoder = Encoder([feature.encoding for feature in ordered])
    plan, plan_notices = plan_validation(options, selection.clock, int(min(stored)))
    plan = plan.across(parts)
    blocks = parts.split(partial(encode_blocks, encoder, plan)).keep()
    del parts
    head.release(*head.names)
    progress(0.25)

    fit_input = FitInput(ordered, encoder, blocks, int(sum(stored)), positives, negatives, roles, limits)
    design = LinearDesign(fit_input)
    result = learn_flexible(fit_input) if options.terms == "flexible" else learn_linear(fit_input, design)
    progress(0.5)
    assessment = assess(fit_input, result, plan, model_id, target.positive, lambda done: progress(0.5 + 0.45 * done))

    kept = [feature for feature in selection.features if feature.name in result.spreads]
    features = describe_features(kept, result, strongest_correlations(design, result.spreads))
    reasons = selection.excluded | {
        each.name: "collinear" for each in selection.features if each.name not in result.spreads
    }
    position = {name: index for index, name in enumerate(head.names)}
    notices += [notice for feature in kept for notice in feature.notices]
    notices += [*selection.notices, *result.notices, *plan_notices, *assessment.notices]
    notices += leaks.too_good_notices(assessment.validation, features)
    notices += few_flagged_notices(assessment.validation or assessment.training)
    notices += approximations.of_training(kept, plan) if tables.distributed else []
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
        coefficients=_in_order_of(kept, result.coefficients),
        interactions=result.interactions,
        fit=result.fit,
        training=assessment.training,
        validation=assessment.validation,
        notices=notices,
    )
    steady = result.terms.without_season()
    scores = assessment.scores if steady is result.terms else score(blocks, [(steady, None)], None)
    return ModelFile(model=model, scoring=_scoring(ordered, result, scores))


def _class_sizes(part: LabelledPart) -> tuple[Floats, RowTally]:
    """(2, 2): the stored rows of each class, and then their weights. And the rows that are in neither."""
    stored = [len(rows) for rows in part.classes]
    weights = stored if part.weights is None else [part.weights[rows].sum() for rows in part.classes]
    return np.array([stored, weights], float), unlabelled_rows(part)


def _in_order_of(features: list[FeatureProfile], coefficients: list[Coefficient]) -> list[Coefficient]:
    position: dict[str | None, int] = {None: -1, **{feature.name: index for index, feature in enumerate(features)}}
    return sorted(coefficients, key=lambda each: position.get(each.feature, len(features)))


def _scoring(features: list[FeatureProfile], result: FitResult, scores: ScoreCounts) -> Scoring:
    kept = [feature for feature in features if feature.name in result.spreads]
    cuts = np.unique(scores.rows_below.searchsorted(scores.total * np.arange(1, 10) / 10))
    cuts = cuts[(cuts > 0) & (cuts < len(scores.scores))]
    return Scoring(
        encodings=[feature.encoding for feature in kept],
        intercept=result.terms.intercept,
        slopes=result.terms.slopes,
        lookups=result.terms.lookups,
        covariance=result.covariance,
        baselines=[baseline for feature in kept for baseline in baseline_of(feature)],
        score_edges=thresholds_at(scores, cuts).tolist(),
        score_counts=np.diff(scores.rows_below[[0, *cuts, -1]]).tolist(),
    )


def _light_weight_notices(target: Target, stored: Floats, weights: Floats) -> list[Notice]:
    """Weights that were scaled to add up to 1 would make a large table count as one row."""
    if target.weight is None or weights.sum() >= stored.sum() / 2:
        return []
    message = (
        f"Weights count as copies, so these {count_of_rows(stored.sum())} count as {weights.sum():.3g}. That widens "
        f"every interval and hides rare levels. Unless it is meant, scale {excerpt(target.weight.name)} to a mean of 1."
    )
    return [Notice(code="light_weights", message=message, column=target.weight.name)]
