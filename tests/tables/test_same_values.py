"""One table reads to the same values, to the bit, in every format and dialect."""

import csv
import datetime as dt
import json
import random

import pytest

from oddsmith.cells import count_cells, read_dates, read_levels, read_numbers, settle_dates, settle_numbers
from oddsmith.schemas.options import ReadingOptions
from tests.cells.forms import listed
from tests.support.files import as_csv, as_json_lines, as_parquet, as_xlsx, read

PLAIN = ReadingOptions()
LEVELS = ["DHL", "Côte d'Ivoire", 'say "hi"', "a,b;c|d", "two\nlines", "007", "NA", "€uro"]
EPOCH = dt.datetime(1970, 1, 1)


def random_table(draw):
    count = draw.choice([3, 40, 60, 400])

    def column(first, value):
        gaps = draw.choice([0, 0.2])
        return [first] + [None if draw.random() < gaps else value() for _ in range(count - 1)]

    return {
        "id": list(range(count)),
        "amount": column(
            0.5, lambda: round(draw.lognormvariate(3, 3) * draw.choice([1, -1]), draw.choice([0, 2, 3, 6]))
        ),
        "when": column(dt.datetime(2024, 3, 25), lambda: EPOCH + dt.timedelta(seconds=draw.randrange(2 * 10**9))),
        "carrier": column("DHL", lambda: draw.choice(LEVELS)),
        "flag": column(True, lambda: draw.random() < 0.5),
    }


def as_text(columns, draw):
    german = str.maketrans(".,", ",.")
    number = draw.choice(
        [repr, "{:,}".format, lambda x: f"{x:,}".translate(german), lambda x: f"${x:,}" if x >= 0 else f"(${-x:,})"]
    )
    layout = draw.choice(["%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d %b %Y %H:%M:%S"])
    blank = draw.choice(["", "NULL", "#N/A"])
    spell = {float: number, dt.datetime: lambda when: when.strftime(layout), type(None): lambda _: blank}
    rows = [[spell.get(type(cell), str)(cell) for cell in row] for row in zip(*columns.values(), strict=True)]
    text = as_csv(
        [*draw.choice([[], [["Shipments"], []]]), [draw.choice([name, f" {name.upper()}"]) for name in columns], *rows],
        delimiter=draw.choice(",;\t|"),
        quoting=draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    )
    text = text.replace("\r\n", draw.choice(["\r\n", "\n", "\r"]))
    return text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))


def values_of(table):
    amount, when = table.column("amount"), table.column("when")
    numbers = read_numbers(
        amount, settle_numbers("amount", count_cells(amount, PLAIN), PLAIN, table.decimal_hint), PLAIN
    )
    dates = read_dates(when, settle_dates("when", count_cells(when, PLAIN), PLAIN), PLAIN)
    found = {"amount": listed(numbers.values), "when": listed(dates.values)}
    for name in ("id", "carrier", "flag"):
        levels = read_levels(table.column(name), PLAIN)
        found[name] = [None if code < 0 else levels.spellings[code] for code in levels.codes]
    return found


@pytest.mark.parametrize("seed", range(25))
def test_every_format_and_dialect(seed):
    draw = random.Random(seed)
    columns = random_table(draw)
    expected = columns | {
        "id": list(map(str, columns["id"])),
        "when": [when and (when - EPOCH).total_seconds() for when in columns["when"]],
        "flag": [None if flag is None else str(flag).lower() for flag in columns["flag"]],
    }
    columns = dict(draw.sample(sorted(columns.items()), len(columns)))
    plain = json.loads(json.dumps(columns, default=dt.datetime.isoformat))
    rows = [dict(zip(plain, row, strict=True)) for row in zip(*plain.values(), strict=True)]
    files = [
        json.dumps({"columns": plain}),
        json.dumps({"rows": rows}),
        as_json_lines({name: cell for name, cell in row.items() if cell is not None} for row in rows),
        as_parquet(columns, row_group_size=draw.choice([7, 1000])),
        as_xlsx([list(columns), *zip(*columns.values(), strict=True)]),
        *(as_text(columns, draw) for _ in range(6)),
    ]
    for file in files:
        assert values_of(read(file, "flag")) == expected, file[:300]
