"""The ledger's tables, as queries see them. `revisions/` makes them."""

from sqlalchemy import BigInteger, Boolean, Column, Date, DateTime, Double, LargeBinary, MetaData, Table, Text
from sqlalchemy.sql.schema import SchemaItem

REVISION = "1"
"""The newest in `revisions/`."""

metadata = MetaData()


def _prediction() -> list[SchemaItem]:
    return [
        Column("id", BigInteger, primary_key=True),
        Column("alias", Text),
        Column("row_id", Text),
        Column("at", DateTime),
        Column("recorded_at", DateTime),
        Column("model", Text),
        Column("probability", Double),
        Column("threshold", Double),
        Column("inputs", Text),
        Column("timezone", Text),
    ]


predictions = Table("predictions", metadata, *_prediction())

outcomes = Table(
    "outcomes",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("row_id", Text, primary_key=True),
    Column("positive", Boolean),
    Column("recorded_at", DateTime),
)

cases = Table("cases", metadata, *_prediction(), Column("positive", Boolean))
"""A view: each row id's first prediction, with its outcome."""

days = Table(
    "days",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("changes", BigInteger),
    Column("answered_on", Date),
)
"""`changes` rises with every write that bears on the day. `answered_on` was the alias's newest day when this one had
its first outcome, so that the usual wait is known even of predictions that were back-filled."""

summaries = Table(
    "summaries",
    metadata,
    Column("alias", Text, primary_key=True),
    Column("day", Date, primary_key=True),
    Column("changes", BigInteger),
    Column("cases", BigInteger),
    Column("with_outcome", BigInteger),
    Column("content", LargeBinary),
)
"""A day's roll-up, which is current while `changes` is the day's. Any row may be deleted: it is then made again."""
