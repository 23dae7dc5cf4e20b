"""The few operations that each database spells in its own way, and how values get into a query safely."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce

from sqlglot import exp, parse_one

from oddsmith.cells.text import BLANKS, SOFT_BLANKS
from oddsmith.schemas.options import SqlDialect

NUMERAL = "^-?(0|[1-9][0-9]{0,99})([.][0-9]{1,99})?(e[-+][0-9]{1,2})?$"
"""A level that is a number, which 003 is not. The bounds keep it within the range of a double."""
HAS_OFFSET = ":[0-9.]+ ?(Z|UTC|[-+][0-9:]+)$"
PLAIN = "^ *([-+]?[0-9.]+([eE][-+]?[0-9]+)?|NaN) *$"


@dataclass(frozen=True)
class Recipes:
    """SQL fragments, in which `:x`, `:y` and `:z` stand for the arguments."""

    number: str
    """A column as a double, with NaN as null. A single-precision 0.1 is read by its digits, as predict reads it."""
    numeral: str
    """The folded text :x of the cell :y as a double, or null if it is no plain number."""
    weekday: str
    """0 for Monday to 6."""
    hour: str
    month: str
    """1 to 12."""
    seconds: str
    """Whole seconds since 1970."""
    instant: str
    """The same on the clock of UTC, for a timestamp that has a zone or an offset; null for any other."""
    timestamp: str
    """Such seconds as a timestamp without a zone."""
    on_clock: str | None
    """The instant :x as seconds on the clock of the zone :y. None for a database that knows no zones."""
    is_date: str | None = None
    """Null for what is no date, in a database that would read it all the same."""
    duration: str | None = None
    """An interval, a time or such text as seconds; null for a number."""
    translate: str = "TRANSLATE(:x, :y, :z)"
    """:x with each letter of :y replaced by the letter at the same place in :z."""


POSTGRES = Recipes(
    number="""
        CASE CAST(:x AS TEXT) WHEN 'NaN' THEN NULL WHEN 'true' THEN 1 WHEN 'false' THEN 0
        ELSE CAST(CAST(:x AS TEXT) AS DOUBLE PRECISION) END""",
    numeral=f"CASE WHEN :x ~ '{NUMERAL}' THEN CAST(:x AS DOUBLE PRECISION) END",
    weekday="EXTRACT(ISODOW FROM CAST(:x AS TIMESTAMP)) - 1",
    hour="EXTRACT(HOUR FROM CAST(:x AS TIMESTAMP))",
    month="EXTRACT(MONTH FROM CAST(:x AS TIMESTAMP))",
    seconds="CAST(FLOOR(EXTRACT(EPOCH FROM CAST(:x AS TIMESTAMP))) AS DOUBLE PRECISION)",
    instant=f"""
        CASE WHEN CAST(:x AS TEXT) ~ '{HAS_OFFSET}'
        THEN CAST(FLOOR(EXTRACT(EPOCH FROM CAST(:x AS TIMESTAMPTZ))) AS DOUBLE PRECISION) END""",
    timestamp="TIMEZONE('UTC', TO_TIMESTAMP(:x))",
    on_clock="CAST(EXTRACT(EPOCH FROM TIMEZONE(:y, TO_TIMESTAMP(:x))) AS DOUBLE PRECISION)",
    duration=f"""
        CASE WHEN NOT CAST(:x AS TEXT) ~ '{PLAIN}'
        THEN CAST(EXTRACT(EPOCH FROM CAST(CAST(:x AS TEXT) AS INTERVAL)) AS DOUBLE PRECISION) END""",
)

DUCKDB = replace(
    POSTGRES,
    number="""
        NULLIF(CASE WHEN TYPEOF(:x) = 'FLOAT' THEN CAST(CAST(:x AS TEXT) AS DOUBLE) ELSE CAST(:x AS DOUBLE) END,
        CAST('NaN' AS DOUBLE))""",
    numeral=f"CASE WHEN REGEXP_MATCHES(:x, '{NUMERAL}') THEN TRY_CAST(:x AS DOUBLE) END",
    instant=f"""
        CASE WHEN REGEXP_MATCHES(CAST(:x AS TEXT), '{HAS_OFFSET}') THEN FLOOR(EPOCH(CAST(:x AS TIMESTAMPTZ))) END""",
    duration=f"""
        CASE WHEN NOT REGEXP_MATCHES(CAST(:x AS TEXT), '{PLAIN}') THEN EPOCH(CAST(CAST(:x AS TEXT) AS INTERVAL)) END""",
)

# SQLite keeps dates as ISO text, whose first 19 characters are the clock as written, without its zone.
# It would also read "now", a day's number and the 30th of February, which do not come back from DATE as they went in.
SQLITE = Recipes(
    number="CASE WHEN CAST(:x AS REAL) = :x AND ABS(CAST(:x AS REAL)) <= 1e100 THEN CAST(:x AS REAL) END",
    numeral="""
        CASE WHEN TYPEOF(:y) = 'real' THEN :y
        WHEN CAST(:x AS REAL) = :x AND :x GLOB '[-0-9]*' AND :x GLOB '*[0-9]'
            AND NOT LTRIM(:x, '-') GLOB '0[0-9]*' AND NOT :x GLOB '*e[0-9]*' THEN CAST(:x AS REAL) END""",
    weekday="(CAST(STRFTIME('%w', SUBSTR(:x, 1, 19)) AS INTEGER) + 6) % 7",
    hour="CAST(STRFTIME('%H', SUBSTR(:x, 1, 19)) AS INTEGER)",
    month="CAST(STRFTIME('%m', SUBSTR(:x, 1, 19)) AS INTEGER)",
    seconds="CAST(STRFTIME('%s', SUBSTR(:x, 1, 19)) AS REAL)",
    is_date="CASE WHEN DATE(SUBSTR(:x, 1, 10), '+0 days') = SUBSTR(:x, 1, 10) THEN DATE(SUBSTR(:x, 1, 19)) END",
    instant="""
        CASE WHEN :x GLOB '*:*Z' OR :x GLOB '*:*[-+][0-9][0-9]:[0-9][0-9]' THEN CAST(STRFTIME('%s', :x) AS REAL)
        WHEN :x GLOB '*:*[-+][0-9][0-9]' THEN CAST(STRFTIME('%s', :x || ':00') AS REAL) END""",
    timestamp="DATETIME(:x, 'unixepoch')",
    on_clock=None,
    duration="""
        CASE WHEN :x GLOB '*[0-9]:[0-9][0-9]*' AND NOT :x GLOB '*[a-z]*'
        THEN (CASE WHEN :x GLOB '-*' THEN -1 ELSE 1 END)
        * (3600 * ABS(CAST(:x AS REAL)) + 60 * CAST(SUBSTR(:x, INSTR(:x, ':') + 1, 2) AS REAL)
            + CAST(SUBSTR(:x, INSTR(:x, ':') + 4) AS REAL)) END""",
    translate="""(
        WITH RECURSIVE steps(place, so_far) AS (
            SELECT 1, :x
            UNION ALL
            SELECT place + 1, REPLACE(so_far, SUBSTR(:y, place, 1), SUBSTR(:z, place, 1))
            FROM steps WHERE place <= LENGTH(:y))
        SELECT so_far FROM steps ORDER BY place DESC LIMIT 1)""",
)

RECIPES: dict[SqlDialect, Recipes] = {
    "postgres": POSTGRES,
    "sqlite": SQLITE,
    "duckdb": DUCKDB,
    "bigquery": Recipes(
        number="IF(IS_NAN(CAST(:x AS FLOAT64)), NULL, CAST(:x AS FLOAT64))",
        numeral=f"IF(REGEXP_CONTAINS(:x, '{NUMERAL}'), SAFE_CAST(:x AS FLOAT64), NULL)",
        weekday="MOD(EXTRACT(DAYOFWEEK FROM CAST(:x AS DATETIME)) + 5, 7)",
        hour="EXTRACT(HOUR FROM CAST(:x AS DATETIME))",
        month="EXTRACT(MONTH FROM CAST(:x AS DATETIME))",
        seconds="UNIX_SECONDS(TIMESTAMP(CAST(:x AS DATETIME)))",
        instant=f"IF(REGEXP_CONTAINS(CAST(:x AS STRING), '{HAS_OFFSET}'), UNIX_SECONDS(CAST(:x AS TIMESTAMP)), NULL)",
        timestamp="DATETIME(TIMESTAMP_SECONDS(CAST(:x AS INT64)))",
        on_clock="UNIX_SECONDS(TIMESTAMP(DATETIME(TIMESTAMP_SECONDS(CAST(:x AS INT64)), :y)))",
    ),
    "snowflake": Recipes(
        number="NULLIF(CAST(:x AS DOUBLE), CAST('NaN' AS DOUBLE))",
        numeral=f"IFF(REGEXP_LIKE(:x, '{NUMERAL}'), TRY_TO_DOUBLE(:x), NULL)",
        weekday="DAYOFWEEKISO(CAST(:x AS TIMESTAMP_NTZ)) - 1",
        hour="HOUR(CAST(:x AS TIMESTAMP_NTZ))",
        month="MONTH(CAST(:x AS TIMESTAMP_NTZ))",
        seconds="CAST(DATE_PART(EPOCH_SECOND, CAST(:x AS TIMESTAMP_NTZ)) AS DOUBLE)",
        instant=f"""
            IFF(REGEXP_LIKE(CAST(:x AS TEXT), '.*{HAS_OFFSET}'),
            DATE_PART(EPOCH_SECOND, CAST(:x AS TIMESTAMP_TZ)), NULL)""",
        timestamp="TO_TIMESTAMP_NTZ(CAST(:x AS BIGINT))",
        on_clock="DATE_PART(EPOCH_SECOND, CONVERT_TIMEZONE('UTC', :y, TO_TIMESTAMP_NTZ(CAST(:x AS BIGINT))))",
    ),
}

_UNPRINTABLE = re.compile("([\\\\\x00-\x1f\x7f-\xa0\u2028\u2029\u3000])")


@dataclass(frozen=True)
class Writer:
    """Makes expressions for one dialect. Users' names and levels enter a query only through `column` and `text`."""

    dialect: SqlDialect

    @property
    def recipes(self) -> Recipes:
        return RECIPES[self.dialect]

    def fill(self, recipe: str, *arguments: exp.Expr) -> exp.Expr:
        named = dict(zip("xyz", arguments, strict=False))
        parsed = parse_one(recipe, dialect=self.dialect)
        return parsed.transform(lambda node: named[node.name].copy() if isinstance(node, exp.Placeholder) else node)

    def or_error(self, value: exp.Expr, name: str, kind: str, gaps: Iterable[str], words: bool) -> exp.Expr:
        """The value read from a column. SQLite alone gives null for text that it cannot read, and is made to fail.

        `gaps` are further texts that mean no value. With `words`, so does any text that has no digit.
        """
        if self.dialect != "sqlite":
            return value
        cell, texts = self.column(name), sorted({*BLANKS, *SOFT_BLANKS, *(each.strip().lower() for each in gaps)})
        is_gap = exp.In(this=self.fill("LOWER(TRIM(:x))", cell), expressions=list(map(self.text, texts)))
        unreadable = self.fill("NOT :y AND :x GLOB '*[0-9]*'" if words else "NOT :y", cell, is_gap)
        # Only a trigger can raise an error. A bad JSON path comes nearest, since its error quotes it.
        failure = self.fill("JSON_TYPE('{}', :y || :x)", cell, self.text(f"column {name} needs {kind}, but holds "))
        return self.fill("COALESCE(:x, CASE WHEN :y THEN :z END)", value, unreadable, failure)

    def column(self, name: str) -> exp.Expr:
        """Always qualified: SQLite would take a bare quoted name that matches no column for a string."""
        return exp.Column(this=exp.to_identifier(name, quoted=True), table=exp.to_identifier("input"))

    def text(self, value: str) -> exp.Expr:
        """Backslashes and invisible characters go by code point, which no server setting or editor reads otherwise."""
        by_code_point = "CHAR" if self.dialect == "sqlite" else "CHR"
        pieces: list[exp.Expr] = [
            exp.Anonymous(this=by_code_point, expressions=[exp.Literal.number(ord(piece))])
            if _UNPRINTABLE.fullmatch(piece)
            else exp.Literal.string(piece)
            for piece in _UNPRINTABLE.split(value)
            if piece or not value
        ]
        return reduce(lambda left, right: exp.DPipe(this=left, expression=right), pieces)

    def number(self, value: float) -> exp.Expr:
        """To the last bit. DuckDB needs an exponent, or it reads a decimal of limited precision."""
        digits = repr(float(value))
        digits = digits + "e0" if self.dialect == "duckdb" and "e" not in digits else digits.removesuffix(".0")
        return exp.Literal(this=digits, is_string=False)

    def inline(self, expression: exp.Expr) -> str:
        """On one line. That is safe to indent, since `text` leaves no line end in a literal."""
        return expression.sql(self.dialect, copy=False)

    def render(self, expression: exp.Expr) -> str:
        return expression.sql(self.dialect, pretty=True, max_text_width=100, copy=False)
