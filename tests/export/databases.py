"""Real databases behind one function: load a typed table named `input`, run a query, and give its rows as dicts."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import date

import duckdb
import psycopg
import pytest

from tests.support.postgres import start_postgres

POSITION = "row_position"


class Database:
    def __init__(self, dialect, connect, placeholder):
        self.dialect, self._connect, self._placeholder = dialect, connect, placeholder

    def run(self, query, columns, types):
        """`types` has each column's SQL type. The rows come back in the order given."""
        count = len(next(iter(columns.values())))
        columns, types = {POSITION: range(count), **columns}, {POSITION: "INTEGER", **types}
        definitions = ", ".join('"{}" {}'.format(name.replace('"', '""'), types[name]) for name in columns)
        rows = [[self._stored(cell) for cell in row] for row in zip(*columns.values(), strict=True)]
        with closing(self._connect()) as connection:
            cursor = connection.cursor()
            cursor.execute(f"CREATE TEMPORARY TABLE input ({definitions})")
            cursor.executemany(f"INSERT INTO input VALUES ({', '.join([self._placeholder] * len(columns))})", rows)
            cursor.execute(query)
            self.names = [column[0] for column in cursor.description]
            # Reversed, so that of two columns with one name the first is kept.
            found = [dict(reversed(list(zip(self.names, row, strict=True)))) for row in cursor.fetchall()]
        return sorted(found, key=lambda row: row[POSITION])

    def _stored(self, cell):
        return cell.isoformat() if self.dialect == "sqlite" and isinstance(cell, date) else cell


def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        if not connection.execute("SELECT sqlite_compileoption_used('ENABLE_MATH_FUNCTIONS')").fetchone()[0]:
            pytest.skip("this Python's SQLite was built without EXP")
    return Database("sqlite", lambda: sqlite3.connect(":memory:"), "?")


def duck():
    return Database("duckdb", lambda: duckdb.connect(config={"threads": 1}), "?")


@contextmanager
def postgres():
    with start_postgres() as server:
        yield Database("postgres", lambda: psycopg.connect(server.url("postgres")), "%s")
