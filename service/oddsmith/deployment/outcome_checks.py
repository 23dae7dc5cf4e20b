"""Whether a table has lost rows, whether its outcomes still make sense, and whether the new model is worse."""

from collections.abc import Iterator
from math import hypot, inf, sqrt

import numpy as np
from scipy.special import ndtr, ndtri

from oddsmith.core.arrays import Floats
from oddsmith.core.metrics import normal_quantile
from oddsmith.core.scores import ScoredRows
from oddsmith.deployment import paired
from oddsmith.deployment.evidence import classes_of, rose, scarcity
from oddsmith.errors import Fault
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Model

SHORT = 2 / 3
"""A table with less than this share of the rows is cut short."""
CLASS_FALL, GREAT_CLASS_FALL = 2.2, 4.5
"""Falls in a class's odds: the least where its rows are simply gone, and the least where the other took their place."""
INVERTED = 0.35
"""How far below chance an inverted model's AUC is, as a share of how far above it the model was validated."""
POOR_SPELL = 0.05
"""How far below chance a sound model can fall in one unusual period."""
COLLAPSED, COLLAPSED_AUC = 0.6, 0.15
"""A collapse loses this share of the AUC above chance, or this much AUC."""
STRONG_AUC = 0.85
"""Weather can take a weaker model down to chance for a while."""
WORSE_AUC, WORSE_LOG_LOSS = 0.03, 0.08
"""Clearly worse: by this much AUC, or this share of the log loss."""
CLEAR = 2.5
"""Standard errors, for the tests that are made once a table."""


def row_faults(serving: Model, new: Model) -> Iterator[Fault]:
    """Rows that were weighted otherwise cannot be counted against each other."""
    if serving.options.sample_weight != new.options.sample_weight:
        return
    before, after = serving.row_count, new.row_count
    for label, old, now in zip((new.positive, new.negative), classes_of(serving), classes_of(new), strict=True):
        fall = old / (before - old) / (now / (after - now))
        lost = old - now
        replaced = abs(after - before) < lost / 2  # as in a calm week, when fewer flights are late and as many fly
        if fall >= (GREAT_CLASS_FALL if replaced or lost <= 0 else CLASS_FALL) and rose(
            now / after, after, old / before, before, CLEAR
        ):
            detail = (
                f"{excerpt(new.target)} has lost most of its {excerpt(label)} rows: it has {now:,.0f} "
                f"({now / after:.1%} of the table), against {old:,.0f} ({old / before:.1%}) before."
            )
            yield Fault(detail=detail, column=new.target)
    if after < SHORT * before and before - after > CLEAR * sqrt(before + after):
        yield Fault(detail=f"The table seems cut short: it has {after:,.0f} rows, against {before:,.0f} before.")


def swap_fault(serving: Model, new: Model, by_serving: ScoredRows) -> Fault | None:
    found, promised = paired.auc(by_serving), validated_auc(serving)[0]
    if 0.5 - found.value > max(INVERTED * (promised - 0.5), POOR_SPELL, CLEAR * found.std_error):
        detail = f"The labels of {excerpt(new.target)} seem to be swapped: {auc_in_words(found, promised)}."
        return Fault(detail=detail, column=new.target)
    return None


def outcome_fault(serving: Model, new: Model, by_serving: ScoredRows, by_new: ScoredRows, whole: bool) -> Fault | None:
    """The rows are the same for both models. `whole` is whether the table is known to suit the serving model."""
    placed = paired.placements(by_serving)
    found = paired.auc_of(placed, by_serving)
    promised, promised_error = validated_auc(serving)
    skill = max(promised - 0.5, 0)

    # One poor period sinks the serving model alone. Outcomes that are out of step with their rows sink both.
    floor = promised - min(COLLAPSED * skill, COLLAPSED_AUC)
    sunk = whole and found.value < floor and promised - found.value > 2 * hypot(found.std_error, promised_error)
    at_chance = promised >= STRONG_AUC and found.value - 0.5 < skill / 4
    if sunk and (_fair_figures(new)[0] < floor or at_chance):
        detail = f"{excerpt(new.target)} no longer follows from the other columns: {auc_in_words(found, promised)}."
        return Fault(detail=detail, column=new.target)

    gain = paired.auc_of(paired.placements(by_new) - placed, by_new)
    worse = _worse(serving, new, gain, by_serving, by_new)
    if worse is None and not whole:  # The table may lack a column, which callers still give the serving model.
        auc, error = _fair_figures(new)[0], hypot(validated_auc(new)[1], promised_error)
        if found.value < floor and auc < floor and promised - auc > CLEAR * error:
            return Fault(detail=f"The new model is clearly worse: its AUC is {auc:.2f}, against {promised:.2f} before.")
    return worse


def auc_in_words(found: paired.Estimate, promised: float, where: str = "on this table") -> str:
    return f"the serving model's AUC is {found.value:.2f} {where}, and was validated at {promised:.2f}"


def validated_auc(model: Model) -> tuple[float, float]:
    """With its standard error."""
    validation, rough_error = model.validation, sqrt(scarcity(model) / 12)
    if validation is None or validation.metrics.roc_auc is None:
        return _fair_figures(model)[0], rough_error
    low, high = (validation.metric_intervals and validation.metric_intervals.roc_auc) or (None, None)
    if low is None or high is None:
        return validation.metrics.roc_auc, rough_error
    return validation.metrics.roc_auc, (high - low) / (2 * normal_quantile(model.options.confidence))


def _fair_figures(model: Model) -> tuple[float, float]:
    """The AUC and the log loss to expect of the model on new rows like its own.

    Only shuffled folds measure that: any other split also measures how its rows differ from the rest. Failing those,
    it is the training figure less what the coefficients gain by chance, unless the validation did better still.
    """
    fitted, held_out = model.training.metrics, model.validation and model.validation.metrics
    auc, loss = (held_out.roc_auc or 0, held_out.log_loss or inf) if held_out else (0, inf)
    if auc and model.validation and model.validation.basis == "cross_validation" and not model.options.group:
        return auc, loss
    # Between two normal classes AUC = Φ(d/√2), and each coefficient inflates d². The log loss is Akaike's.
    size = len(model.coefficients)
    squared = 2 * float(ndtri(min(fitted.roc_auc or 0.5, 0.9999))) ** 2 - 2 * size * scarcity(model)
    return max(auc, float(ndtr(sqrt(max(squared, 0) / 2)))), min(loss, (fitted.log_loss or 0) + size / model.row_count)


def _worse(
    serving: Model, new: Model, gain: paired.Estimate, by_serving: ScoredRows, by_new: ScoredRows
) -> Fault | None:
    """Both are scored on rows that they may have been fitted on, so each gives up what its fit flatters it by."""
    weights = paired.weights_of(by_new)
    old_losses, new_losses = paired.log_losses(by_serving), paired.log_losses(by_new)
    loss = paired.mean_of(new_losses - old_losses, weights)
    old_loss = paired.mean_of(old_losses, weights).value
    old_flattery, new_flattery = _flattery(serving), _flattery(new)
    auc_lost, loss_added = np.array([-gain.value, loss.value]) + new_flattery - old_flattery

    if auc_lost > max(WORSE_AUC, CLEAR * hypot(gain.std_error, new_flattery[0] / 2)):
        return Fault(detail=f"The new model is clearly worse: its AUC is {auc_lost:.2f} below the serving model's.")
    if loss_added > max(WORSE_LOG_LOSS * old_loss, 0.01, CLEAR * loss.std_error + new_flattery[1]):
        detail = f"The new model is clearly worse: its log loss is {loss_added:.2f} above the serving model's."
        return Fault(detail=detail)
    return None


def _flattery(model: Model) -> Floats:
    """How much better its AUC and its log loss are on its training rows than on others."""
    fitted, (auc, loss) = model.training.metrics, _fair_figures(model)
    flattery: Floats = np.maximum([(fitted.roc_auc or 0.5) - auc, loss - (fitted.log_loss or 0)], 0)
    return flattery
