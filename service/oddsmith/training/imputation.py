"""Learning what stands in for a blank or a new level: its contribution, as the row's other contributions predict it.

The average would not do. Where two features offset each other, such as destination and distance, it leaves one of them
unopposed.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import combinations
from math import log

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from oddsmith.core.arrays import Floats, Ints
from oddsmith.core.residuals import Residuals
from oddsmith.core.twins import Regressions, nearest_neighbours, twin_groups
from oddsmith.features.encoder import SignalBlock
from oddsmith.features.kinds import FeatureProfile
from oddsmith.features.slots import Slots, slot_count
from oddsmith.features.terms import Terms
from oddsmith.schemas.scoring import MAX_NEIGHBOURS, MAX_TWINS, Axis, Estimate, Group, Lookup
from oddsmith.training.flexible.proxies import MAX_PROXY_SLOTS, ProxySearch
from oddsmith.training.sampling import RowSample

ENOUGH_ROWS, ENOUGH_SHARE = 30, 0.05
"""Gaps, or pooled levels, keep the effect that was fitted for them if they are this many or this common."""
BEYOND_CHANCE = log(1e4)
"""Or if their outcomes are so much likelier at their own rate than at the table's."""
MAX_ESTIMATED = 300
"""Among more features the weaker ones get their average, since the work grows with the cube of their number."""
REFINED_ROWS, SHORTLIST, MAX_TURNS = 4000, 8, 12
MIN_COST, MIN_SAVING = 0.03, 0.002
"""As shares of the log loss: what a blank must cost for its estimate to be refined, and what a proxy must save."""
SEARCHED_COST, MIN_JOINT, MAX_SEARCHES = 0.3, 0.2, 6
"""Proxies are searched for afresh where a blank still costs that share, and the feature's part in terms with others has
that standard deviation."""


def with_imputation(
    terms: Terms, features: Sequence[FeatureProfile], sample: RowSample, monotone: Collection[str] = ()
) -> Terms:
    """The same terms, with estimates for what they could not learn.

    No estimate reads a `monotone` feature, which could push it the wrong way.
    """
    present = {name for names in terms.features for name in names}
    rows = [row for row, name in enumerate(terms.encoder.readers) if name in present]
    names = [name for name in terms.encoder.readers if name in present]
    if not names:
        return terms
    own = terms.contributions(terms.parts(sample.block).values)[0][rows]
    shares = sample.weights / sample.weights.sum()
    own -= (own @ shares)[:, None]
    own *= np.sqrt(shares)
    ranked = np.argsort(-np.einsum("ij,ij->i", own, own).astype(np.float32), kind="stable")
    strongest, weak = np.sort(ranked[:MAX_ESTIMATED]), [names[at] for at in np.sort(ranked[MAX_ESTIMATED:])]
    names, own = [names[at] for at in strongest], own[strongest]
    covariance = own @ own.T
    free = np.array([name not in monotone for name in names])
    members = twin_groups(covariance * (np.outer(free, free) | np.eye(len(names), dtype=bool)), MAX_TWINS)
    starts = np.cumsum([0, *map(len, members)])
    summing = csr_array((np.ones(len(names)), np.concatenate(members), starts), (len(members), len(names)))
    mixed = summing @ covariance
    joint = np.block([[covariance, mixed.T], [mixed, summing @ mixed.T]])  # of the contributions, then the totals
    regressions = Regressions(joint)
    groups = [
        Group(
            features=[names[each] for each in group],
            neighbours=neighbours,
            estimates=_estimates(regressions, group, len(names) + index, [len(names) + each for each in neighbours]),
        )
        for index, (group, nearest) in enumerate(
            zip(members, nearest_neighbours(joint[len(names) :, len(names) :], MAX_NEIGHBOURS), strict=True)
        )
        for neighbours in [[each for each in nearest if free[members[each][0]]]]
    ]
    groups += [Group(features=[name], neighbours=[], estimates=[Estimate(alone=[0], weights=[0])]) for name in weak]
    groups = _Refinement(terms, features, sample, groups, monotone).groups()
    return with_groups(terms, features, groups)


def with_groups(terms: Terms, features: Sequence[FeatureProfile], groups: Sequence[Group]) -> Terms:
    twins = {name for group in groups if len(group.features) > 1 for name in group.features}
    profiles = {feature.name: feature for feature in features}
    lookups = [_marked(lookup, profiles[lookup.axes[0].feature], twins) for lookup in terms.lookups]
    return Terms(terms.encoder, terms.intercept, terms.slopes, lookups, groups)


def without_proxies(groups: Sequence[Group]) -> list[Group]:
    """For a validation fit. Proxies could remember the rows that it holds out, which a few weights cannot."""
    return [
        group.model_copy(update={"estimates": [each.model_copy(update={"proxies": []}) for each in group.estimates]})
        if any(each.proxies for each in group.estimates)
        else group
        for group in groups
    ]


def _estimates(regressions: Regressions, members: list[int], total: int, neighbours: list[int]) -> list[Estimate]:
    def weights(known: list[int], others: list[int]) -> list[float]:
        found = dict.fromkeys([*members, *others], 0.0)
        found |= zip(known + others, regressions.weights(total, known, others), strict=True)
        return list(found.values())

    patterns = range(1, 2 ** len(members))
    known = ([each for bit, each in enumerate(members) if not pattern >> bit & 1] for pattern in patterns)
    return [Estimate(alone=weights(each, []), weights=weights(each, neighbours)) for each in known]


class _ScoredRows:
    """A sample under the model, with the model's own probabilities as its targets."""

    def __init__(self, terms: Terms, sample: RowSample, groups: list[Group]) -> None:
        parts = terms.parts(sample.block)
        log_odds, (own, pairs) = terms.log_odds(parts), terms.contributions(parts.values)
        self.whole = Residuals(log_odds, expit(log_odds), sample.weights)
        self.own, self.pairs = (dict(zip(terms.encoder.readers, each, strict=True)) for each in (own, pairs))
        self._totals = [np.sum([self.own[name] for name in group.features], axis=0) for group in groups]
        self._groups, self._terms, self.block = groups, terms, sample.block

    def with_blank(self, index: int, blank: str, weights: Floats) -> tuple[Residuals, Floats]:
        """The fit where one feature of a group is estimated by these weights, and the matrix that they are on."""
        group, total = self._groups[index], self._totals[index]
        columns = [self.own[name] * (name != blank) for name in group.features]
        matrix = np.array([*columns, *(self._totals[each] for each in group.neighbours), np.ones(len(total))])
        return self.whole.shifted(weights @ matrix - total + self._lost_pairs(blank)), matrix

    def _lost_pairs(self, blank: str) -> Floats | float:
        """The change in the pairs' parts where the feature is blank."""
        if not self.pairs[blank].any():
            return 0
        encoder, numbers, codes = self._terms.encoder, self.block.numbers.copy(), self.block.codes.copy()
        numbers[[row for name, row in encoder.number_rows.items() if name == blank]] = np.nan
        for (name, part), row in encoder.code_rows.items():
            if name == blank:
                codes[row] = encoder.code_sizes[row] - 1 - (part == "level")
        pairs = self._terms.contributions(self._terms.parts(SignalBlock(numbers, codes)).values)[1]
        change: Floats = pairs.sum(axis=0) - sum(self.pairs.values())
        return change


class _Refinement:
    """Least squares is too sure of itself without a strong feature, and blind to what another's single levels say.

    So where one blank is costly, its estimate is moved until it best reproduces the model's own probabilities.
    """

    def __init__(
        self,
        terms: Terms,
        features: Sequence[FeatureProfile],
        sample: RowSample,
        groups: list[Group],
        monotone: Collection[str],
    ) -> None:
        self._terms, self._features, self._sample = terms, features, sample
        self._groups, self._monotone = groups, monotone
        self._rows = _ScoredRows(terms, sample.thinned(REFINED_ROWS), groups)
        self._search = ProxySearch(terms.encoder, sample)
        joint = {name: own for name, pairs in self._rows.pairs.items() if (own := pairs.std()) > MIN_JOINT}
        self._entangled = sorted(joint, key=lambda name: -joint[name])[:MAX_SEARCHES]

    def groups(self) -> list[Group]:
        return [
            group.model_copy(update={"estimates": [self._refined(at, *each) for each in enumerate(group.estimates, 1)]})
            for at, group in enumerate(self._groups)
        ]

    @cached_property
    def _all_rows(self) -> _ScoredRows:
        return _ScoredRows(self._terms, self._sample, self._groups)

    @cached_property
    def _candidates(self) -> list[tuple[list[Axis], Ints, int]]:
        """Possible proxies, with each row's slot and their sizes: every signal, and the model's curves and pairs."""
        lookups = [[axis] for each in self._features if each.name in self._rows.own for axis in each.axes]
        lookups += [
            each.axes for each in self._terms.lookups if each.cells is None and (each.axes[1:] or each.axes[0].edges)
        ]
        lookups += [list(pair) for axes in lookups if len(axes) > 2 for pair in combinations(axes, 2)]
        lookups = [axes for axes in lookups if slot_count(axes, None) <= MAX_PROXY_SLOTS]
        slots = Slots(self._terms.encoder, lookups)
        found = slots(self._rows.block) - slots.starts[:-1, None]
        return list(zip(lookups, found, np.diff(slots.starts).tolist(), strict=True))

    def _refined(self, index: int, pattern: int, estimate: Estimate) -> Estimate:
        if pattern.bit_count() > 1:
            return estimate
        rows, blank = self._rows, self._groups[index].features[pattern.bit_length() - 1]
        loss, barred = rows.whole.losses.sum(), {blank, *self._monotone}
        if not rows.pairs[blank].any() and rows.whole.weights @ rows.own[blank] ** 2 / 8 < MIN_COST * loss:
            return estimate  # A loss bends by a quarter at most, so even the average would cost less.
        weights = np.array([*estimate.weights, 0])
        fit, matrix = rows.with_blank(index, blank, weights)
        if fit.losses.sum() < (1 + MIN_COST) * loss:
            return estimate
        fit = _stepped(_stepped(fit, matrix, weights), matrix, weights)
        if blank in self._entangled and fit.losses.sum() > (1 + SEARCHED_COST) * loss:
            constant, proxies = self._search.proxies(self._all_rows.with_blank(index, blank, weights)[0], barred)
            weights[-1] += constant
        else:
            proxies = self._listed_proxies(fit, matrix, weights, barred)
        return Estimate(alone=estimate.alone, weights=weights[:-1].tolist(), constant=weights[-1], proxies=proxies)

    def _listed_proxies(self, fit: Residuals, matrix: Floats, weights: Floats, barred: set[str]) -> list[Lookup]:
        """The best of the candidates in turn. It moves the `weights` too."""
        candidates = [each for each in self._candidates if barred.isdisjoint(axis.feature for axis in each[0])]
        savings = [fit.table(*each[1:])[0] for each in candidates]
        candidates = [candidates[each] for each in np.argsort(np.negative(savings), kind="stable")[:SHORTLIST]]
        tables: dict[int, Floats] = {}
        for turn in range(MAX_TURNS):
            if turn % 3 == 2:
                fit = _stepped(fit, matrix, weights)
            saving, best, effects = fit.best_table([each[1:] for each in candidates])
            if saving < MIN_SAVING * fit.losses.sum():
                break
            tables[best] = tables.get(best, 0) + effects
            fit = fit.shifted(effects[candidates[best][1]])
        return [Lookup(axes=candidates[each][0], effects=effects.tolist()) for each, effects in tables.items()]


def _stepped(fit: Residuals, matrix: Floats, weights: Floats) -> Residuals:
    """Moves the `weights` on the rows of the matrix, in place."""
    weights += (step := fit.linear_step(matrix))
    return fit.shifted(step @ matrix)


def _marked(lookup: Lookup, feature: FeatureProfile, twins: Collection[str]) -> Lookup:
    """Gaps and pooled levels are unknown if they were too few to learn from. Otherwise new levels are pooled too."""
    if len(lookup.axes) > 1:
        return lookup
    is_level, effects, unknown = lookup.axes[0].part == "level", list(lookup.effects), set(lookup.unknown)
    gap, pooled = len(effects) - 1 - is_level, len(effects) - 3
    if is_level and (feature.name in twins or not _enough(feature.codes[0].counts[:, pooled], feature)):
        unknown.add(pooled)
    elif is_level and pooled not in unknown:
        for position in unknown - {gap}:
            effects[position] = effects[pooled]
        unknown &= {gap}
    if not _enough(feature.missing, feature):
        unknown.add(gap)
    return lookup.model_copy(update={"effects": effects, "unknown": sorted(unknown)})


def _enough(counts: Floats, feature: FeatureProfile) -> bool:
    """`counts` has the positives and the negatives."""
    own, whole = (counts / feature.inflation).tolist(), (feature.classes / feature.inflation).tolist()
    rows, total = sum(own), sum(whole)
    evidence = sum(
        part * log(part / rows / (every / total)) for part, every in zip(own, whole, strict=True) if part > 0
    )
    return bool(rows >= min(ENOUGH_ROWS, ENOUGH_SHARE * total) or evidence > BEYOND_CHANCE)
