"""The best linear model in which some slopes have a set sign. Any that would take the other is held at 0."""

from collections import Counter
from dataclasses import replace
from functools import partial

from oddsmith.core.arrays import Floats
from oddsmith.features.terms import Offsets, Terms
from oddsmith.messages import excerpt
from oddsmith.schemas.model import Coefficient
from oddsmith.schemas.notices import Notice
from oddsmith.training.blocks import EncodedBlock
from oddsmith.training.fitting import FitInput, FitResult
from oddsmith.training.linear.design import LinearDesign
from oddsmith.training.linear.fit import learn_linear

MAX_TRIES = 3
"""Letting one slope go can hold another, so this ends what could go round in a circle."""


def learn_within_signs(fit_input: FitInput, design: LinearDesign) -> FitResult:
    """By an active set: all offenders are held, and then each that the likelihood pulls the right way is let go."""
    ways, layout = fit_input.roles.monotone, design.layout

    def within_signs(held: list[str]) -> tuple[FitResult, list[str]]:
        while True:
            result = learn_linear(fit_input, LinearDesign(fit_input, held) if held else design)
            offenders = [each.feature for each in result.terms.slopes if each.slope * ways.get(each.feature, 0) < 0]
            if not offenders:
                return result, held
            held = [*held, *offenders]

    def worth_freeing(result: FitResult, held: list[str]) -> list[str]:
        """The likeliest first. Firth's prior pulls too, so there each is worth a try."""
        if not held:
            return []
        gradient = fit_input.blocks.total(partial(_pulls, result.terms, Offsets(layout.encoder, layout.slopes)))
        pulls = {
            slope.feature: pull * ways[slope.feature]
            for slope, pull in zip(layout.slopes, gradient / layout.design.scales, strict=True)
            if slope.feature in held
        }
        return sorted(
            (name for name in held if pulls[name] > 0 or result.fit.method == "firth"), key=lambda name: -pulls[name]
        )

    result, held = within_signs([])
    waiting, tries = worth_freeing(result, held), Counter[str]()
    while waiting:
        tries[name := waiting.pop(0)] += 1
        freer, fewer = within_signs([each for each in held if each != name])
        if name in fewer:
            tries[name] = MAX_TRIES
        else:
            result, held = freer, fewer
            waiting = [each for each in worth_freeing(result, held) if tries[each] < MAX_TRIES]
    return replace(
        result,
        coefficients=[
            *(Coefficient(term=name, feature=name, level=None, estimate=0, odds_ratio=1) for name in held),
            *result.coefficients,
        ],
        notices=[*result.notices, *(_held_notice(name, ways[name]) for name in held)],
    )


def _pulls(terms: Terms, offsets: Offsets, block: EncodedBlock) -> Floats:
    """The log-likelihood's derivative by each slope."""
    signals = block.signals.stack()
    residuals = block.outcome - terms.probabilities(signals)
    pulls: Floats = offsets(signals) @ (residuals if block.weights is None else residuals * block.weights)
    return pulls


def _held_notice(name: str, way: int) -> Notice:
    found, asked = ("lowers", "up") if way > 0 else ("raises", "down")
    message = (
        f"In these rows, with the other columns allowed for, a higher {excerpt(name)} {found} the chance. "
        f"It is monotone {asked}, so it has no slope."
    )
    return Notice(code="monotone", message=message, column=name)
