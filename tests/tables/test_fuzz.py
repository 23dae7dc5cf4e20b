"""A seeded fuzzer over the readers and the cell rules. Set FUZZ_EXAMPLES, such as to 100000, for a long run."""

import contextlib
import datetime as dt
import faulthandler
import io
import itertools
import json
import os
import random
import sys
import tracemalloc
import zipfile

import numpy as np
import orjson
import pyarrow as pa
import pytest

from oddsmith import cells
from oddsmith.cells.batches import shape_of
from oddsmith.cells.dates import date_shape
from oddsmith.cells.numbers import number_shape
from oddsmith.cells.prefilter import may_be_values
from oddsmith.errors import AmbiguousFormat, OddsmithError
from oddsmith.schemas.formats import DateFormat, NumberFormat
from oddsmith.schemas.limits import MIB, Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import write_csv
from tests.cells.forms import listed
from tests.support.files import as_csv, as_json_lines, as_parquet, as_xlsx, read

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "600"))
FIRST_SEED = int(os.environ.get("FUZZ_SEED", "0"))
LIMITS = Limits(max_memory_bytes=200 * MIB)
TOKENS = [
    *'00119.,,;;\t|""\'  \n\n\r-+/:()[]{}%$€eETZ=#\0\\é\u00a0\u0301５٣²\ufeff\x1a\x1f\x85',
    *["a", "b", "123", "1,234", "1.234", "2024", "03/04/2024", "2024-02-29", "Jun", " PM", " kg", "NA", "null", "inf"],
    *["true", "1e308", "e999", "Total", "Source:", "sep=", "a,b,c\n", "\r\n", ",,\n", "(2 rows)", "9" * 30, "12:30"],
]


@pytest.fixture(autouse=True)
def _end_a_hang():
    """A runaway pattern holds the interpreter, so only faulthandler's own thread can end it."""
    faulthandler.dump_traceback_later(120 + EXAMPLES / 10, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


def junk(draw, most=6):
    return "".join(draw.choices(TOKENS, k=draw.randrange(most)))


def mutated(content, draw):
    data = bytearray(content)
    for _ in range(draw.choice([0, 1, 1, 2, 8])):
        at = draw.choice([draw.randrange(len(data) + 1), draw.randrange(30), max(len(data) - draw.randrange(300), 0)])
        new = draw.choice([junk(draw).encode(), draw.randbytes(1), b"", data[: draw.randrange(40)]])
        data[at : at + draw.choice([0, 1, len(new), len(new), 9])] = new
    return bytes(data)


def with_mutated_xml(workbook, draw):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook)) as source, zipfile.ZipFile(file, "w") as target:
        for name in source.namelist():
            chosen = draw.random() < (0.8 if "sheet1" in name else 0.1)
            target.writestr(name, mutated(source.read(name), draw) if chosen else source.read(name))
    return file.getvalue()


def samples():
    for count in (3, 300):
        columns = {
            "a": [n / 8 for n in range(count)],
            "b": [["x", None, "é,\n"][n % 3] for n in range(count)],
            "c": [dt.datetime(2024, 1, 1) + dt.timedelta(hours=7 * n) for n in range(count)],
        }
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        plain = json.loads(json.dumps(columns, default=str))
        yield as_csv(rows).encode()
        yield as_csv([row[::2] for row in rows], delimiter=";").encode()
        yield as_csv([row[:1] for row in rows]).encode("utf-16")
        yield as_json_lines(dict(zip(plain, row, strict=True)) for row in zip(*plain.values(), strict=True)).encode()
        yield json.dumps({"columns": plain}).encode()
        yield as_parquet(columns | {"d": [[n] for n in range(count)]}, compression="none", store_schema=count > 3)
        yield as_xlsx(rows[:60])


def random_options(draw):
    choices = {
        "column_names": [["a"], ["a", "b", "c"], ["a", "", "A"], []],
        "delimiter": [",", ";", " ", "a", "\\"],
        "decimal": [".", ","],
        "day_first": [True, False],
        "missing": [["0"], ["x", "", "²"]],
        "sheet": ["Sheet1"],
    }
    return {name: draw.choice(values) for name, values in choices.items() if draw.random() < 0.15}


def exercise(column, options):
    """Runs every rule on the column. Each may refuse it, with one of our errors."""
    found = cells.count_cells(column, options)
    assert found.blanks + found.numbers + found.dates + found.words <= len(column)
    for reading in (
        lambda: cells.read_numbers(column, cells.settle_numbers("x", found, options, "."), options).values,
        lambda: cells.read_numbers(column, NumberFormat(unit="%"), options).values,
        lambda: cells.read_dates(column, cells.settle_dates("x", found, options), options).values,
        lambda: cells.read_levels(column, options).codes,
        lambda: cells.LevelReader({"x": 0}, 1, 2, 3).read(column, options),
    ):
        with contextlib.suppress(OddsmithError):
            values = np.asarray(reading(), float)
            assert len(values) == len(column)
            assert not np.isinf(values).any()
    orjson.dumps(column.values())
    write_csv([(column.name, column.cells)])


def test_a_reader_gives_a_table_or_one_of_our_errors():
    files = list(samples())
    tables = 0
    for seed in range(FIRST_SEED, FIRST_SEED + EXAMPLES):
        draw = random.Random(seed)
        file = draw.choice([*files, *(junk(draw, 60).encode() for _ in range(6))])
        file = with_mutated_xml(file, draw) if file[:2] == b"PK" and draw.random() < 0.7 else mutated(file, draw)
        options = random_options(draw)
        try:
            table = read(file, *draw.choice(["a", "ab", "z", ""]), limits=LIMITS, **options)
            for name in table.names:
                assert len(table.column(name)) == table.row_count
                exercise(table.column(name), ReadingOptions(**options))
            if table.row_count:
                table.line(table.row_count - 1)
            tables += 1
        except OddsmithError as error:
            orjson.dumps([error.detail, error.errors])
        except BaseException as error:
            error.add_note(f"FUZZ_SEED={seed} FUZZ_EXAMPLES=1: {options} {file[:200]!r}")
            raise
    assert tables >= EXAMPLES // 5


def test_a_cell_reads_the_same_alone_and_among_many():
    for seed in range(FIRST_SEED, FIRST_SEED + EXAMPLES // 10):
        draw = random.Random(seed)
        patterns = [junk(draw, 5) for _ in range(draw.choice([1, 30]))]
        texts = [
            "".join(draw.choice("0123456789") if "0" <= sign <= "9" and draw.random() < 0.4 else sign for sign in text)
            for text in draw.choices(patterns, k=150)
        ]
        options = ReadingOptions(decimal=draw.choice(".,"), day_first=draw.random() < 0.5)
        many = cells.Column("x", pa.chunked_array([texts]))
        exercise(many, options)
        for rule, format in ((cells.read_numbers, NumberFormat(unit="kg")), (cells.read_dates, DateFormat())):
            together = rule(many, format, options)
            alone = [rule(cells.Column("x", [text]), format, options) for text in texts]
            assert listed(together.values) == listed([one.values[0] for one in alone]), (seed, patterns)
            assert list(together.words) == [row for row, one in enumerate(alone) if one.words], (seed, patterns)


def test_the_sieve_passes_every_number_and_date():
    draw = random.Random(FIRST_SEED)
    parts = ["2024", "20240304", "03", "4", "24", "Jun", "March", "Mon", "th", " de ", "10:30", "T10:30", "pm", "Z",
             "UTC", "CET", "gmt", "uhr", "+01", "e", "kg", "US$", "CHF", "km/h", *"  --//..,()_%"]  # fmt: skip
    texts = ["".join(draw.choices(parts, k=draw.randrange(1, 8))) for _ in range(EXAMPLES * 50)]
    held_back = np.array(texts)[~may_be_values(pa.array(texts))].tolist()
    assert len(held_back) > len(texts) / 4
    assert [text for text in held_back if number_shape(shape_of(text)) or date_shape(shape_of(text))] == []


@pytest.mark.parametrize("token", sorted(set(TOKENS)), ids=ascii)
def test_the_cost_of_a_long_run_of_anything_grows_no_faster_than_its_length(token):
    """Counts calls and bytes, which no clock affects. A quadratic pattern would make the soak's run hang."""

    def cost(length):
        run, calls = token * (length // len(token)), itertools.count()
        tracemalloc.start()
        sys.setprofile(lambda *_: next(calls))
        try:
            for text in (run + "!", f"1{run}x", f"1 Jan{run}"):
                with contextlib.suppress(AmbiguousFormat):
                    exercise(cells.Column("x", [text]), ReadingOptions())
            for text in (run, f"a,b\n{run}\n1,2\n1,{run}"):
                with contextlib.suppress(OddsmithError):
                    read(text, "a", limits=LIMITS)
            return np.array([next(calls), tracemalloc.get_traced_memory()[1]])
        finally:
            sys.setprofile(None)
            tracemalloc.stop()

    length = min(EXAMPLES * 50, 1_000_000)
    assert (cost(length) < 8 * cost(length // 4)).all()
