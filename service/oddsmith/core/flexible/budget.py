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
    """Over all terms, after each change in which terms there are."""
    settled: float
    """They stop sooner once one changes the rows' information by less than this share."""
    visit_steps: int
    """Up the marginal likelihood, for each term in a sweep."""
    trial_steps: int
    """The same for a term on trial."""
    rounds: int
    """Of tables."""
    sizing_rounds: int
    gradient_steps: int
    """These two are for the crosses."""


THOROUGH = Effort(sweeps=3, settled=0, visit_steps=2, trial_steps=3, rounds=3, sizing_rounds=6, gradient_steps=8)
QUICK = Effort(sweeps=3, settled=0.01, visit_steps=1, trial_steps=1, rounds=2, sizing_rounds=3, gradient_steps=4)
