"""Workbooks and Parquet files."""

import datetime as dt
import io
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from oddsmith.cells import count_cells, read_levels
from oddsmith.errors import InvalidOption, OddsmithError, UnreadableTable
from oddsmith.schemas.options import ReadingOptions
from tests.support.files import as_parquet, as_xlsx, read, records
from tests.support.in_process import table_from_arrow


def test_a_workbooks_cells_are_json_values():
    cells = [1, 1.5, True, "007", "#N/A", dt.date(2024, 3, 4), dt.datetime(2024, 3, 4, 21, 5), dt.time(9, 30)]
    table = read(as_xlsx([list("abcdefgh"), cells]), "a")
    assert records(table) == [[1, 1.5, True, "007", "", "2024-03-04", "2024-03-04 21:05:00", "09:30:00"]]


def test_a_table_may_start_anywhere_on_its_sheet():
    table = read(as_xlsx({"C5": "a", "D5": 2024, "C6": 1, "D6": 2, "C7": 3, "D7": 4}), "a")
    assert (table.names, records(table), table.line(0)) == (["a", "2024"], [[1, 2], [3, 4]], 6)
    table = read(as_xlsx({"C5": "a", "C6": 1, "C8": 3}), "a")
    assert (records(table), table.line(2)) == ([[1], [None], [3]], 8)


def test_a_cell_merged_downwards_fills_its_rows():
    workbook = openpyxl.Workbook()
    for row in [[None, "carrier", "Load"], [None, None, "kg"], [None, "DHL", 1], [None, None, 2], [None, None, 3]]:
        workbook.active.append(row)
    workbook.active.merge_cells("B1:B2")
    workbook.active.merge_cells("B3:B4")
    workbook.save(file := io.BytesIO())
    assert records(read(file.getvalue(), "carrier", "kg")) == [["DHL", 1], ["DHL", 2], [None, 3]]


def test_the_sheet_is_the_one_with_the_wanted_columns():
    glossary = [["Column", "Meaning"], ["weight", "In kg"], ["late", "The outcome"], ["id", "The order"]]
    file = as_xlsx(Empty=[], About=glossary, Data=[["weight", "late"], [1, "no"]], Other=[["x"], [1]])
    table = read(file, "late")
    assert (records(table), '"Data"' in table.notices[0].message) == ([[1, "no"]], True)
    assert records(read(file, "x", sheet=" other")) == [[1]]


@pytest.mark.parametrize(("wanted", "sheet"), [("a", None), ("absent", None), ("a", "March")])
def test_an_unsettled_sheet_is_asked_for(wanted, sheet):
    with pytest.raises(InvalidOption, match='"Jan", "Feb"') as refusal:
        read(as_xlsx(Jan=[["a"], [1]], Feb=[["a"], [2]]), wanted, sheet=sheet)
    assert [(fault["option"], fault["value"]) for fault in refusal.value.errors] == [("sheet", "Jan"), ("sheet", "Feb")]


def test_a_declared_type_that_the_bytes_are_not():
    with pytest.raises(UnreadableTable, match="is not application/vnd"):
        read("a,b\n1,2\n", "a", media_type="application/vnd.apache.parquet")
    for file in (as_xlsx([["a"], [1]]), as_parquet({"a": [1]})):
        with pytest.raises(UnreadableTable, match="Content-Type: application/vnd"):
            read(file, "a", media_type="text/csv")


def test_parquet_loads_only_what_is_wanted():
    file = as_parquet({"n": [{"a": 1, "b": [2]}] * 3, "A.b": ["x", None, "y"], "c": [1, 2, 3]}, row_group_size=2)
    table = read(file, "c", only=("a.B", "c", "absent"))
    assert (table.names, table.get("n"), table.column("a.b").values()) == (
        ["n.a", "n.b", "A.b", "c"],
        None,
        ["x", None, "y"],
    )
    assert read(file, "x", only=("x",)).row_count == 3
    assert read(as_parquet({"a": pa.array([], pa.string())}), "a").column("a").values() == []


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
def test_parquet_text_in_every_encoding(encoding):
    texts = [f"level {n % 50}" for n in range(3000)]
    assert (
        read(as_parquet({"a": texts}, use_dictionary=False, column_encoding=encoding), "a").column("a").values()
        == texts
    )


def test_no_damaged_byte_of_a_parquet_file_ends_the_process():
    file = as_parquet(
        {"a": [1, None, 3], "b": ["x", None, "z"], "c": [["p", "q", "r"], [], None]},
        row_group_size=2,
        store_schema=False,
    )
    refused = 0
    for at in range(len(file)):
        for byte in (0, file[at] ^ 2, file[at] ^ 16):
            try:
                records(read(file[:at] + bytes([byte]) + file[at + 1 :], "a"))
            except OddsmithError:
                refused += 1
    assert refused > 100


def test_a_frames_index_is_unnamed():
    file = io.BytesIO()
    pd.DataFrame({"a": pd.Categorical(["x", "y", "x"])}, index=[7, 3, 9]).to_parquet(file)
    table = read(file.getvalue(), "a")
    assert (table.names, records(table)) == (["a", "unnamed_2"], [["x", 7], ["y", 3], ["x", 9]])


@pytest.mark.parametrize("copies", [1, 60])
def test_every_parquet_type_can_be_surveyed_and_echoed(copies):
    columns = {
        "null": (pa.nulls(1), None),
        "bool": (pa.array([True]), True),
        "big": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "half": (pa.array(np.array([1.5], np.float16)), 1.5),
        "bytes": (pa.array([b"\xff\x00"]), "ff00"),
        "uuid": (pa.array([uuid.UUID(int=2**127).bytes], pa.uuid()), "8" + "0" * 31),
        "time": (pa.array([dt.time(9, 30)]), "09:30:00"),
        "moment": (pa.array([dt.datetime(2024, 3, 4, 21, 5)]), "2024-03-04 21:05:00"),
        "list": (pa.array([["a"]]), '["a"]'),
        "struct": (pa.array([{"a": "b"}]), '{"a":"b"}'),
        "map": (pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())), '[["a",1]]'),
    }
    table = read(as_parquet({name: pa.chunked_array([array] * copies) for name, (array, _) in columns.items()}), "bool")
    for name, (_, value) in columns.items():
        column = table.column(name)
        found = count_cells(column, ReadingOptions(missing=["x"]))
        assert column.values() == [value] * copies
        assert found.blanks + found.numbers + found.dates + found.words == copies
        if not found.nested:
            assert len(read_levels(column, ReadingOptions()).keys) == (value is not None)


def test_an_unknown_time_zone_is_refused_by_column():
    with pytest.raises(UnreadableTable, match="when"):
        table_from_arrow(pa.table({"when": pa.array([0], pa.timestamp("s", "Mars/Olympus"))}))


def test_release():
    table = read("a,b\n1,x\n\n2,y\n3,z\n", "a")
    table.release("A")
    assert (table.get("a"), table.names) == (None, ["a", "b"])


@pytest.mark.parametrize("stray", ["checked", 5])
def test_a_stray_cell_beside_the_table_adds_no_row(stray):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [["kg", "late"], *([n % 7, n % 2] for n in range(30))]:
        workbook.active.append(row)
    workbook.active["K200"] = stray
    workbook.save(file)
    table = read(file.getvalue())
    assert (table.row_count, table.names) == (30, ["kg", "late"])
    assert any(notice.message.startswith("Line 200 was skipped") for notice in table.notices)
