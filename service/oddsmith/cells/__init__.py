"""What cells mean: missing values, numbers, dates and levels, by one copy of each rule."""

from oddsmith.cells.batches import Reading
from oddsmith.cells.column import Column
from oddsmith.cells.dates import read_dates
from oddsmith.cells.levels import LevelReader, Levels, read_levels
from oddsmith.cells.numbers import read_numbers
from oddsmith.cells.surveys import Survey, settle_dates, settle_numbers, survey
from oddsmith.cells.text import BLANKS, SOFT_BLANKS, Mark, fold, level_key

__all__ = [
    "BLANKS",
    "SOFT_BLANKS",
    "Column",
    "LevelReader",
    "Levels",
    "Mark",
    "Reading",
    "Survey",
    "fold",
    "level_key",
    "read_dates",
    "read_levels",
    "read_numbers",
    "settle_dates",
    "settle_numbers",
    "survey",
]
