import json

import pytest

from oddsmith.errors import InvalidOption, UnreadableTable
from tests.support.files import read, records
from tests.support.reference import reference_file

SIZES = pytest.mark.parametrize("copies", [1, 600])


def test_csv_spectrum():
    files = sorted(reference_file("csv-spectrum/csvs").iterdir())
    assert len(files) > 10
    for path in files:
        expected = json.loads(reference_file(f"csv-spectrum/json/{path.stem}.json").read_text())
        table = read(path, next(iter(expected[0])))
        assert [dict(zip(table.names, row, strict=True)) for row in records(table)] == expected, path.name


@SIZES
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(encoding, copies):
    table = read(("größe;prix\r\n" + "Müller’s;5 €\r\n" * copies).encode(encoding), "GRÖSSE")
    assert (table.names, records(table)) == (["größe", "prix"], [["Müller’s", "5 €"]] * copies)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_only_accent_may_be_at_the_end(encoding, tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b"n,city\n" + b"1,Paris\n" * 300_000 + "2,Bogotá".encode(encoding))
    assert read(path, "city").column("city").value(300_000) == "Bogotá"


@pytest.mark.parametrize("cell", ["x", '"two\nlines"'])
def test_a_file_on_disk_reads_as_its_bytes_do(cell, tmp_path):
    path = tmp_path / "file"
    path.write_text("Title\nn,note\n" + "".join(f"{n},{cell}\n" for n in range(150_000)))
    tables = read(path, "n"), read(path.read_bytes(), "n")
    assert records(tables[0]) == records(tables[1]) == [[str(n), cell.strip('"')] for n in range(150_000)]


def test_a_declared_charset_is_obeyed():
    assert records(read("city\nŁódź\n".encode("cp1250"), "city", charset="windows-1250")) == [["Łódź"]]
    for charset in ("no-such", "hex", "punycode"):
        with pytest.raises(UnreadableTable, match="unknown"):
            read("a\n1\n", "a", charset=charset)


@SIZES
def test_bytes_that_are_not_the_declared_utf8_are_refused_with_their_line(copies):
    with pytest.raises(UnreadableTable, match=f"Line {copies + 2} has bytes"):
        read(b"n,city\n" + b"1,Paris\n" * copies + b"2,Bogot\xe1\n", "n", charset="utf-8")


@SIZES
@pytest.mark.parametrize(
    ("head", "row", "options"),
    [
        ("a;b, c\n", "1,5;x, y\n", {}),
        ("a|b, c\r", "1,5|x, y\r", {}),
        ("a\tb, c\r\r\n", "1,5\tx, y\r\r\n", {}),
        ("sep=^\r\na^b, c\r\n", "1,5^x, y\n", {}),
        ('a, "b, c"\n', '"1,5", "x, y"\n', {}),
        ('a "b, c"\n', '1,5   "x, y"\n', {"delimiter": "space"}),
        ("a~b, c\n", "1,5~x, y\n", {"delimiter": "~"}),
    ],
)
def test_delimiters(head, row, options, copies):
    table = read(head + row * copies, "a", **options)
    assert (table.names, records(table), table.notices) == (["a", "b, c"], [["1,5", "x, y"]] * copies, [])


@SIZES
def test_one_column_of_decimal_commas(copies):
    assert records(read("weight\n" + "1,5\n2\n12,25\n" * copies, "weight")) == [["1,5"], ["2"], ["12,25"]] * copies


@pytest.mark.parametrize(("line", "cells"), [("DHL;1,25", ["DHL", "1,25"]), ("Smith; Jr,12", ["Smith; Jr", "12"])])
def test_two_delimiters_that_both_fit_the_names_given(line, cells):
    assert records(read(line, "a", column_names=["a", "b"])) == [cells]


@pytest.mark.parametrize("delimiter", ["ab", '"', "\n", "§"])
def test_an_impossible_delimiter(delimiter):
    with pytest.raises(InvalidOption, match="delimiter"):
        read("a,b\n1,2\n", "a", delimiter=delimiter)


@SIZES
def test_lines_count_the_breaks_inside_cells(copies):
    table = read('"a\nb",c\n' + '"x\r\ny",1\n' * copies + "z,2\n", "c")
    assert (table.line(0), table.line(copies), table.find("A B")) == (3, 2 * copies + 3, "a\nb")


@SIZES
@pytest.mark.parametrize("later", ["", '5,"box"\n'])
def test_an_unclosed_quote_does_not_swallow_rows(later, copies):
    with pytest.raises(UnreadableTable, match=f"Line {copies + 2} opens a double quote"):
        read("n,note\n" + "1,a bag\n" * copies + '2,"big\n3,bag\n4,bag\n' + later, "n")


def test_an_unclosed_quote_in_a_title():
    with pytest.raises(UnreadableTable, match="Line 1 opens a double quote"):
        read('"Report\na,b\n1,2\n', "a")


@SIZES
def test_an_inch_mark_is_text(copies):
    assert records(read("n,size\n" + '1,5" disk\n' * copies, "n")) == [["1", '5" disk']] * copies


def test_a_cell_may_be_longer_than_a_block():
    assert len(read("a,b\n1,2\n3," + "x" * 5_000_000 + "\n4,5\n", "a").column("b").value(1)) == 5_000_000


@pytest.mark.parametrize(
    ("text", "hint"),
    [("a,b\n1.234,2\n", "."), ("a\tb\n1.234\t2\n", "."), ("a;b\n1.234;2\n", None), ("a\tb\n1.234\t2,5\n", None)],
)
def test_the_decimal_hint(text, hint):
    table = read(text, "a")
    assert table.decimal_hint == table.column("a").decimal_hint == hint


@pytest.mark.parametrize("text", ["a,b", "a,b\r\n", "a,b\n\n,\n"])
def test_a_header_alone_has_no_rows(text):
    table = read(text, "a")
    assert (table.names, table.row_count, table.column("a").values()) == (["a", "b"], 0, [])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf\r\n \n", "empty"),
        (b"\x1f\x8b\x08\x00", "gzip"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "password"),
        (b"<html><table>", "HTML"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        (b"PK\x03\x04 and no more", "xlsx"),
        (b"PAR1\x15 and no more", "Parquet"),
    ],
)
def test_what_is_no_table_is_named(content, cause):
    with pytest.raises(UnreadableTable, match=cause):
        read(content, "a")
