"""Synthetic tables of many Parquet files, all drawn from one known model."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

from benchmarks.harness import WORK

TARGET = "late"
NUMBERS = [f"x{position}" for position in range(8)]
CATEGORIES = {f"c{size}": [f"level {code}" for code in range(size)] for size in (40, 7)}

_RANDOM = np.random.default_rng(0)
SCALES = 10.0 ** _RANDOM.integers(-2, 5, len(NUMBERS))
CENTRES = _RANDOM.uniform(-5, 5, len(NUMBERS)) * SCALES
SLOPES = _RANDOM.normal(0, 0.35, len(NUMBERS)) / SCALES
EFFECTS = {name: _RANDOM.normal(0, 0.3, len(levels)) for name, levels in CATEGORIES.items()}


@dataclass(frozen=True)
class Source:
    """Correlated, badly scaled numbers, and categories whose levels range from common to rare."""

    file_count: int
    file_rows: int

    @property
    def row_count(self) -> int:
        return self.file_count * self.file_rows

    @property
    def folder(self) -> Path:
        """Written on first use."""
        folder = WORK / "tables" / f"source-{self.file_count}-{self.file_rows}"
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(self.file_count):
            if not (file := folder / f"{number:04}.parquet").exists():
                pq.write_table(_draw(self.file_rows, number), folder / "_unfinished", use_dictionary=list(CATEGORIES))
                (folder / "_unfinished").rename(file)
        return folder

    def typed_bytes(self) -> int:
        """As Arrow holds it by default, going by the first file."""
        return int(pq.read_table(self.folder / "0000.parquet").nbytes * self.file_count)


def true_coefficient(feature: str, level: str | None) -> float:
    """A level's is against the first, which is the commonest."""
    if level is None:
        return float(SLOPES[NUMBERS.index(feature)])
    return float(EFFECTS[feature][CATEGORIES[feature].index(level)] - EFFECTS[feature][0])


def _draw(rows: int, number: int) -> pa.Table:
    random = np.random.default_rng([1, number])
    normal = partial(random.standard_normal, rows)
    columns, log_odds, standard = {}, np.full(rows, -0.7), normal()
    for name, centre, scale, slope in zip(NUMBERS, CENTRES, SCALES, SLOPES, strict=True):
        standard = 0.7 * standard + np.sqrt(1 - 0.7**2) * normal()
        columns[name] = centre + standard * scale
        log_odds += slope * scale * standard
    for name, levels in CATEGORIES.items():
        shares = 1 / (np.arange(len(levels)) + 2)
        codes = random.choice(len(levels), rows, p=shares / shares.sum())
        log_odds += EFFECTS[name][codes]
        columns[name] = pa.array(levels).take(codes)
    return pa.table(columns | {TARGET: (random.random(rows) < expit(log_odds)).astype(np.int64)})


def design_matrix(file: str | Path, categories: bool) -> np.ndarray:
    """Ones, the standardised numbers, and a column for each level but the first."""
    coded = CATEGORIES if categories else {}
    table = pq.read_table(file, columns=[*NUMBERS, *coded], read_dictionary=list(coded), use_threads=False)
    matrix = np.zeros((len(table), width(categories)))
    matrix[:, 0] = 1
    for position, name in enumerate(NUMBERS):
        matrix[:, 1 + position] = (table[name].to_numpy() - CENTRES[position]) / SCALES[position]
    start = len(NUMBERS)
    for name, levels in coded.items():
        cells = table[name].combine_chunks()
        codes = np.array([levels.index(level) for level in cells.dictionary.to_pylist()])[cells.indices.to_numpy()]
        rows = np.flatnonzero(codes)
        matrix[rows, start + codes[rows]] = 1
        start += len(levels) - 1
    return matrix


def width(categories: bool) -> int:
    return 1 + len(NUMBERS) + categories * sum(len(levels) - 1 for levels in CATEGORIES.values())


def outcomes(file: str | Path) -> np.ndarray:
    return pq.read_table(file, columns=[TARGET])[TARGET].to_numpy().astype(float)
