"""Training: from a table and its options to a whole model."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from oddsmith.core.figures import as_count
from oddsmith.core.parts import Parts
from oddsmith.core.scores import ScoreCounts
from oddsmith.core.thresholds import thresholds_at
from oddsmith.errors import NotConverged
from oddsmith.evaluation.thresholds import few_flagged_notices
from oddsmith.features.kinds import FeatureProfile
from oddsmith.features.target import (
    outcome_columns,
)
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.model import Coefficient, Exclusion, Feature, Model
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.scoring import ModelFile, Scoring
from oddsmith.tables import RequiredColumns, Table
from oddsmith.training import approximations
from oddsmith.training.blocks import score
from oddsmith.training.columns import ColumnSelection
from oddsmith.training.describe import baseline_of, describe_features
from oddsmith.training.fitting import FitInput, FitResult
from oddsmith.training.flexible.fit import learn_flexible
from oddsmith.training.flexible.monotone import contrary_notices
from oddsmith.training.imputation import with_imputation
from oddsmith.training.leaks import alone as leaks
from oddsmith.training.leaks.pairs import check_fitted_pairs, check_number_pairs
from oddsmith.training.linear.correlations import strongest_correlations
from oddsmith.training.linear.design import LinearDesign
from oddsmith.training.linear.misfit import misfit_notices
from oddsmith.training.linear.monotone import learn_within_signs
from oddsmith.training.linear.size import abridged
from oddsmith.training.new_levels import new_level_notices
from oddsmith.training.notices import arranged, poor_probability_notices, with_twin_notices
from oddsmith.training.population.fits import learn_from_evidence
from oddsmith.training.population.profiles import weighed_word
from oddsmith.training.preparation import Preparation, Progress, prepare
from oddsmith.training.roles import helper_columns
from oddsmith.training.sampling import draw_rows
from oddsmith.training.validation import assess


def required_columns(options: TrainOptions) -> RequiredColumns:
    names = tuple(outcome_columns(options))
    if options.features is None or options.days_between:
        return RequiredColumns(names)
    return RequiredColumns(names, only=(*names, *options.features, *helper_columns(options)))


def train(
    tables: Parts[Table], head: Table, options: TrainOptions, model_id: str, limits: Limits, progress: Progress
) -> ModelFile:
    """`options` have passed `check_options`. `head` has the columns of the parts, and needs no rows.

    This uses up the tables: their cells are let go once they are read.
    """
    prepared = prepare(tables, head, options, limits, progress)
    fit_input, options, target, plan = prepared.fit_input, prepared.options, prepared.target, prepared.plan
    selection, shrunk, allowed = prepared.selection, prepared.shrunk, options.allow or ()
    ordered, roles = fit_input.features, fit_input.roles
    design = LinearDesign(abridged(fit_input) if shrunk else fit_input)
    sample = draw_rows(fit_input, None, summary=True)
    seen = sample if prepared.evidence is fit_input else draw_rows(prepared.evidence, None, summary=True)
    assert sample is not None
    assert seen is not None
    try:
        result = _learn(prepared, design)
    except NotConverged:
        if prepared.watches_leaks:
            check_number_pairs(fit_input.encoder, seen, allowed)
        raise
    kept = [feature for feature in prepared.profiles if feature.name not in result.dropped]
    if prepared.watches_leaks:
        suspects = [each for each in kept if each.name not in prepared.leaking_alone]  # those are named alone
        check_fitted_pairs(result.terms, suspects, seen, allowed)
    result = replace(result, terms=with_imputation(result.terms, ordered, sample, roles.monotone))
    progress(0.5)
    assessment = assess(fit_input, result, plan, model_id, target.positive, lambda done: progress(0.5 + 0.45 * done))

    correlations = strongest_correlations(design, [feature.name for feature in kept])
    features = describe_features(kept, result, sample, fit_input.weights.inflation, correlations)
    features = [_with_extras(each, selection, fit_input) for each in features]
    reasons = selection.excluded | dict.fromkeys(result.dropped, "collinear")
    position = {name: index for index, name in enumerate(head.names)}
    notices = [*prepared.notices, *(notice for feature in kept for notice in feature.notices)]
    notices += [*selection.notices, *with_twin_notices(result.notices, result.terms.groups)]
    notices += [*prepared.plan_notices, *assessment.notices, *leaks.too_good_notices(assessment.validation, features)]
    notices += poor_probability_notices(assessment.validation)
    notices += few_flagged_notices(assessment.validation or assessment.training)
    if assessment.validation and not options.group:
        notices += new_level_notices(features, assessment.fits, sample)
    if options.terms == "linear" and options.method == "auto":
        notices += misfit_notices(result.terms, kept, [feature.importance for feature in features], sample)
    notices += contrary_notices(features) if options.terms == "flexible" else []
    notices += approximations.of_training(kept, plan) if tables.distributed else []
    model = Model(
        id=model_id,
        created_at=datetime.now(UTC).replace(microsecond=0),
        row_count=as_count(fit_input.positives + fit_input.negatives),
        options=options if target.derivation else options.model_copy(update={"positive": target.positive}),
        target=target.name,
        positive=target.positive,
        negative=target.negative,
        target_rule=prepared.rule,
        sampled_rate=target.rates[0] if target.rates else None,
        threshold=assessment.training.threshold,
        cutoff=assessment.training.cutoff,
        positive_when=assessment.training.positive_when,
        features=features,
        excluded=[
            Exclusion(name=name, reason=reasons[name])
            for name in sorted(reasons, key=lambda name: (position.get(name, len(position)), name))
        ],
        coefficients=_in_order_of(kept, result.coefficients),
        interactions=result.interactions,
        fit=result.fit,
        training=assessment.training,
        validation=assessment.validation,
        notices=arranged(notices),
    )
    steady = result.terms.without_season()
    scores = assessment.scores if steady is result.terms else score(fit_input.blocks, [(steady, None)], None)
    return ModelFile(model=model, scoring=_scoring(ordered, result, scores, fit_input.weights.effective_share))


def _learn(prepared: Preparation, design: LinearDesign) -> FitResult:
    """From the evidence, where a penalty is tuned or one class was thinned.

    A method or a penalty that is named takes `sample_weight` as it is.
    """
    fit_input, evidence, options = prepared.fit_input, prepared.evidence, prepared.options
    if prepared.shrunk:
        return learn_from_evidence(learn_flexible, evidence, fit_input)
    named = options.method in ("mle", "firth") or options.l1 or options.l2
    if not prepared.target.rates and (named or not fit_input.weights.thinned):
        result = learn_within_signs(fit_input, design)
        if named or evidence is fit_input or result.fit.method != "penalized":
            return result
    return learn_from_evidence(lambda rows: learn_within_signs(rows, LinearDesign(rows)), evidence, fit_input)


def _with_extras(feature: Feature, selection: ColumnSelection, fit_input: FitInput) -> Feature:
    text, way = selection.texts.get(feature.name), fit_input.roles.monotone.get(feature.name)
    words = text and [weighed_word(each, fit_input.weights.inflation) for each in text.strongest]
    return feature.model_copy(update={"words": words, "monotone": way and ("up" if way > 0 else "down")})


def _in_order_of(features: list[FeatureProfile], coefficients: list[Coefficient]) -> list[Coefficient]:
    position: dict[str | None, int] = {None: -1, **{feature.name: index for index, feature in enumerate(features)}}
    return sorted(coefficients, key=lambda each: position.get(each.feature, len(features)))


def _scoring(features: list[FeatureProfile], result: FitResult, scores: ScoreCounts, share: float) -> Scoring:
    """Drift takes its baselines' counts for rows, so they are cut to the `share` that is effective."""
    kept = [feature for feature in features if feature.name not in result.dropped]
    cuts = np.unique(scores.rows_below.searchsorted(scores.total * np.arange(1, 10) / 10))
    cuts = cuts[(cuts > 0) & (cuts < len(scores.scores))]
    return Scoring(
        encodings=[feature.encoding for feature in kept],
        intercept=result.terms.intercept,
        slopes=result.terms.slopes,
        lookups=result.terms.lookups,
        groups=result.terms.groups,
        covariance=result.covariance,
        baselines=[
            baseline.model_copy(update={"counts": [share * count for count in baseline.counts]})
            for feature in kept
            for baseline in baseline_of(feature)
        ],
        score_edges=thresholds_at(scores, cuts).tolist(),
        score_counts=(share * np.diff(scores.rows_below[[0, *cuts, -1]])).tolist(),
    )
