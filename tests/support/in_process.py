"""Training and reading without a server."""

from oddsmith.core.parts import LocalParts
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import TrainOptions
from oddsmith.store.ids import new_id
from oddsmith.training.pipeline import train
from tests.support.files import as_parquet, read


def table_from_arrow(table):
    return read(as_parquet(table))


def train_table(table, limits=None, **options):
    return train(LocalParts([table]), table, TrainOptions(**options), new_id(), limits or Limits(), lambda _: None)
