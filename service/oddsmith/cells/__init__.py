"""What cells mean: missing values, numbers, dates and levels, by one copy of each rule."""

from oddsmith.cells.batches import ParsedCells
from oddsmith.cells.column import Column
from oddsmith.cells.counts import CellCounts, count_cells
from oddsmith.cells.dates import read_dates
from oddsmith.cells.levels import LevelReader, Levels, read_levels
from oddsmith.cells.numbers import read_numbers
from oddsmith.cells.settling import settle_dates, settle_numbers
from oddsmith.cells.text import BLANKS, SOFT_BLANKS, Mark, fold, level_key
