"""Predictions, outcomes, the view of cases, and the daily roll-ups."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "predictions",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("row_id", sa.Text, nullable=False),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("probability", sa.Double, nullable=False),
        sa.Column("threshold", sa.Double, nullable=False),
        sa.Column("inputs", sa.Text, nullable=False),
        sa.Column("timezone", sa.Text),
    )
    op.create_index("predictions_by_row_id", "predictions", ["alias", "row_id", "at"])
    op.create_index("predictions_by_time", "predictions", ["alias", "at"])
    op.create_table(
        "outcomes",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("row_id", sa.Text, primary_key=True),
        sa.Column("positive", sa.Boolean, nullable=False),
        sa.Column("recorded_at", sa.DateTime, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "days",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("changes", sa.BigInteger, nullable=False),
        sa.Column("answered_on", sa.Date),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "summaries",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("changes", sa.BigInteger, nullable=False),
        sa.Column("cases", sa.BigInteger, nullable=False),
        sa.Column("with_outcome", sa.BigInteger, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )
    op.execute(
        """
        CREATE VIEW cases AS
        SELECT p.id, p.alias, p.row_id, p.at, p.recorded_at, p.model, p.probability, p.threshold, p.inputs, p.timezone,
               o.positive
        FROM predictions p
        LEFT JOIN outcomes o ON o.alias = p.alias AND o.row_id = p.row_id
        WHERE NOT EXISTS (
            SELECT 1 FROM predictions earlier
            WHERE earlier.alias = p.alias AND earlier.row_id = p.row_id
              AND earlier.at <= p.at AND (earlier.at < p.at OR earlier.id < p.id)
        )
        """
    )
