"""A row's inputs as the ledger holds them: as the model read them, in a form that has only one reading.

Numbers are JSON numbers in the model's unit, dates are ISO text on its clock, and whatever meant no value is null.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import orjson

from oddsmith.cells import Column
from oddsmith.features.checked_table import CheckedTable
from oddsmith.schemas.options import ReadingOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.tables import Table


def as_read(predictor: Predictor, checked: CheckedTable) -> dict[str, Column]:
    """Each column that the model reads. What is amiss is recorded in `checked`."""
    return {each.name: each for reader in predictor.encoder.readers.values() for each in reader.as_read(checked)}


def encoded(names: Iterable[str], cells: Iterable[Any]) -> str:
    return orjson.dumps(dict(zip(names, cells, strict=False))).decode()


def read_back(predictor: Predictor, rows: Sequence[Any]) -> Iterator[tuple[list[int], CheckedTable]]:
    """For rows with `inputs` and `timezone`: the places of those that are read alike, and their table."""
    by_zone: dict[str | None, list[int]] = defaultdict(list)
    for place, row in enumerate(rows):
        by_zone[row.timezone].append(place)
    for zone, places in by_zone.items():
        inputs = [orjson.loads(rows[place].inputs) for place in places]
        columns = [Column(name, [each.get(name) for each in inputs], (), ".") for name in predictor.encoder.columns]
        yield places, predictor.checked_table(Table(columns, len(places)), ReadingOptions(timezone=zone))
