"""A column of levels."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from oddsmith.cells import Column, LevelReader, Mark, level_key, read_levels
from oddsmith.cells.levels import commonest, missing_keys, version_key
from oddsmith.cells.missing import without_markers
from oddsmith.cells.text import fold
from oddsmith.cells.truths import TRUTH_WORDS, are_truths
from oddsmith.core.arrays import Floats
from oddsmith.core.parts import add
from oddsmith.errors import TooLarge
from oddsmith.features.checked_table import CheckedTable
from oddsmith.features.contacts import is_contact
from oddsmith.features.kinds import MISSING, CodeProfile, CodeSignal, FeatureProfile, LabelledPart
from oddsmith.messages import excerpt
from oddsmith.schemas.encodings import CategoryEncoding
from oddsmith.schemas.model import FeatureKind
from oddsmith.schemas.notices import Notice
from oddsmith.schemas.options import ReadingOptions, TrainOptions
from oddsmith.schemas.scoring import Axis

MANY_LEVELS, MANY_ROWS = 20, 100
RARE, RARE_IF_SHRUNK = 10, 5
"""In a column of over MANY_LEVELS levels, those with fewer rows than this are pooled."""
MANY_THIN, THIN_SHARE, ONE_OUTCOME = 100, 0.15, 0.9
"""A thin level is between those two. The last is the share of the rarer class that is in levels without the other."""
MAX_MERGED = 200_000
"""The levels that are counted over the parts of a table."""

POOLED, UNSEEN = "(other)", "(unseen)"


def rare_rows(options: ReadingOptions, counts: Floats | None = None) -> int:
    """The rows that a level among many needs for an effect of its own. `counts` are the column's, by class and level.

    It needs fewer where it is shrunk: under flexible terms, or among so many thin levels that a ridge is certain.
    But thin levels that each have one outcome are the ids of single cases, such as orders with a row for each line.
    """
    if not isinstance(options, TrainOptions):
        return RARE
    shrunk = options.terms == "flexible"
    if counts is not None:
        rows, rarer = counts.sum(axis=0) + 1e-9, counts[counts.sum(axis=1).argmin()]
        thin = (rows >= RARE_IF_SHRUNK) & (rows < RARE)
        if np.count_nonzero(thin) >= MANY_THIN and rows[thin].sum() >= THIN_SHARE * rows.sum():
            if rarer[thin & (counts.min(axis=0) == 0)].sum() > ONE_OUTCOME * rarer[thin].sum():
                return RARE
            shrunk |= options.method == "auto" and RARE * np.count_nonzero(rows >= RARE_IF_SHRUNK) > rarer.sum()
    return RARE_IF_SHRUNK if shrunk else RARE


def as_in_split(rows: float, share: float) -> int:
    """The same floor for a split that trains on a share of the table. The full floor would understate the model."""
    return max(round(rows * min(share, 1)), 2)


@dataclass(frozen=True)
class LevelCounts:
    column: str
    tallies: dict[str, dict[str, int]]
    """By level key, in the order of `counts`: the rows that have each spelling."""
    counts: Floats
    """(2, levels): positives and negatives."""

    def __add__(self, other: "LevelCounts") -> "LevelCounts":
        tallies = dict(sorted(add(self.tallies, other.tallies).items()))
        if len(tallies) > MAX_MERGED:
            problem = f"{excerpt(self.column)} has over {MAX_MERGED:,} distinct values, the most that a cluster counts."
            raise TooLarge.about(problem, "Regroup it or leave it out.", column=self.column)
        position = {key: index for index, key in enumerate(tallies)}
        counts = np.zeros((2, len(tallies)))
        for each in (self, other):
            counts[:, [position[key] for key in each.tallies]] += each.counts
        return LevelCounts(self.column, tallies, counts)

    def settled(self) -> tuple[list[str], Floats, Floats]:
        """The levels' spellings and counts, and the counts of what the whole column shows to mean no value."""
        missing = missing_keys(self.tallies)
        real = np.array([key not in missing for key in self.tallies], bool)
        tallies, counts = (
            {key: tally for key, tally in self.tallies.items() if key not in missing},
            self.counts[:, real],
        )
        groups = [[key] for key in tallies]
        if len(tallies) > 2 and are_truths(tallies):
            sides = sorted({TRUTH_WORDS[key] for key in tallies})
            groups = [[key for key in tallies if TRUTH_WORDS[key] == side] for side in sides]
            counts = np.column_stack([counts[:, [key in group for key in tallies]].sum(axis=1) for group in groups])
        spellings = [commonest({text: n for key in group for text, n in tallies[key].items()}) for group in groups]
        return spellings, counts, self.counts[:, ~real].sum(axis=1)


class CategorySummary(NamedTuple):
    levels: LevelCounts
    missing: Floats


@dataclass(frozen=True)
class CategoryLearner:
    name: str
    decimal: Mark | None
    options: ReadingOptions
    versions: bool = False
    """Whether 3.10 is another level than 3.1, as it is among text."""

    def summarise(self, part: LabelledPart) -> CategorySummary:
        levels = read_levels(
            part.table.column(self.name), self.options, self.decimal, whole=False, versions=self.versions
        )
        counts = part.tally(levels.codes + 1, len(levels.keys) + 1)
        tallies = dict(zip(levels.keys, levels.tallies, strict=True))
        return CategorySummary(LevelCounts(self.name, tallies, counts[:, 1:]), counts[:, 0])

    def settle(self, summary: CategorySummary) -> FeatureProfile | None:
        spellings, counts, unknown = summary.levels.settled()
        missing = summary.missing + unknown
        totals = counts.sum(axis=0)
        # Rounded, so that levels tie whatever order their weights were added in.
        order = (-totals).astype(np.float32).argsort(kind="stable")[: np.count_nonzero(totals)]
        least = rare_rows(self.options, counts)
        rare = totals[order] < least - 1e-9
        if len(order) <= MANY_LEVELS:
            rare[rare] = [_is_stray(spellings[level], totals[level], totals.sum()) for level in order[rare]]
        kept, pooled = order[~rare], order[rare]
        counts = np.column_stack([counts[:, kept], counts[:, pooled].sum(axis=1), missing, [0, 0]])
        if np.count_nonzero(counts.any(axis=0)) < 2:
            return None

        encoding = CategoryEncoding(
            name=self.name,
            gaps=bool(missing.any()),
            levels=[spellings[level] for level in kept],
            pooled=len(pooled),
            decimal=self.decimal,
        )
        axis = Axis(feature=self.name, part="level", size=len(kept) + 3)
        labels, reference = [*encoding.levels, POOLED, MISSING, UNSEEN], 0 if len(kept) else 1
        profile = CodeProfile(axis, labels, counts, reference, least if len(pooled) and len(order) > MANY_LEVELS else 0)
        notices = [self._pooling(len(pooled), len(order), least)] if len(pooled) else []
        notices += self._near_misses(encoding.levels, [spellings[level] for level in pooled])
        return FeatureProfile(encoding, missing, codes=[profile], notices=notices)

    def _near_misses(self, levels: list[str], pooled: list[str]) -> list[Notice]:
        """They are not merged, since "St." need not be "St". Two that are both pooled share an effect already."""
        marked = [level for level in (*levels, *pooled) if level.endswith((".", ",", ";"))]
        kept, rare = (set(map(fold, each if marked else ())) for each in (levels, pooled))
        strays = [
            each for each in marked if fold(each[:-1]) in kept or (fold(each[:-1]) in rare and fold(each) in kept)
        ]
        if not strays:
            return []
        message = (
            f"{excerpt(self.name)} has both {excerpt(strays[0])} and {excerpt(strays[0][:-1])}, which count as two "
            "levels. If they are one, spell them alike."
        )
        return [Notice(code="similar_levels", message=message, column=self.name, count=len(strays))]

    def _pooling(self, pooled: int, levels: int, least: int) -> Notice:
        message = (
            f"{excerpt(self.name)} has {levels:,} levels. "
            f"The {pooled:,} with fewer than {least} rows share one effect, shown as {POOLED}."
        )
        return Notice(code="levels_pooled", message=message, column=self.name, count=pooled)


def _is_stray(spelling: str, rows: float, total: float) -> bool:
    """Among few levels, only what may point to a person is pooled: a way to reach one, or a remark in a single row."""
    return is_contact(spelling) or (rows < 2 and total >= MANY_ROWS and len(spelling.split()) >= 3)


def level_codes(encoding: CategoryEncoding) -> dict[str, int]:
    """Each known level's code, by its key."""
    keys, pooled = level_keys(encoding), len(encoding.levels)
    codes = dict.fromkeys(map(keys.__getitem__, encoding.pooled_names), pooled)
    return codes | {keys[level]: code for code, level in enumerate(encoding.levels)}


def level_keys(encoding: CategoryEncoding) -> dict[str, str]:
    """Each level's key, by its spelling. 3.10 has its own only beside another spelling of that number."""
    keys = {level: level_key(level, encoding.decimal) for level in encoding.named_levels}
    sharing = Counter(keys.values())
    return {level: (sharing[key] > 1 and version_key(level)) or key for level, key in keys.items()}


class CategoryReader:
    kind: ClassVar[FeatureKind] = "categorical"
    usual_range = None

    def __init__(self, encoding: CategoryEncoding) -> None:
        missing, unseen, invalid = len(encoding.levels) + 1, encoding.other_code, len(encoding.levels) + 3
        notice_codes = {unseen: "unseen_level", invalid: "invalid"} | (
            {} if encoding.gaps else {missing: "missing_value"}
        )
        self.columns = [encoding.name]
        self.codes = [CodeSignal("level", invalid, notice_codes)]
        self._name, self._gaps, self._rules = encoding.name, encoding.gaps, encoding.rules
        self._levels = LevelReader(level_codes(encoding), missing, unseen, invalid, encoding.decimal, encoding.rules)

    def read(self, checked: CheckedTable, numbers: list[Any], codes: list[Any]) -> None:
        codes.append(self._levels.read(checked.column(self._name, self._gaps), checked.options))

    def as_read(self, checked: CheckedTable) -> list[Column]:
        return [without_markers(checked.column(self._name, True), checked.options.missing, self._rules)]
