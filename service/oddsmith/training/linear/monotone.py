"""The best linear model in which some slopes have a set sign. Any that would take the other is held at 0."""

from dataclasses import replace

from oddsmith.messages import excerpt
from oddsmith.schemas.model import Coefficient
from oddsmith.schemas.notices import Notice
from oddsmith.training.fitting import FitInput, FitResult
from oddsmith.training.linear.design import LinearDesign
from oddsmith.training.linear.fit import learn_linear


def learn_within_signs(fit_input: FitInput, design: LinearDesign) -> FitResult:
    """By an active set: the worst offender is held first, and then each is let go if the others allow it."""
    ways, scales = (
        fit_input.roles.monotone,
        {each.name: each.number.scale for each in fit_input.features if each.number},
    )

    def fit(held: list[str]) -> tuple[FitResult, str | None]:
        result = learn_linear(fit_input, LinearDesign(fit_input, held) if held else design)
        pushes = {
            each.feature: each.slope * scales[each.feature] * ways.get(each.feature, 0) for each in result.terms.slopes
        }
        worst = min(pushes, key=pushes.__getitem__, default="")
        return result, worst if pushes.get(worst, 0) < 0 else None

    held: list[str] = []
    result, offender = fit(held)
    while offender is not None:
        result, offender = fit(held := [*held, offender])
    for name in held[:-1]:
        freer, offender = fit(fewer := [each for each in held if each != name])
        result, held = (freer, fewer) if offender is None else (result, held)
    return replace(
        result,
        coefficients=[
            *(Coefficient(term=name, feature=name, level=None, estimate=0, odds_ratio=1) for name in held),
            *result.coefficients,
        ],
        notices=[*result.notices, *(_held_notice(name, ways[name]) for name in held)],
    )


def _held_notice(name: str, way: int) -> Notice:
    found, asked = ("lowers", "up") if way > 0 else ("raises", "down")
    message = (
        f"In these rows, with the other columns allowed for, a higher {excerpt(name)} {found} the chance. "
        f"It is monotone {asked}, so it has no slope."
    )
    return Notice(code="monotone", message=message, column=name)
