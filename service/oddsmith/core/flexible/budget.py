"""What a search may store, and how hard it tries."""

from typing import NamedTuple


class Room(NamedTuple):
    """What a model may hold beyond a term for each signal."""

    table_slots: int
    cross_cells: int
    cell_weight: float
    """The least weight of rows in a cell that is stored."""
    monotone: frozenset[int] = frozenset()
    """The signals whose terms must keep an order, which single cells cannot."""

    def scaled(self, factor: float) -> "Room":
        """For rows whose weights are so scaled."""
        return self._replace(cell_weight=factor * self.cell_weight)


class Effort(NamedTuple):
    sweeps: int
    """Over all terms, after each change in which there are."""
    trial_steps: int
    """Up the marginal likelihood, for a term on trial."""
    rounds: int
    """Of tables."""
    sizing_rounds: int
    gradient_steps: int
    """These two are for the crosses."""


THOROUGH, QUICK = Effort(3, 3, 3, 6, 8), Effort(1, 2, 2, 3, 5)
