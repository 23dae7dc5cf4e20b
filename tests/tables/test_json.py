import json

import pytest

from oddsmith.errors import MissingColumn, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables import split_json
from oddsmith.tables.formats.uniform_lines import uniform_lines
from tests.support.files import read, records


def split(document):
    return split_json(document if isinstance(document, bytes) else json.dumps(document).encode(), Limits())


def test_options_are_split_from_the_table():
    for table_part in ({"rows": [{"a": 1, "b": "x"}]}, {"columns": {"a": [1], "b": ["x"]}}):
        options, table = split(table_part | {"threshold": 0.3})
        assert (options, table.names, records(table)) == ({"threshold": 0.3}, ["a", "b"], [[1, "x"]])
        assert (table.keyed, table.line(0)) == ("rows" in table_part, None)
    assert split({"source": "x"}) == ({"source": "x"}, None)


def test_keys_match_in_any_case_and_may_be_absent():
    _, table = split({"rows": [{"Weight": 1, "b": None}, {"weight ": 2}, {}]})
    assert table.get("WEIGHT") is table.get("weight")
    assert (table.names, table.get("weight").cells, table.get("b").absent) == (["Weight", "b"], [1, 2, None], [1, 2])
    assert (table.get("c"), table.find(" B")) == (None, "b")


def test_a_key_sent_twice_in_one_row_is_refused():
    _, table = split({"rows": [{"a": 1, "A": 2}]})
    with pytest.raises(UnreadableTable, match='both "a" and "A"'):
        records(table)


def test_no_rows_have_every_column():
    assert split({"rows": []})[1].column("a").cells == []


@pytest.mark.parametrize(
    ("sent", "name", "nearest"),
    [("wieght", "weight", "wieght"), ("Weight Kg", "weight_kg", "Weight Kg"), ("weight", "weight_in_gms", "weight"),
     ("ger", "gre", "ger"), ("carrier", "weight", None)],
)  # fmt: skip
def test_the_nearest_name(sent, name, nearest):
    _, table = split({"rows": [{sent: 1, "other": 2}]})
    assert (table.nearest(name), table.nearest(name, besides=[sent])) == (nearest, None)
    with pytest.raises(MissingColumn) as refusal:
        table.column(name)
    assert (refusal.value.errors[0]["column"], refusal.value.errors[0]["value"]) == (name, nearest)


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (b"", "not valid"),
        (b'{"rows": [{"a": NaN}]}', "send null"),
        (b'{"rows":\n[{"a": 1},]}', "line 2"),
        (b"[" * 100_000, "nested"),
        (b'{"rows": [{"a": ' + b"[" * 2000 + b"]" * 2000 + b"}]}", "nested"),
        (b"5", "JSON object"),
        ({"rows": {"a": 1}}, "even for one row"),
        ({"rows": [{"a": 1}, [1]]}, "Each row"),
        ({"rows": [], "columns": {}}, "not both"),
        ({"columns": {"a": 1}}, "object of lists"),
        ({"columns": {"a": [1], "b": []}}, "equally long"),
        ({"columns": {"a": [1], "A": [2]}}, "both named"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_json_is_explained(document, cause):
    with pytest.raises(UnreadableTable, match=cause):
        split(document)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    ['{"a": 1}\r\n\r\n{"a": "é"}', '[{"a": 1},\n{"a": "é"}]', '{"rows": [{"a": 1}\n,{"a": "é"}]}\n',
     '{\n"columns": {"a": [1, "é"]}}'],
)  # fmt: skip
def test_a_json_file_of_any_shape(text, encoding):
    assert records(read(text.encode(encoding), "a")) == [[1], ["é"]]


def test_json_lines_know_their_lines(tmp_path):
    assert records(read('{"rows": 5}\n', "rows")) == [[5]]
    path = tmp_path / "file"
    path.write_text('{"a": 1}\n\n{"a": 2}\n')
    assert read(path, "a").line(1) == 3
    for bad in ('{"a": ', "[2]"):
        with pytest.raises(UnreadableTable) as refusal:
            read('{"a": 1}\n\n' + bad, "a", media_type="application/x-ndjson")
        assert refusal.value.errors[0]["line"] == 3


@pytest.mark.parametrize("line", ["```json", "// rows"])
def test_json_under_a_fence_or_comment_is_not_taken_for_csv(line):
    with pytest.raises(UnreadableTable, match="JSON is not valid on line 1"):
        read(line + '\n{"a": 1, "b": 2}\n', "a")


def test_options_inside_a_file_are_not_ignored():
    with pytest.raises(UnreadableTable, match="threshold"):
        read('{"rows": [{"a": 1}], "threshold": 0.1}', "a")


def many_lines(last):
    rows = [{"n": n, "x": n / 4, "at": f"2026-03-04 10:{n % 60:02}:00", "b": n % 3 == 0 or None} for n in range(5000)]
    return "\n".join([*map(json.dumps, rows), last]).encode()


@pytest.mark.parametrize(
    ("last", "quick"),
    [
        ('{"b": null, "n": null, "x": 0.1, "at": "null: \\u00e9"}', True),
        ('{"n": 1, "x": 1, "at": "a:b"}', False),
        ('{"n": 1.5, "x": 1, "at": "a", "b": true}', False),
        ('{"n": 1, "x": 9007199254740993, "at": "a", "b": true}', False),
        ('{"n": 89014103211118510720, "x": 1, "at": "a", "b": true}', False),
        ('{"n": 1, "x": 1, "at": "a", "b": true, "N": 2}', False),
        ('{"n": 1, "x": NaN, "at": "a", "b": true}', False),
        ('{"n": 1, "x": 1, "at": 3, "b": true}', False),
        ('{"n": 1, "x": 1, "at": "\\ud800", "b": true}', False),
        ('\n{"n": 1, "x": 1, "at": "a", "b": true}', False),
        ("null", False),
    ],
)
def test_uniform_lines_give_the_cells_of_the_general_reader_or_nothing(last, quick):
    content = many_lines(last)
    table = uniform_lines(content, Limits())
    assert (table is not None) == quick
    if table:
        rows = list(map(json.loads, content.splitlines()))
        assert {name: table.column(name).values() for name in table.names} == {
            name: [row[name] for row in rows] for name in rows[0]
        }
