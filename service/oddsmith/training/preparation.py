"""The first half of training: from a table and its options to rows that are ready to be fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from oddsmith.core.parts import Parts
from oddsmith.core.weights import WeightSums
from oddsmith.errors import TargetNotBinary
from oddsmith.features.encoder import Encoder
from oddsmith.features.kinds import FeatureProfile, LabelledPart
from oddsmith.features.target import (
    Target,
    left_out_notices,
    settle_target,
    settle_weight,
    unlabelled_rows,
)
from oddsmith.features.target.comparison import Comparison
from oddsmith.features.target.labelling import LeftOut
from oddsmith.messages import excerpt
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.targets import TargetRule
from oddsmith.tables import Table
from oddsmith.training.blocks import WordScores, encode_blocks
from oddsmith.training.columns import ColumnSelection, select_columns
from oddsmith.training.fitting import FitInput
from oddsmith.training.leaks import alone as leaks
from oddsmith.training.leaks.derived import around_the_rule
from oddsmith.training.leaks.later import later_date_notices
from oddsmith.training.leaks.pairs import check_date_pairs
from oddsmith.training.linear.design import in_fitting_order
from oddsmith.training.linear.outliers import with_outliers_held
from oddsmith.training.linear.size import shrinks_levels
from oddsmith.training.population.fits import weighed_block
from oddsmith.training.population.profiles import weighed_profile
from oddsmith.training.roles import assign_roles, check_monotone
from oddsmith.training.splits import ValidationPlan, plan_validation
from oddsmith.training.timeline import sample_dates

Progress = Callable[[float], None]


@dataclass(frozen=True)
class Preparation:
    fit_input: FitInput
    evidence: FitInput
    """The same, with each class weighed to its effective rows. It is `fit_input` itself where weights are counts."""
    options: TrainOptions
    """As the model will give them."""
    target: Target
    rule: TargetRule | None
    selection: ColumnSelection
    profiles: list[FeatureProfile]
    """In the table's order."""
    shrunk: bool
    """Whether the levels are shrunk column by column, as flexible terms have them."""
    watches_leaks: bool
    leaking_alone: set[str]
    plan: ValidationPlan
    notices: list[Notice]
    plan_notices: list[Notice]


def prepare(
    tables: Parts[Table], head: Table, options: TrainOptions, limits: Limits, progress: Progress
) -> Preparation:
    """This uses up the tables: their cells are let go once they are read."""
    roles = assign_roles(head, options)
    options = roles.options
    target, parts, weights, notices = _labelled(tables, head, options)
    stored_rows = int(weights.rows.sum())
    progress(0.1)

    selection = select_columns(parts, head, roles, stored_rows)
    rule = target.derivation.rule if isinstance(target.derivation, Comparison) else None
    if rule:
        selection, options = around_the_rule(selection, rule, parts, options, weights)
    check_monotone(roles, selection.features)
    studied = selection.features
    profiles = studied if weights.are_counts else [weighed_profile(each, weights.inflation) for each in studied]
    profiles = [with_outliers_held(feature, options) for feature in profiles]
    dates, allowed = sample_dates(parts, selection.dates or selection.months, weights.rows), options.allow or ()
    if not rule:  # Its dates have been looked at, without the deadline.
        notices += later_date_notices(dates, allowed)
    if watch_leaks := leaks.can_tell(studied, weights):
        notices += leaks.check_leaks(studied, allowed)
        check_date_pairs(dates, studied, allowed)
    ordered, shrunk = in_fitting_order(profiles), shrinks_levels(profiles, options, limits)
    encoder = Encoder([feature.encoding for feature in ordered])
    plan, plan_notices = plan_validation(options, parts, selection.clock, dates, int(weights.rows.min()))
    plan = replace(plan, case=cases.column if (cases := selection.cases) else None)
    blocks = parts.split(partial(encode_blocks, encoder, plan, WordScores.of(selection.texts, parts, plan))).keep()
    del parts
    head.release(*head.names)
    progress(0.25)

    positives, negatives = weights.effective_rows.tolist()
    rows_per_case = cases.rows_per_case if cases else 1
    fit_input = evidence = FitInput(
        ordered, encoder, blocks, stored_rows, positives, negatives, weights, roles, limits, rows_per_case
    )
    if not weights.are_counts:
        positives, negatives = (weights.scale * weights.sums).tolist()
        blocks = blocks.map(partial(weighed_block, weights.inflation))
        fit_input = replace(evidence, blocks=blocks, positives=positives, negatives=negatives)
    alone = {each.name for each in studied if watch_leaks and leaks.share_avoided(each) >= leaks.NEARLY}
    return Preparation(
        fit_input,
        evidence,
        options,
        target,
        rule,
        selection,
        profiles,
        shrunk,
        watch_leaks,
        alone,
        plan,
        notices,
        plan_notices,
    )


def _labelled(
    tables: Parts[Table], head: Table, options: TrainOptions
) -> tuple[Target, Parts[LabelledPart], WeightSums, list[Notice]]:
    """The sums are the population's, and in the parts each class weighs its effective rows."""
    target = settle_target(tables, head, options, settle_weight(tables, head, options.sample_weight, options))
    parts = tables.map(target.label).keep()
    weights, dropped = parts.total(_class_sizes)
    if not weights.sums.all():
        how = excerpt(options.target_when) if options.target_when else "positive and negative"
        positives, negatives = weights.sums
        raise TargetNotBinary(
            f"By {how}, {positives:,.0f} rows are positive and {negatives:,.0f} are negative. Send rows of both."
        )
    given = weights
    if options.base_rate and not options.ledger:  # It has every case, and the option is kept for the next file.
        target = target.weighed_to(options.base_rate, weights.sums)
        weights = weights.weighed(target.factors)
    notices = [*head.notices, *left_out_notices(target, dropped)]
    if target.weight and not weights.are_counts:
        parts = parts.map(partial(LabelledPart.weighed, factors=weights.effective_rows / given.sums)).keep()
        notices += [] if target.rates else [_sampling_weights_notice(target, weights)]
    return target, parts, weights, notices


def _class_sizes(part: LabelledPart) -> tuple[WeightSums, LeftOut]:
    """Of the rows in each class, and of those in neither."""
    weights = None if part.weights is None else part.weights[part.used]
    return WeightSums.of(part.outcome[part.used], weights), unlabelled_rows(part)


def _sampling_weights_notice(target: Target, weights: WeightSums) -> Notice:
    assert target.weight
    positives, negatives = weights.effective_rows
    cause = "has fractions" if weights.fractions else "has one value for each class"
    message = (
        f"{excerpt(target.weight.name)} {cause}, so it weighs rows and does not count them. Its scale does not "
        f"matter, and intervals allow for it: the rows tell as much as {positives:,.0f} positives and "
        f"{negatives:,.0f} negatives of equal weight."
    )
    return Notice(code="sampling_weights", message=message, column=target.weight.name)
