"""Tables in parts, and ways to train on them."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from oddsmith.core.parts import LocalParts, condensed
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import TrainOptions
from oddsmith.tables import RequiredColumns
from oddsmith.tables.sources.source import open_source
from oddsmith.training.pipeline import required_columns, train
from tests.support.in_process import table_from_arrow, train_table

LIMITS = Limits()
ONE_GROUP = 1
"""A part size that makes each row group a part."""


def write(table, folder, files=3, groups=2):
    folder.mkdir(parents=True, exist_ok=True)
    rows = -(-len(table) // files)
    for file in range(files):
        pq.write_table(table.slice(file * rows, rows), folder / f"{file:03}.parquet", row_group_size=-(-rows // groups))
    return folder


def source_in(folder, wanted=None):
    return open_source(str(folder), [str(folder)], wanted or RequiredColumns(()), LIMITS)


class Apart(LocalParts):
    """Parts that are treated as a cluster's, without the processes."""

    distributed = True

    def total(self, job):
        return super().total(lambda part: condensed(job(part)))

    def map(self, job):
        return Apart([job(part) for part in self.parts])

    def split(self, job):
        return Apart([piece for part in self.parts for piece in job(part)])


def train_whole(table, **options):
    return train_table(table_from_arrow(table), target="late", **options)


def train_on(parts, head, progress=lambda _: None, **options):
    return train(parts, head, TrainOptions(target="late", **options), "model", LIMITS, progress)


def train_apart(folder, **options):
    source = source_in(folder, required_columns(TrainOptions(target="late", **options)))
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
    assert found["training"]["confusion_matrix"] == pytest.approx(expected["training"]["confusion_matrix"], rel=1e-12)
