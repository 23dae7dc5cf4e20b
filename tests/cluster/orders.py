"""A synthetic table with every kind of column, and ways to train on it."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.special import expit

from oddsmith.core.parts import LocalParts
from oddsmith.models.training import train, train_in_parts, wanted_for_training
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import TrainOptions
from oddsmith.tables import Wanted, table_from_arrow
from oddsmith.tables.sources import open_source

LIMITS = Limits()
ONE_GROUP = 1
"""A part size that makes each row group a part."""


def orders(count=6000, seed=0):
    random = np.random.default_rng(seed)
    weight, distance = random.lognormal(2, 0.7, count), random.integers(5, 900, count)
    carrier = random.choice(4, count, p=[0.5, 0.3, 0.15, 0.05])
    seconds = np.sort(random.integers(0, 500 * 86_400, count))
    log_odds = -2 + 0.05 * weight + 0.002 * distance + 0.4 * carrier + 0.5 * (seconds // 86_400 % 7 == 2)

    def with_gaps(values, share):
        return pa.array(values, mask=random.random(count) < share)

    return pa.table(
        {
            "order_id": np.arange(count),
            "ordered_at": with_gaps(np.datetime64("2024-01-01", "s") + seconds, 0.02),
            "carrier": with_gaps(np.array(["DHL", "UPS", "Post", "Bike"])[carrier], 0.05),
            "weight_kg": with_gaps(weight, 0.1),
            "distance_km": distance,
            "copies": random.choice([0, 0.5, 1, 2, 3], count),
            "late": with_gaps(np.where(random.random(count) < expit(log_odds), "yes", "no"), 0.01),
        }
    )


def write(table, folder, files=3, groups=2):
    folder.mkdir(parents=True, exist_ok=True)
    rows = -(-len(table) // files)
    for file in range(files):
        pq.write_table(table.slice(file * rows, rows), folder / f"{file:03}.parquet", row_group_size=-(-rows // groups))
    return folder


def source_in(folder, wanted=None):
    return open_source(str(folder), [str(folder)], wanted or Wanted(()), LIMITS)


class Apart(LocalParts):
    """Parts that are treated as a cluster's, without the processes."""

    distributed = True

    def map(self, job):
        return Apart([job(part) for part in self.parts])

    def split(self, job):
        return Apart([piece for part in self.parts for piece in job(part)])


def train_whole(table, **options):
    return train(table_from_arrow(table), TrainOptions(target="late", **options), "model", LIMITS, lambda _: None)


def train_on(parts, head, progress=lambda _: None, **options):
    return train_in_parts(parts, head, TrainOptions(target="late", **options), "model", LIMITS, progress)


def train_apart(folder, **options):
    source = source_in(folder, wanted_for_training(TrainOptions(target="late", **options)))
    return train_on(Apart(source.parts(ONE_GROUP)), source.head(), **options)


def assert_same_fit(found, expected):
    """Each is a model, as JSON."""
    assert [each["term"] for each in found["coefficients"]] == [each["term"] for each in expected["coefficients"]]
    for figure in ("estimate", "std_error"):
        one, other = (np.array([row[figure] for row in each["coefficients"]], float) for each in (found, expected))
        np.testing.assert_allclose(one, other, rtol=0, atol=1e-8)
    for key in ("row_count", "excluded", "positive", "negative"):
        assert found[key] == expected[key]
    assert found["fit"]["method"] == expected["fit"]["method"]
    assert found["training"]["confusion_matrix"] == expected["training"]["confusion_matrix"]
