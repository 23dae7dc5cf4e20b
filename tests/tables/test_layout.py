"""Titles, units, totals and the like, in small text files, large ones and worksheets."""

import pytest

from oddsmith.errors import InvalidOption, MissingColumn, UnreadableTable
from tests.support.files import as_csv, as_xlsx, read, records

HEADER = ["order", "carrier", "weight", "items", "late"]


def data(count):
    return [
        [f"SO-{n}", ["DHL", "UPS"][n % 2], f"{n}.5", str(n % 7 + 1), ["no", "yes"][n % 3 == 0]] for n in range(count)
    ]


def padded(rows):
    return [row + [""] * (len(HEADER) - len(row)) for row in rows]


def total(rows, label):
    return [label, "", str(sum(float(row[2]) for row in rows)), str(sum(int(row[3]) for row in rows)), ""]


WRITERS = {
    "csv": as_csv,
    "padded": lambda rows: as_csv(padded(rows), delimiter=";", lineterminator="\n"),
    "tabs": lambda rows: as_csv(rows, delimiter="\t", lineterminator="\r"),
    "xlsx": as_xlsx,
}
LAYOUTS = {
    "title": lambda rows: [["Shipments, by carrier"], [], HEADER, *rows],
    "title that is the target": lambda rows: [["Late"], HEADER, *rows],
    "export details": lambda rows: [["Exported", "2026-01-05"], ["Target", "late"], [], HEADER, *rows],
    "groups above": lambda rows: [["Order", "", "Load", "", "Outcome"], HEADER, *rows],
    "codes above": lambda rows: [["X1", "X2", "X3", "X4", "Y"], HEADER, *rows],
    "second header": lambda rows: [HEADER, ["Auftrag", "Spediteur", "Gewicht", "Stück", "spät"], *rows],
    "units": lambda rows: [HEADER, ["", "", "(kg)", "", ""], *rows],
    "ruler": lambda rows: [HEADER, ["-----"] * 5, *rows],
    "no units": lambda rows: [HEADER, ["-"] * 5, *rows],
    "blank rows": lambda rows: [HEADER, [], *rows[:5], [""] * 5, [" "], *rows[5:]],
    "repeated header": lambda rows: [HEADER, *rows[:5], HEADER, *rows[5:]],
    "total": lambda rows: [HEADER, *rows, total(rows, "Grand Total")],
    "total without a label": lambda rows: [HEADER, *rows, total(rows, "")],
    "total and average": lambda rows: [HEADER, *rows, [], total(rows, "Total:"), ["Average", "", "3", "4", ""]],
    "notes": lambda rows: [HEADER, *rows, [], ["Only shipped orders"], ["Generated on Jan 5", "2026"]],
    "row count": lambda rows: [HEADER, *rows, [f"({len(rows)} rows)"]],
    "code fence": lambda rows: [["```csv"], HEADER, *rows, ["```"]],
}


@pytest.mark.parametrize("count", [15, 300])
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_what_is_not_data_is_skipped_and_told(layout, writer, count):
    rows = data(count)
    file_rows = LAYOUTS[layout](rows)
    table = read(WRITERS[writer](file_rows), "late")
    assert (table.names, records(table)) == (HEADER, rows)
    assert [table.line(row) for row in range(count)] == [file_rows.index(row) + 1 for row in rows]
    assert {notice.code for notice in table.notices} == {"lines_skipped"}


@pytest.mark.parametrize("count", [1, 2, 15, 300])
@pytest.mark.parametrize(
    "odd",
    [
        ["SO-X", "", "", "", ""],
        ["", "", "3.5", "", ""],
        ["", "New Carrier", "", "", ""],
        ["SO-X", "Total", "3.5", "2", "no"],
        ["Total", "DHL", "3.5", "2", ""],
        ["Max", "", "2", "3", ""],
        ["SO-X", "DHL", "heavy", "many", "no"],
        ["SO-X", "Other", "(blank)", "2", ""],
        ["n/a", "NULL", "?", "NA", ""],
    ],
)
def test_an_odd_row_of_data_stays(odd, count):
    for rows in ([odd, *data(count)], [*data(count), odd]):
        table = read(as_csv([HEADER, *rows]), "carrier", "weight")
        assert (records(table), table.notices) == (rows, [])


@pytest.mark.parametrize(
    "rows",
    [
        [["name", "n"], ["Ann", "1"], ["Bob", "2"], ["Max", "3"]],
        [["name", "n"], ["Shell", "1"], ["BP", "2"], ["Total", "4"]],
        [["name", "n"], ["Shell", "1"], ["Total", ""]],
        [["name", "n"], ["Good", "1"], ["Average", ""]],
        [["name", "n"], ["Public", "1"], ["Confidential", ""]],
        [["n", "b", "c"], ["x", "y", "z"], ["1", "2", "3"]],
        [["n", "b"], ["1", "1"], ["2", "1"], ["3", ""]],
        [["n"], ["a"], ["n"], ["Total"], ["Source: web"]],
    ],
)
def test_a_small_file_keeps_every_row(rows):
    assert records(read(as_csv(rows), "n")) == rows[1:]


@pytest.mark.parametrize("copies", [1, 1000])
def test_a_blank_line_in_one_column_is_a_missing_value(copies):
    table = read("x\n" + '\n1\n\n2\n""\n' * copies, "x")
    assert (table.column("x").values(), table.notices) == (["", "1", "", "2", ""] * copies, [])
    assert read(as_xlsx([["x"], [], [1], [], [2]]), "x").column("x").values() == [None, 1, None, 2]


def test_blank_lines_after_one_column_are_told():
    table = read("x\n1\n\n\n", "x")
    assert (table.row_count, table.notices[0].message) == (1, "Lines 3, 4 were skipped: blank.")


@pytest.mark.parametrize("writer", WRITERS)
def test_an_index_column_is_named_by_position(writer):
    rows = [[str(n), *row] for n, row in enumerate(data(5))]
    for wanted in ("late", "absent"):
        assert read(WRITERS[writer]([["", *HEADER], *rows]), wanted).names == ["unnamed_1", *HEADER]


def test_row_names_without_a_header_cell():
    table = read('"a","b"\n"1",5,6\n"2",7,8\n"3",9,1\n', "b")
    assert (table.names, table.column("b").values()) == (["unnamed_1", "a", "b"], ["6", "8", "1"])


@pytest.mark.parametrize("count", [3, 300])
@pytest.mark.parametrize(("on_header", "every"), [(2, 1), (0, 1), (2, 999), (0, 3), (1, 2)])
def test_trailing_separators(on_header, every, count):
    rows = data(count)
    text = as_csv([HEADER + [""] * on_header, *(row + [""] * (n % every == 0) for n, row in enumerate(rows))])
    table = read(text, "late")
    assert (table.names, records(table)) == (HEADER, rows)


@pytest.mark.parametrize("count", [4, 300])
@pytest.mark.parametrize("at", [0, 2, -1])
@pytest.mark.parametrize("row", [["SO-X", "DHL", "1"], ["SO-X"], ["SO-X", "DHL", "1", "5", "2", "no"]])
def test_a_ragged_row_is_refused_with_its_line(row, at, count):
    rows = data(count)
    rows[at] = row
    with pytest.raises(UnreadableTable, match=f"Line {at % count + 3} has {len(row)} cell") as refusal:
        read(as_csv([["Title"], HEADER, *rows]), "late")
    assert refusal.value.errors[0]["line"] == at % count + 3


@pytest.mark.parametrize("text", ["a,b\n1,5,2\n2,5,3\n", "a,b,\n1,2,\n1,5,2\n3,4,\n"])
def test_unquoted_decimal_commas_do_not_shift_cells(text):
    with pytest.raises(UnreadableTable, match="double quotes"):
        read(text, "b")


@pytest.mark.parametrize("writer", WRITERS)
def test_duplicate_names_are_refused_if_they_may_be_read(writer):
    file = WRITERS[writer]([["Title"], ["a", "b", "B "], ["1", "2", "3"]])
    with pytest.raises(UnreadableTable, match="Columns 2 and 3 on line 2"):
        read(file, "a")
    assert read(file, "a", only=("A",)).column("a").values() == ["1"]


def test_a_value_is_not_taken_for_the_header():
    for text in ("weight,status\n1,late\n2,ok\n", "carrier,status\nDHL,late\nUPS,late\n"):
        with pytest.raises(MissingColumn, match='"status"'):
            read(text, "late").column("late")


def test_years_may_name_columns():
    assert read("Firm,Sales,Sales,Outcome\nfirm,2023,2024,bust\na,1,2,no\n", "bust").names[1] == "2023"


def test_a_missing_column_lists_the_real_names_and_the_nearest():
    with pytest.raises(MissingColumn, match=r'nearest to "wieght" is "weight". It has "order", "carrier"') as refusal:
        read(as_csv([["Shipments"], HEADER, *data(5)]), "wieght").column("wieght")
    assert "column_names" not in refusal.value.detail


@pytest.mark.parametrize("writer", WRITERS)
def test_a_file_without_a_header(writer):
    rows = [["1", "1", "x", "y", "z"], *data(3)]
    with pytest.raises(MissingColumn, match="column_names") as refusal:
        read(WRITERS[writer](rows), "late").column("late")
    assert refusal.value.errors[-1]["option"] == "column_names"
    for above in ([], [["A junk first line"]], [HEADER]):
        table = read(WRITERS[writer](above + rows), "late", column_names=HEADER)
        assert (records(table), table.line(0)) == (rows, len(above) + 1)
    with pytest.raises(InvalidOption, match="gives 2 names"):
        read(WRITERS[writer](rows), "a", column_names=["a", "b"])
