"""The whole query: signals from the input, log-odds from the signals, then the probability and the label."""

from textwrap import indent

from sqlglot import exp

from oddsmith.export.sql.dialects import Writer
from oddsmith.export.sql.signals import read_signals
from oddsmith.export.sql.terms import lookup_term, slope_term
from oddsmith.schemas.base import Label
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import SqlDialect
from oddsmith.schemas.scoring import ModelFile

LOG_ODDS_BOUND = 700
"""PostgreSQL raises an error where EXP leaves the range of a double, a little beyond this."""

MAX_SUMMANDS = 64
"""SQLite and DuckDB refuse an expression over 1,000 deep, so longer sums are bracketed in runs of this length."""


def export_sql(file: ModelFile, dialect: SqlDialect) -> str:
    """A query that gives each row of the table `input` its `label` and `probability`."""
    writer, scoring, model = Writer(dialect), file.scoring, file.model
    signals = read_signals(scoring.encodings, model.options.missing or (), writer)
    terms = [
        writer.inline(exp.cast(writer.number(scoring.intercept), "double")),
        *(slope_term(slope, signals, writer) for slope in scoring.slopes),
        *(lookup_term(lookup, signals, writer) for lookup in scoring.lookups),
    ]
    columns = [exp.alias_(value, name) for signal in signals.values() for name, value in signal.columns.items()]
    probability, label = _free_name("probability", model), _free_name("label", model)

    flagged = exp.GTE(this=exp.column(probability), expression=writer.number(model.threshold))
    decision = exp.case().when(flagged, _label(model.positive, writer)).else_(_label(model.negative, writer))
    scored = _scored(_sigmoid(terms, writer), probability, columns, writer)
    # Ours come before the input's columns: of two columns with one name, SQLite and DuckDB read the first.
    query = exp.select(exp.alias_(decision, label), exp.Star()).from_(scored.subquery("scored", copy=False), copy=False)
    return f"-- Oddsmith model {model.id!a}. Name your table or view `input`.\n{writer.render(query)}\n"


def _scored(probability: exp.Expr, name: str, signals: list[exp.Expr], writer: Writer) -> exp.Select:
    """The probability beside the input's columns, without the signals that led to it."""
    if writer.dialect in ("postgres", "sqlite"):
        # These cannot leave columns out of `*`, so the signals live in a subquery for each row.
        row = exp.Select(expressions=signals or [exp.Literal.number(1)])
        if writer.dialect == "postgres":
            row = row.offset(0, copy=False)  # keeps the planner from working a signal out again at each use
        value = exp.Select(expressions=[probability]).from_(row.subquery("signals", copy=False), copy=False)
        return exp.Select(expressions=[exp.Alias(this=exp.Subquery(this=value), alias=name), exp.Star()]).from_("input")
    rows = exp.Select(expressions=[exp.Star(), *signals]).from_("input", copy=False)
    inputs = exp.Star(except_=[exp.column(signal.alias) for signal in signals])
    return exp.Select(expressions=[exp.alias_(probability, name), inputs]).from_(rows.subquery("signals"), copy=False)


def _sigmoid(summands: list[str], writer: Writer) -> exp.Expr:
    """sqlglot would print the whole sum on one line, so its terms are laid out here, one under the other."""
    while True:
        runs = (summands[start : start + MAX_SUMMANDS] for start in range(0, len(summands), MAX_SUMMANDS))
        summands = ["(\n" + indent("\n+ ".join(run), "  ") + "\n)" for run in runs]
        if len(summands) == 1:
            break
    least, greatest = ("MIN", "MAX") if writer.dialect == "sqlite" else ("LEAST", "GREATEST")
    return exp.Var(this=f"1 / (1 + EXP(-{greatest}(-{LOG_ODDS_BOUND}, {least}({LOG_ODDS_BOUND}, {summands[0]}))))")


def _free_name(name: str, model: Model) -> str:
    """`name`, or `predicted_name` if the training table had a column called that."""
    columns = [model.target, *(column.name for column in model.excluded)]
    columns += [column for feature in model.features for column in feature.columns]
    while name in {column.casefold() for column in columns}:
        name = f"predicted_{name}"
    return name


def _label(label: Label, writer: Writer) -> exp.Expr:
    return writer.text(label) if isinstance(label, str) else exp.convert(label)
