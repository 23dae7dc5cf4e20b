"""The report's tables: odds ratios, correlations and coefficients."""

import math
from collections import Counter
from dataclasses import dataclass

from oddsmith.schemas.model import Coefficient, Correlation, Feature, Model
from oddsmith.web.wording import interval, number, quoted

MAX_RATIOS = 20
MAX_PAIRS = 10
WEAK_CORRELATION = 0.1
MAX_COEFFICIENTS = 250
MAX_COEFFICIENTS_PER_FEATURE = 25
AXIS_ENDS = (2, 5, 10, 20, 100, 1000)
"""The plot reaches the first of these ratios that holds every row; a more extreme one sits at the edge."""


@dataclass(frozen=True)
class Ratio:
    """A row of the odds-ratio plot. Places are percentages of its width, with a ratio of 1 at 50."""

    feature: str
    comparison: str
    value: str
    interval: str
    place: float
    span: tuple[float, float] | None
    direction: str


@dataclass(frozen=True)
class RatioPlot:
    rows: list[Ratio]
    ends: tuple[str, str]
    total: int
    overflows: bool


@dataclass(frozen=True)
class _Scaled:
    feature: str
    comparison: str
    estimate: float
    ends: list[float] | None

    @property
    def proven(self) -> float:
        """The smallest effect that the interval allows: it ranks a sure effect above a large, uncertain one."""
        return abs(self.estimate) if self.ends is None else max(self.ends[0], -self.ends[1])


def odds_ratios(model: Model) -> RatioPlot:
    features = {feature.name: feature for feature in model.features if not feature.twins}
    terms = [_scaled(term, features[term.feature]) for term in model.coefficients if term.feature in features]
    terms = [term for term in terms if term.estimate != 0]
    shown = sorted(sorted(terms, key=lambda term: -term.proven)[:MAX_RATIOS], key=lambda term: -term.estimate)
    sizes = [abs(x) for term in shown for x in (term.estimate, *(term.ends or ())) if math.isfinite(x)]
    reach = math.log(next((end for end in AXIS_ENDS if math.log(end) >= max(sizes, default=0)), AXIS_ENDS[-1]))

    def place(log_odds: float) -> float:
        return round(50 + 50 * max(-1, min(1, log_odds / reach)), 2)

    rows = [
        Ratio(
            term.feature,
            term.comparison,
            ratio(term.estimate),
            interval(term.ends, ratio),
            place(term.estimate),
            (place(term.ends[0]), place(term.ends[1])) if term.ends else None,
            "unclear" if term.proven <= 0 else "up" if term.estimate > 0 else "down",
        )
        for term in shown
    ]
    return RatioPlot(rows, (ratio(-reach), ratio(reach)), len(terms), max(sizes, default=0) > reach)


def ratio(log_odds: float, digits: int = 3) -> str:
    if abs(log_odds) > math.log(1e6):
        return ">1,000,000" if log_odds > 0 else "<0.000001"
    return number(math.exp(log_odds), digits)


def _scaled(term: Coefficient, feature: Feature) -> _Scaled:
    step, comparison = 1.0, term.term
    if feature.kind == "numeric" and term.term == feature.name:
        step = _round_step(feature)
        comparison = f"each {number(step)} more"
    elif feature.kind == "text" and term.term == feature.name:
        comparison = "each point of its word score"
    elif term.level is not None:
        against = feature.reference_level
        comparison = quoted(term.level) + ("" if against is None else f" against {quoted(against)}")
    ends = None
    if term.ci:
        low, high = term.ci
        ends = [-math.inf if low is None else low * step, math.inf if high is None else high * step]
    return _Scaled(feature.name, comparison, term.estimate * step, ends)


def _round_step(feature: Feature) -> float:
    """The power of ten nearest the feature's spread: a ratio for one kilometre more looks like no effect at all."""
    spread = max(feature.summary.positive.std or 0, feature.summary.negative.std or 0)
    step = 10.0 ** round(math.log10(spread)) if spread > 0 else 1.0
    whole_ends = all(end is not None and end.is_integer() for end in (feature.minimum, feature.maximum))
    return max(step, 1.0) if whole_ends else step


def correlations(model: Model) -> list[tuple[str, Correlation]]:
    """The most closely related pairs of features, each pair once."""
    pairs: dict[frozenset[str], tuple[str, Correlation]] = {}
    for feature in model.features:
        for other in feature.correlations or []:
            pairs.setdefault(frozenset((feature.name, other.feature)), (feature.name, other))
    strongest = sorted(pairs.values(), key=lambda pair: -abs(pair[1].value))[:MAX_PAIRS]
    return strongest[:3] + [pair for pair in strongest[3:] if abs(pair[1].value) >= WEAK_CORRELATION]


def coefficients(model: Model) -> list[Coefficient]:
    """Every coefficient or, of too many, the first few of each of the most important features."""
    if len(model.coefficients) <= MAX_COEFFICIENTS:
        return model.coefficients
    importance: dict[str | None, float] = {feature.name: feature.importance for feature in model.features}
    importance[None] = math.inf
    seen: Counter[str | None] = Counter()
    kept = []
    for term in sorted(model.coefficients, key=lambda term: -importance.get(term.feature, 0)):
        seen[term.feature] += 1
        if seen[term.feature] <= MAX_COEFFICIENTS_PER_FEATURE:
            kept.append(term)
    return kept[:MAX_COEFFICIENTS]
