"""Terms that repeat others: which to drop, and what to tell the caller."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from oddsmith.core.arrays import Flags, Ints
from oddsmith.core.collinearity import find_dependencies, tells_apart
from oddsmith.messages import excerpt, quoted
from oddsmith.schemas.notices import Notice
from oddsmith.training.linear.design import LinearDesign

MAX_TWINS = 3
MAX_CHECKED = 10


@dataclass(frozen=True)
class Collinearity:
    design: LinearDesign
    independent: Ints
    """The coefficients that an unpenalised fit can estimate."""
    exact: dict[int, Ints]
    near: dict[int, Ints]
    """For each coefficient that repeats earlier ones, or nearly does: those."""
    distinct: Flags
    """By coefficient: the numbers that nearly repeat others to the last digits, and tell the outcome by the rest."""

    def redundant(self, *, penalised: bool) -> set[str]:
        """The features that add nothing to the others.

        A penalty can share an effect among any number of columns, even more than there are rows, so under one only
        a plain copy or sum of a few other features goes.
        """
        design, kept = self.design, set(self.independent.tolist())
        whole = {name for name, indices in design.by_feature.items() if indices and kept.isdisjoint(indices)}
        if not penalised:
            return whole
        most = MAX_TWINS if len(kept) < design.rows.count else 1
        return {name for name in whole if self._repeats_at_most(name, most)}

    def notices(self, redundant: Collection[str], *, penalised: bool) -> list[Notice]:
        design, notices = self.design, []
        for name, indices in design.by_feature.items():
            if name in redundant:
                repeated = quoted(design.features_of(self._repeated(name, self.exact))) or "the intercept"
                messages = [f"{excerpt(name)} was left out: it only repeats {repeated}."]
            elif penalised:
                continue
            else:
                dropped = [self._dropped(index) for index in indices if self._is_repeat(index)]
                messages = [
                    " ".join(dropped[:5]) + f" The same goes for {len(dropped) - 5:,} more terms." * (len(dropped) > 5)
                ]
            notices += [Notice(code="collinear", message=message, column=name) for message in messages if message]
            others = [each for each in design.features_of(self._repeated(name, self.near)) if each != name]
            if others:
                message = (
                    f"{excerpt(name)} nearly repeats {quoted(others)}. "
                    "The predictions are sound, but the coefficients of these features cannot be read one by one."
                )
                notices.append(Notice(code="collinear", message=message, column=name, columns=[name, *others]))
        return notices

    def _repeated(self, feature: str, aliases: dict[int, Ints]) -> Ints:
        own = (aliases[index] for index in self.design.by_feature[feature] if index in aliases)
        return np.concatenate([np.zeros(0, np.intp), *own])

    def _repeats_at_most(self, feature: str, count: int) -> bool:
        """It stops at the first feature too many: in a wide table, each repeats hundreds of terms."""
        found = set()
        for index in self._repeated(feature, self.exact):
            found.add(self.design.names[index].feature)
            if len(found - {None}) > count:
                return False
        return True

    def _is_repeat(self, index: int) -> bool:
        """The parts of a date are missing together, which is one term to a reader."""
        names = self.design.names
        return index in self.exact and [names[each].term for each in self.exact[index]] != [names[index].term]

    def _dropped(self, index: int) -> str:
        names = self.design.names
        repeated = quoted([names[each].term for each in self.exact[index]], 3) or "the intercept"
        return f"The term {excerpt(names[index].term)} has no effect of its own: it repeats {repeated}."


def find_collinearity(design: LinearDesign) -> Collinearity:
    order = design.coefficients(every_level=False)
    gram, distinct = design.gram.among(order), np.zeros(design.layout.design.size, bool)
    found = find_dependencies(gram)
    for column in [each for each in found.exact if order[each] < design.layout.design.dense][:MAX_CHECKED]:
        # Two timestamps that are seconds apart differ by less than XᵀWX can show.
        others, residual = np.append(0, found.exact[column]), np.zeros(len(distinct))
        if 1 < len(others) <= 1 + MAX_TWINS:
            products = gram.block(others, np.append(others, column))
            residual[order[others]] = -np.linalg.lstsq(products[:, :-1], products[:, -1], 1e-16)[0]
            residual[order[column]] = 1
            distinct[order[column]] = tells_apart(design.rows, residual)
    if distinct.any():
        found = find_dependencies(gram, distinct[order])
    exact, near = ({int(order[column]): order[others] for column, others in each.items()} for each in found)
    return Collinearity(design, np.delete(order, list(found.exact)), exact, near, distinct)
