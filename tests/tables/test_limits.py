"""Small files that ask for much are refused before they get it."""

import io
import json
import zipfile

import pyarrow as pa
import pytest

from oddsmith.errors import TooLarge, UnreadableTable
from oddsmith.schemas.limits import MIB, Limits
from oddsmith.tables import split_json
from tests.support.calls import problem
from tests.support.files import as_csv, as_json_lines, as_parquet, as_xlsx, read, records
from tests.support.servers import start_server

SMALL = Limits(max_memory_bytes=20 * MIB, max_file_bytes=10 * MIB, max_columns=50)


def workbook_with(rows_xml, texts_xml=None):
    """A workbook whose one sheet has this XML for its rows."""
    file = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(as_xlsx([["a"]]))) as model,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped,
    ):
        parts = {name: model.read(name) for name in model.namelist()}
        parts["xl/worksheets/sheet1.xml"] = f"<worksheet><sheetData>{rows_xml}</sheetData></worksheet>"
        parts["xl/sharedStrings.xml"] = texts_xml or "<sst><si><t>a</t></si></sst>"
        for name, content in parts.items():
            zipped.writestr(name, content)
    return file.getvalue()


HEADER = '<row r="1"><c r="A1" t="s"><v>0</v></c></row>'


@pytest.mark.parametrize("width", [50, 51])
def test_the_limit_on_columns_in_every_format(width):
    row = {f"c{n}": n for n in range(width)}
    columns = {name: [cell] for name, cell in row.items()}
    grid = [list(row), list(row.values())]
    for file in (
        as_csv(grid),
        as_xlsx(grid),
        as_parquet(columns),
        as_json_lines([row] * 2),
        json.dumps({"columns": columns}),
    ):
        if width == SMALL.max_columns:
            assert len(read(file, "c0", limits=SMALL).names) == width
        else:
            with pytest.raises(TooLarge, match="max_columns"):
                read(file, "c0", limits=SMALL)


def test_trailing_separators_do_not_count_as_columns():
    assert records(read("a,b" + "," * 16_000 + "\n1,2" + "," * 16_000, "a", limits=SMALL)) == [["1", "2"]]


def test_rows_with_ever_new_keys():
    _, table = split_json(json.dumps({"rows": [{f"k{n}": 1} for n in range(5000)]}).encode(), SMALL)
    with pytest.raises(TooLarge, match="max_columns"):
        table.get("k0")
    _, table = split_json(json.dumps({"rows": [{f"k{n % 50}": 1} for n in range(20_000)]}).encode(), SMALL)
    with pytest.raises(TooLarge, match="max_memory_bytes"):
        table.get("k0")


def test_json_that_parses_to_much_more_than_its_size():
    with pytest.raises(TooLarge, match="max_memory_bytes"):
        split_json(b'{"rows": [' + b"{}," * 200_000 + b"{}]}", SMALL)
    with pytest.raises(TooLarge, match="max_memory_bytes"):
        read(b"{}\n" * 200_000, "a", limits=SMALL)


def test_text_that_is_over_a_limit():
    with pytest.raises(TooLarge, match="max_file_bytes"):
        read(b"a\n" + b"1\n" * 6 * MIB, "a", limits=SMALL)
    with pytest.raises(TooLarge, match="max_memory_bytes"):
        read(b"a,b\n" + b"1,2\n" * 2 * MIB, "a", limits=SMALL)


def test_blank_and_short_lines_are_not_padded_to_a_wide_header():
    header = ",".join(f"c{n}" for n in range(2000))
    budget = Limits(max_memory_bytes=50 * MIB)
    assert read(f"{header}\n" + "\n" * 100_000 + ",".join("1" * 2000), "c0", limits=budget).row_count == 1
    with pytest.raises(UnreadableTable, match="Line 2 has 1 cell"):
        read(f"{header}\n" + "1\n" * 100_000, "c0", limits=budget)


@pytest.mark.parametrize(
    "cell",
    [
        '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>',
        '<row r="1048576"><c r="AZ1048576"><v>1</v></c></row>',
        "<row><x:c s='0'\n r = 'az1048576'><v>1</v></x:c></row>",
        '<row r="1048576">' + "<c/>" * 50 + "<c><v>1</v></c></row>",
        "<row/>" * 100_000 + "<row>" + "<c/>" * 50 + "<c><v>1</v></c></row>",
    ],
    ids=range(5),
)
def test_a_workbook_with_one_far_away_cell(cell):
    with pytest.raises(TooLarge, match="outside the table"):
        read(workbook_with(HEADER + cell), "a")


def test_formatting_far_away_is_harmless():
    rows = '<row r="2"><c r="A2"><v>1</v></c><c r="XFD2" s="0"/></row><row r="1048576"><c r="B1048576" s="0"></c></row>'
    assert records(read(workbook_with(HEADER + rows), "a", limits=SMALL)) == [[1]]


def test_a_workbook_that_unpacks_past_a_limit():
    with pytest.raises(TooLarge, match="max_file_bytes"):
        read(workbook_with(HEADER + " " * 11 * MIB), "a", limits=SMALL)


def test_the_memory_budget_stops_a_workbook_that_repeats_a_long_shared_text(tmp_path):
    rows = "".join(f'<row r="{n}"><c r="A{n}" t="s"><v>1</v></c></row>' for n in range(2, 10_000))
    file = workbook_with(HEADER + rows, f"<sst><si><t>a</t></si><si><t>{'x' * 100_000}</t></si></sst>")
    with start_server(tmp_path, "--max-memory-bytes", "200MiB") as server, server.client() as http:
        assert "memory" in problem(http.post("/columns", files={"file": file}), 413, "too_large").detail
        assert http.post("/columns", files={"file": as_xlsx([["a"], [1]])}).status_code == 200


def test_parquet_that_unpacks_past_a_limit():
    with pytest.raises(TooLarge, match="max_memory_bytes"):
        read(as_parquet({"a": pa.repeat(1, 3_000_000)}), "a", limits=SMALL)
    long_texts = {"a": pa.repeat("x" * 4000, 4000)}
    for encoding in ("PLAIN", "DELTA_BYTE_ARRAY"):
        file = as_parquet(long_texts, use_dictionary=False, column_encoding=encoding, compression="zstd")
        with pytest.raises(TooLarge, match="max_file_bytes"):
            read(file, "a", limits=SMALL)


@pytest.mark.parametrize("cell", ["x" * 4000, ["x" * 4000], {"a": b"x" * 4000}], ids=["text", "list", "struct"])
def test_a_text_that_parquet_holds_once_counts_for_each_row(cell):
    with pytest.raises(TooLarge, match="max_file_bytes"):
        read(as_parquet({"a": [cell] * 4000}), "a", limits=SMALL)
