"""PostgreSQL must not compare every recorded row with every other."""

import re

import psycopg
import sqlalchemy as sa

from oddsmith.store.ledger.database import Database
from oddsmith.store.ledger.queries import Ledger
from oddsmith.store.ledger.records import Span, stamp_now
from tests.support.postgres import start_postgres

ROWS = 1000


def test_an_alias_that_is_newer_than_the_statistics():
    with start_postgres() as postgres, psycopg.connect(url := postgres.new_database(), autocommit=True) as own:
        ledger, at, sent = Ledger(Database(url)), stamp_now(), []
        for alias in ("old", "new"):
            own.execute("ANALYZE")
            ledger.append([(alias, str(row), at, at, "model", 0.5, 0.5, "{}", None) for row in range(ROWS)], 5)
            ledger.set_outcomes(alias, dict.fromkeys(map(str, range(ROWS)), True))

        def note(connection, cursor, statement, parameters, *_):
            sent.append(psycopg.ClientCursor(own).mogrify(statement, parameters))

        sa.event.listen(sa.Engine, "before_cursor_execute", note)
        try:
            assert ledger.count_unlabelled("new", Span()) == 0
        finally:
            sa.event.remove(sa.Engine, "before_cursor_execute", note)
        plan = str(own.execute(f"EXPLAIN ANALYZE {sent[-1]}").fetchall())
        handled = [float(rows) * int(loops) for rows, loops in re.findall(r"rows=([\d.]+) loops=(\d+)", plan)]
        assert ROWS <= max(handled) < 10 * ROWS
