"""The rule for a cell that can be read two ways, such as 1,234 or 03/04/2024."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

from oddsmith.errors import AmbiguousFormat, Fault
from oddsmith.messages import excerpt

Way = TypeVar("Way")

_REMEDIES = {
    "decimal": 'Set decimal to "." if 1,234 is over a thousand and 1.234 is near one, or to "," for the reverse.',
    "day_first": "Set day_first to true if 03/04/2024 is the 3rd of April, or to false if it is the 4th of March.",
}
_MANY_POINTED = 20


@dataclass(frozen=True)
class PointEvidence:
    """About a column whose only marks are points before three digits."""

    pointed: int = 0
    largest_pointed: float = 0
    """With the point read as the decimal mark."""
    largest_plain: float = 0

    def __add__(self, other: "PointEvidence") -> "PointEvidence":
        return PointEvidence(
            self.pointed + other.pointed,
            max(self.largest_pointed, other.largest_pointed),
            max(self.largest_plain, other.largest_plain),
        )

    @property
    def suggests_thousands(self) -> bool:
        """As with 987 beside 1.234: the plain numbers stop just where a thousands mark would begin."""
        odd = self.largest_plain > self.largest_pointed or self.pointed >= _MANY_POINTED
        return bool(self.pointed) and odd and 100 <= self.largest_plain < 1000


def convention(option: Way | None, stored: Way | None, proofs: Mapping[Way, str]) -> Way | None:
    """The option, else the stored convention, else what the column's other cells prove.

    None where nothing settles it, or where the cells contradict the stored convention or each other.
    """
    if option is not None:
        return option
    ways = set(proofs) if stored is None else {stored, *proofs}
    return ways.pop() if len(ways) == 1 else None


def ambiguity(
    option: str, name: str, cell: str, row: int | None, stored: Way | None, proofs: Mapping[Way, str], more: str = ""
) -> AmbiguousFormat:
    """The refusal for a two-way cell that `convention` did not settle."""
    against = [excerpt(proof) for way, proof in proofs.items() if way != stored]
    if not against:
        cause = "no other cell shows which is meant"
    elif stored is None:
        cause = f"the column has both conventions: {' and '.join(against)}"
    else:
        cause = f"{against[0]} goes against the convention of the training file"
    problem = f"{excerpt(cell)} can be read two ways, and {cause}"
    fault = Fault(detail=f"{problem}.", column=name, row_index=row, value=cell, option=option)
    return AmbiguousFormat(f"In column {excerpt(name)}, {problem}. {_REMEDIES[option]}{more}", [fault])
