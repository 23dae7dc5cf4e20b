"""Every query on the ledger, each written once for both databases."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa

from oddsmith.store.ledger.database import Database
from oddsmith.store.ledger.records import Record, Span, stamp_now
from oddsmith.store.ledger.tables import cases, days, outcomes, predictions, summaries

STATEMENT_ROWS = 500
"""One statement for many rows, since a thread must win back the interpreter's lock after each."""
TRANSACTION_ROWS = 2000
"""A long job commits this many at a time, which holds predictions up for some milliseconds."""
FETCHED_ROWS = 20_000

_PREDICTION = tuple(predictions.c.keys()[1:])
_CHANGE = "ON CONFLICT (alias, day) DO UPDATE SET changes = days.changes + 1"
_REPLACE = "ON CONFLICT (alias, row_id) DO UPDATE SET positive = excluded.positive, recorded_at = excluded.recorded_at"

Rows = Sequence[Any]


class Day(NamedTuple):
    day: date
    changes: int
    answered_on: date | None
    is_summarised: bool
    cases: int
    with_outcome: int
    """These two are as of the last summary."""


class DayCounts(NamedTuple):
    day: date
    cases: int
    with_outcome: int
    positives: int
    expected: float
    """The positives among all the cases, by their probabilities."""


class Matches(NamedTuple):
    added: int
    changed: int
    unmatched: list[str]


class Ledger:
    """Every method blocks, and is safe to call from any thread, process or replica."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, records: Sequence[Record], patience: float) -> None:
        """One transaction, which waits so many seconds for a lock."""
        touched = {(record[0], record[2][:10]) for record in records}
        back_filled: dict[tuple[str, str], list[str]] = defaultdict(list)
        for record in records:
            if record[2] != record[3]:
                back_filled[record[0], record[2][:10]].append(record[1])
        for (alias, day), row_ids in back_filled.items():  # These may now come before what was a case's first.
            touched |= {(alias, str(later)) for later in self._days_after(alias, date.fromisoformat(day), row_ids)}
        with self._database.appending(patience) as cursor:
            self._insert(cursor, "predictions", _PREDICTION, records)
            self._touch(cursor, touched)

    def probe(self, patience: float) -> None:
        """A write that leaves nothing."""
        with self._database.appending(patience) as cursor:
            self._touch(cursor, {("", "1970-01-01")})
            cursor.execute("DELETE FROM days WHERE alias = ''")

    def give_way(self) -> None:
        self._database.give_way()

    def set_outcomes(self, alias: str, known: Mapping[str, bool]) -> Matches:
        """Keeps those whose row id has a prediction. What is stored already is only read."""
        added, changed, unmatched = 0, 0, list[str]()
        asked = cases.c.row_id.in_(sa.bindparam("row_ids", expanding=True))
        query = sa.select(cases.c.row_id, cases.c.at, cases.c.positive).where(*_chosen(cases, alias, Span()), asked)
        for row_ids in _batches(sorted(known)):
            with self._database.reading() as connection:
                found = connection.execute(query, {"row_ids": row_ids}).all()
            unmatched += set(row_ids).difference(row_id for row_id, _, _ in found)
            if news := [(row_id, at, before) for row_id, at, before in found if before != known[row_id]]:
                self._write_outcomes(alias, {row_id: known[row_id] for row_id, _, _ in news}, [at for _, at, _ in news])
                corrections = sum(before is not None for _, _, before in news)
                added, changed = added + len(news) - corrections, changed + corrections
        return Matches(added, changed, unmatched)

    def predictions(
        self, alias: str, row_id: str | None, span: Span, before: tuple[datetime, int] | None, limit: int | None
    ) -> Iterator[Rows]:
        """Newest first, each with `positive`. `before` is the time and the id of the last one already seen."""
        own = predictions.c
        joined = predictions.outerjoin(outcomes, (outcomes.c.alias == own.alias) & (outcomes.c.row_id == own.row_id))
        query = sa.select(predictions, outcomes.c.positive).select_from(joined)
        query = query.where(*_chosen(predictions, alias, span, row_id))
        if before:
            query = query.where(own.at <= before[0], (own.at < before[0]) | (own.id < before[1]))
        return self._stream(query.order_by(own.at.desc(), own.id.desc()).limit(limit))

    def labelled(self, alias: str, span: Span) -> Iterator[Rows]:
        """The cases that have an outcome, oldest first."""
        own = cases.c
        query = sa.select(own.row_id, own.at, own.inputs, own.timezone, own.positive)
        query = query.where(*_chosen(cases, alias, span), own.positive.is_not(None))
        return self._stream(query.order_by(own.at, own.id))

    def count_unlabelled(self, alias: str, span: Span) -> int:
        query = sa.select(sa.func.count()).where(*_chosen(cases, alias, span), cases.c.positive.is_(None))
        with self._database.reading() as connection:
            return connection.execute(query).scalar_one()

    def day_counts(self, alias: str, span: Span) -> list[DayCounts]:
        """Oldest first. They are counted from the cases, so they never lag as a summary may."""
        own, count = cases.c, sa.func.count
        day = sa.func.date(own.at, type_=sa.Date)
        query = sa.select(day, count(), count(own.positive), count().filter(own.positive), sa.func.sum(own.probability))
        query = query.where(*_chosen(cases, alias, span)).group_by(day).order_by(day)
        with self._database.reading() as connection:
            return [DayCounts(*row) for row in connection.execute(query)]

    def scores(self, alias: str, day: date) -> Iterator[Rows]:
        """The day's cases, as id, model, probability, threshold, and 1, 0 or -1 for an outcome that is not known."""
        own, start = cases.c, datetime.combine(day, time())
        outcome = sa.func.coalesce(sa.cast(own.positive, sa.Integer), -1)
        query = sa.select(own.id, own.model, own.probability, own.threshold, outcome)
        return self._stream(query.where(*_chosen(cases, alias, Span(start, start + timedelta(1)))))

    def inputs(self, ids: Sequence[int]) -> Rows:
        query = sa.select(predictions.c.inputs, predictions.c.timezone).where(predictions.c.id.in_(ids))
        with self._database.reading() as connection:
            return connection.execute(query).all()

    def aliases(self) -> list[str]:
        with self._database.reading() as connection:
            return list(connection.scalars(sa.select(days.c.alias).distinct()))

    def days(self, alias: str) -> list[Day]:
        """Oldest first."""
        own = summaries.c
        query = sa.select(days.c.day, days.c.changes, days.c.answered_on, own.changes, own.cases, own.with_outcome)
        query = query.select_from(days.outerjoin(summaries, (own.alias == days.c.alias) & (own.day == days.c.day)))
        with self._database.reading() as connection:
            rows = connection.execute(query.where(days.c.alias == alias).order_by(days.c.day)).all()
        return [Day(row[0], row[1], row[2], row[1] == row[3], row[4] or 0, row[5] or 0) for row in rows]

    def summaries(self, alias: str, wanted: Mapping[date, int]) -> dict[date, bytes]:
        """Those of these days that have seen at least so many changes."""
        own = summaries.c
        query = sa.select(own.day, own.changes, own.content).where(own.alias == alias, own.day.in_(list(wanted)))
        with self._database.reading() as connection:
            return {day: content for day, changes, content in connection.execute(query) if changes >= wanted[day]}

    def keep_summary(self, alias: str, day: Day, content: bytes) -> None:
        """Unless the day has changed meanwhile: it could then hold what has just been erased."""
        values = {"changes": day.changes, "cases": day.cases, "with_outcome": day.with_outcome, "content": content}
        insert = self._database.upsert(summaries).values(alias=alias, day=day.day, **values)
        latest = sa.select(days.c.changes).where(days.c.alias == alias, days.c.day == day.day).with_for_update()
        replacing = {name: insert.excluded[name] for name in values}
        with self._database.writing() as connection:
            if connection.scalar(latest) == day.changes:
                connection.execute(insert.on_conflict_do_update(index_elements=["alias", "day"], set_=replacing))

    def erase(self, alias: str, row_id: str | None, span: Span) -> tuple[int, int]:
        """Gives how many predictions and outcomes went."""
        own, erased, outcomes_erased = predictions.c, 0, 0
        query = sa.select(own.id, own.row_id).where(*_chosen(predictions, alias, span, row_id)).limit(STATEMENT_ROWS)
        while True:
            with self._database.writing() as connection:
                if not (found := connection.execute(query).all()):
                    return erased, outcomes_erased
                row_ids = list({each.row_id for each in found})
                touched = _days_of(connection, alias, row_ids)
                erased += connection.execute(predictions.delete().where(own.id.in_([row.id for row in found]))).rowcount
                theirs = outcomes.delete().where(outcomes.c.alias == alias, outcomes.c.row_id.in_(row_ids))
                outcomes_erased += connection.execute(theirs).rowcount
                self._touch(connection.connection.cursor(), {(alias, str(day)) for day in touched})
                connection.execute(summaries.delete().where(summaries.c.alias == alias, summaries.c.day.in_(touched)))
            self.give_way()

    def purge(self) -> None:
        """Follows `erase`."""
        self._database.purge()

    def _write_outcomes(self, alias: str, known: Mapping[str, bool], times: list[datetime]) -> None:
        moment, touched = stamp_now(), {at.date() for at in times}
        newest = sa.select(sa.func.max(days.c.day)).where(days.c.alias == alias)
        waiting = days.update().where(days.c.alias == alias, days.c.day.in_(touched), days.c.answered_on.is_(None))
        with self._database.writing() as connection:
            cursor = connection.connection.cursor()
            rows = [(alias, row_id, positive, moment) for row_id, positive in sorted(known.items())]
            self._insert(cursor, "outcomes", tuple(outcomes.c.keys()), rows, _REPLACE)
            self._touch(cursor, {(alias, str(day)) for day in touched})
            connection.execute(waiting.values(answered_on=connection.scalar(newest)))

    def _days_after(self, alias: str, day: date, row_ids: list[str]) -> set[date]:
        with self._database.reading() as connection:
            if connection.scalar(sa.select(days.c.day).where(days.c.alias == alias, days.c.day > day).limit(1)) is None:
                return set()
            return {each for batch in _batches(row_ids) for each in _days_of(connection, alias, batch) if each > day}

    def _touch(self, cursor: Any, touched: set[tuple[str, str]]) -> None:
        """In order, so that no two transactions wait for each other."""
        self._insert(cursor, "days", ("alias", "day", "changes"), [(*each, 1) for each in sorted(touched)], _CHANGE)

    def _insert(self, cursor: Any, table: str, columns: tuple[str, ...], rows: Rows, conflict: str = "") -> None:
        for batch in _batches(rows, STATEMENT_ROWS):
            statement = _insertion(table, columns, len(batch), conflict, self._database.placeholder)
            cursor.execute(statement, list(chain.from_iterable(batch)))

    def _stream(self, query: sa.Executable) -> Iterator[Rows]:
        with self._database.reading() as connection:
            yield from connection.execution_options(yield_per=FETCHED_ROWS).execute(query).partitions()


@lru_cache(maxsize=256)
def _insertion(table: str, columns: tuple[str, ...], count: int, conflict: str, placeholder: str) -> str:
    row = f"({', '.join([placeholder] * len(columns))})"
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES {', '.join([row] * count)} {conflict}"


def _batches(rows: Rows, size: int = TRANSACTION_ROWS) -> Iterator[Rows]:
    return (rows[start : start + size] for start in range(0, len(rows), size))


def _chosen(table: sa.Table, alias: str, span: Span, row_id: str | None = None) -> Iterator[sa.ColumnElement[bool]]:
    # Hidden from the planner: for an alias newer than its statistics, PostgreSQL picks a plan of quadratic cost.
    yield table.c.alias == sa.select(sa.literal(alias)).scalar_subquery()
    if row_id is not None:
        yield table.c.row_id == row_id
    if span.start:
        yield table.c.at >= span.start
    if span.end:
        yield table.c.at < span.end


def _days_of(connection: sa.Connection, alias: str, row_ids: Sequence[str]) -> set[date]:
    query = sa.select(predictions.c.at).where(*_chosen(predictions, alias, Span()), predictions.c.row_id.in_(row_ids))
    return {at.date() for at in connection.scalars(query)}
