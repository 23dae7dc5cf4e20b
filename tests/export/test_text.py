"""Names, levels and labels stay text, and every dialect's query is well formed."""

from typing import get_args

import pytest
from sqlglot import exp, parse

from oddsmith.export.sql.query import export_sql
from oddsmith.schemas.options import SqlDialect
from tests.export.models import TEXT, assert_agrees, category_model, orders_model, trained

AWKWARD = [
    "O'Brien",
    'say "when"',
    "back\\slash\\",
    "\\'); DROP TABLE input; --",
    "*/ `tick` /* \\`",
    "<script>alert(1)</script>",
    "two\nlines",
    "100% :x ? $1 {y}",
    "select",
]


def test_levels(database):
    probabilities = assert_agrees(database, category_model(AWKWARD), {"kind": [*AWKWARD, "other"]}, {"kind": TEXT})
    assert len(set(probabilities)) > 5


@pytest.mark.parametrize("name", AWKWARD)
def test_names_and_labels(database, name):
    columns = {name: ["a", "a", "a", "b", "b", "b"] * 3, "y": [name, name, "no", name, "no", "no"] * 3}
    file = trained(columns, positive=name)
    assert_agrees(database, file, {name: ["a", "b"]}, {name: TEXT})


@pytest.mark.parametrize("dialect", get_args(SqlDialect))
@pytest.mark.parametrize("name", AWKWARD)
def test_a_parser_reads_back_the_name_that_was_written(dialect, name):
    (query,) = parse(export_sql(category_model([*AWKWARD, 3, "Évry"], name), dialect), dialect=dialect)
    assert {column.name for column in query.find_all(exp.Column) if column.table == "input"} == {name}


@pytest.mark.parametrize("dialect", get_args(SqlDialect))
def test_the_query_reads_only_the_input(dialect):
    (query,) = parse(export_sql(orders_model(), dialect), dialect=dialect)
    assert isinstance(query, exp.Select)
    assert [table.name for table in query.find_all(exp.Table)] == ["input"]
    assert not list(query.find_all(exp.Placeholder))
