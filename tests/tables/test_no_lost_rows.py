"""Rows that only look like something else are kept, and what hides rows or columns is named."""

import csv
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oddsmith.errors import InvalidOption, MissingColumn, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables import RequiredColumns
from oddsmith.tables.sources.source import open_source
from tests.support.files import as_csv, as_xlsx, read, records

NAMES = ["customer", "region", "income", "debt"]
SHOPS = [[f"Shop {n}", ["North", "South"][n % 2], 20 + n * 37 % 170, 5 + n * 11 % 90] for n in range(120)]


@pytest.fixture(scope="module")
def shops(api):
    rows = [[*row[:2], "undisclosed", "unknown"] if n % 30 == 9 else row for n, row in enumerate(SHOPS)]
    return api.train(as_csv([[*NAMES, "y"], *([*row, n * 7 % 3 % 2] for n, row in enumerate(rows))]).encode())


def csv_reply(api, model, rows):
    reply = api.post(f"/models/{model['id']}/predict", as_csv(rows).encode(), {}, {"Accept": "text/csv"})
    return reply.headers, list(csv.DictReader(io.StringIO(reply.text)))


@pytest.mark.parametrize("write", [lambda rows: as_csv(rows).encode(), as_xlsx], ids=["csv", "xlsx"])
@pytest.mark.parametrize(
    "last",
    [["Total Wine", None, 48, 77], ["Total", None, 48, 77], ["The shop on the corner of the square", None, None, None]],
)
def test_a_row_that_can_be_scored_is_scored(api, shops, write, last):
    rows = [["Corner Shop", None, "undisclosed", "unknown"], *SHOPS[:18], last]
    as_json = api.probabilities(shops, [dict(zip(NAMES, row, strict=True)) for row in rows])
    assert api.probabilities(shops, write([NAMES, *rows])) == as_json


def test_a_csv_reply_tells_of_skipped_lines(api, shops):
    total = ["Total", "", *(sum(row[at] for row in SHOPS[:12]) for at in (2, 3))]
    rows = [NAMES, ["", "", "EUR", "EUR"], *SHOPS[:3], [], *SHOPS[3:5], NAMES, *SHOPS[5:12], total]
    headers, scored = csv_reply(api, shops, rows)
    assert (headers["Oddsmith-Model"], headers["Oddsmith-Notices"]) == (shops["id"], "lines_skipped")
    assert [row["notices"] for row in scored] == ["lines_skipped" * (n in (3, 5)) for n in range(12)]
    assert "Oddsmith-Notices" not in csv_reply(api, shops, [NAMES, *SHOPS[:3]])[0]


def test_a_second_header_that_cannot_be_scored_is_skipped(api):
    model = api.train(as_csv([[*NAMES, "y"], *([*row, n * 7 % 3 % 2] for n, row in enumerate(SHOPS))]).encode())
    assert len(csv_reply(api, model, [NAMES, ["Kunde", "Gebiet", "Einkommen", "Schulden"], *SHOPS[:18]])[1]) == 18


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize(("label", "copies"), [("Subtotal", 1), ("North West Total", 1), ("Zwischensumme", 9)])
def test_subtotals_are_told_by_their_sums(write, label, copies):
    data, rows = SHOPS * copies, [NAMES]
    for start in range(0, len(data), 30):
        group = data[start : start + 30]
        rows += [*group, [label, "", sum(row[2] for row in group), sum(row[3] for row in group)]]
    table = read(write([*rows, ["Grand Total", "", sum(row[2] for row in data), ""]]), "income")
    assert table.column("customer").values() == [row[0] for row in data]


def test_a_customer_called_total_is_no_subtotal():
    rows = [["Total Wine" if n % 3 == 2 else f"Shop {n}", n * 7 % 5] for n in range(90)]
    assert read(as_csv([["customer", "items"], *rows]), "items").row_count == 90


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("before", [1, 900])
@pytest.mark.parametrize(("opening", "closing"), [('"Deluxe chair', 'Monitor 24"'), ('"', '"')])
def test_a_quote_never_swallows_rows(delimiter, before, opening, closing):
    products = ["Desk"] * before + [opening, "Cable", closing, "Desk"]
    text = "".join(f"{name}{delimiter}{n}{delimiter}no\n" for n, name in enumerate(products))
    with pytest.raises(UnreadableTable, match=f"Line {before + 2} opens a double quote"):
        read(delimiter.join(["product", "amount", "late\n"]) + text, "late")


def test_an_address_of_several_lines_is_one_cell():
    rows = [["12 Main St, Flat 4\nLeeds, England\nUK, Europe", "no"]] * 3
    assert records(read(as_csv([["address", "late"], *rows]), "late")) == rows


@pytest.mark.parametrize(
    "rows",
    [
        [[["DHL", "UPS"][n % 2], ["North", "South"][n % 3 % 2], ["yes", "no"][n % 5 % 2]] for n in range(40)],
        [["|junk"], *([20 + n, "Private", 0, 0, "no"] for n in range(40))],
        [[f"A-{n}", 7.5 + n, "yes"] for n in range(40)],
    ],
)
def test_a_missing_header_is_named(api, rows):
    assert (
        "header row seems to be missing" in api.refused("unreadable_table", "/columns", as_csv(rows).encode())["detail"]
    )
    with pytest.raises(MissingColumn, match="header row seems to be missing"):
        read(as_csv(rows), "late").column("late")
    names = list("abcde"[: len(rows[-1])])
    assert api.answer("/columns", as_csv(rows).encode(), {"column_names": names})["row_count"] == 40


@pytest.mark.parametrize("names", [["0", "1", "2"], ["id", "2023", "2024"]])
def test_numbers_may_name_columns(names):
    assert read(as_csv([names, *([n, n * 3, n * 7] for n in range(20))])).names == names


@pytest.mark.parametrize("delimiter", " ~^:")
def test_one_wide_column_mentions_delimiter(api, delimiter):
    file = as_csv(
        [[*NAMES[1:], "y"], *([*row[1:], n % 3 % 2] for n, row in enumerate(SHOPS))], delimiter=delimiter
    ).encode()
    assert api.refused("missing_column", "/train", file, target="y")["errors"][-1]["option"] == "delimiter"
    assert "delimiter" in api.answer("/columns", file, {})["notices"][0]["message"]
    assert api.train(file, delimiter=delimiter)["row_count"] == 120


LOGS = {"Delta": "_delta_log/00.json", "Hudi": ".hoodie/hoodie.properties", "Iceberg": "metadata/v1.metadata.json"}


def lake(folder, log):
    for name in (
        "orders/data/1.parquet",
        "orders/data/2.parquet",
        f"orders/{log}",
        "plain/1.parquet",
        "plain/metadata/a.txt",
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"x": [1]}), folder / name)


def assert_lake_is_refused(location, format):
    def rows(source):
        return open_source(source, [location], RequiredColumns(()), Limits()).row_count

    for source in ("orders", "orders/data", "orders/data/*.parquet", "**/*.parquet"):
        with pytest.raises(InvalidOption, match=format):
            rows(source)
    assert rows("plain") == rows("orders/data/1.parquet") == 1


@pytest.mark.parametrize("format", LOGS)
def test_a_table_formats_folder_is_refused(tmp_path, format):
    lake(tmp_path, LOGS[format])
    assert_lake_is_refused(str(tmp_path), format)


@pytest.mark.parametrize("format", LOGS)
def test_a_table_formats_prefix_in_a_bucket_is_refused(s3, tmp_path, monkeypatch, format):
    from oddsmith.tables.sources import bucket

    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(bucket, "_bucket", bucket._bucket.__wrapped__)
    location = s3.new_location()
    name, _, prefix = location.removeprefix("s3://").partition("/")
    lake(tmp_path, LOGS[format])
    for path in filter(lambda path: path.is_file(), tmp_path.rglob("*")):
        bucket._bucket(name).put(f"{prefix}/{path.relative_to(tmp_path)}".lstrip("/"), path.read_bytes())
    assert_lake_is_refused(location, format)
