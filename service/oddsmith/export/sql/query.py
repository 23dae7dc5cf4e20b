"""The whole query: signals from the input, log-odds from the signals, then the probability and the label."""

from sqlglot import exp

from oddsmith.export.sql.dialects import Writer
from oddsmith.export.sql.groups import log_odds
from oddsmith.export.sql.signals import read_signals
from oddsmith.schemas.base import Label
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import SqlDialect
from oddsmith.schemas.scoring import ModelFile

LOG_ODDS_BOUND = 700
"""PostgreSQL raises an error where EXP leaves the range of a double, a little beyond this."""


def export_sql(file: ModelFile, dialect: SqlDialect) -> str:
    """A query that gives each row of the table `input` its `label` and `probability`."""
    writer, scoring, model = Writer(dialect), file.scoring, file.model
    signals = read_signals(scoring.encodings, model.options.missing or (), writer)
    layers, total = log_odds(scoring, signals, writer)
    columns = [exp.alias_(value, name) for signal in signals.values() for name, value in signal.columns.items()]
    computed = [[exp.alias_(exp.Var(this=value), name) for name, value in layer.items()] for layer in layers]
    probability, label = _free_name("probability", model), _free_name("label", model)

    flagged = exp.GTE(this=exp.column(probability), expression=writer.number(model.threshold))
    decision = exp.case().when(flagged, _label(model.positive, writer)).else_(_label(model.negative, writer))
    scored = _scored(_sigmoid(total, writer), probability, [columns, *computed], writer)
    # Ours come before the input's columns: of two columns with one name, SQLite and DuckDB read the first.
    query = exp.select(exp.alias_(decision, label), exp.Star()).from_(scored.subquery("scored", copy=False), copy=False)
    return f"-- Oddsmith model {model.id!a}. Name your table or view `input`.\n{writer.render(query)}\n"


def _scored(probability: exp.Expr, name: str, layers: list[list[exp.Expr]], writer: Writer) -> exp.Select:
    """The probability beside the input's columns, without the layers of columns that led to it."""
    named = list(zip(layers, ("signals", "effects", "twins"), strict=False))
    if writer.dialect in ("postgres", "sqlite"):
        # These cannot leave columns out of `*`, so the layers live in a subquery for each row.
        below = None
        for columns, alias in named:
            rows = exp.Select(expressions=[exp.Star()] * (alias == "twins") + columns or [exp.Literal.number(1)])
            rows = rows if below is None else rows.from_(below, copy=False)
            rows = rows.limit(1, copy=False).offset(0, copy=False)  # or a column is worked out again at each use
            below = rows.subquery(alias, copy=False)
        value = exp.Select(expressions=[probability]).from_(below or "", copy=False)
        return exp.Select(expressions=[exp.Alias(this=exp.Subquery(this=value), alias=name), exp.Star()]).from_("input")
    source: exp.Expr = exp.to_table("input")
    for columns, alias in named:
        source = exp.Select(expressions=[exp.Star(), *columns]).from_(source, copy=False).subquery(alias, copy=False)
    inputs = exp.Star(except_=[exp.column(column.alias) for columns in layers for column in columns])
    return exp.Select(expressions=[exp.alias_(probability, name), inputs]).from_(source, copy=False)


def _sigmoid(total: str, writer: Writer) -> exp.Expr:
    least, greatest = ("MIN", "MAX") if writer.dialect == "sqlite" else ("LEAST", "GREATEST")
    return exp.Var(this=f"1 / (1 + EXP(-{greatest}(-{LOG_ODDS_BOUND}, {least}({LOG_ODDS_BOUND}, {total}))))")


def _free_name(name: str, model: Model) -> str:
    """`name`, or `predicted_name` if the training table had a column called that."""
    columns = [model.target, *(column.name for column in model.excluded)]
    columns += [column for feature in model.features for column in feature.columns]
    while name in {column.casefold() for column in columns}:
        name = f"predicted_{name}"
    return name


def _label(label: Label, writer: Writer) -> exp.Expr:
    return writer.text(label) if isinstance(label, str) else exp.convert(label)
