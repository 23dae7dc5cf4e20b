"""One table of durations, instants, booleans and placeholders gives one model, however it is spelled and saved."""

import random
from datetime import UTC, date, datetime, timedelta, timezone

import pandas as pd
import pytest
from pytest import approx

from tests.features.reading import fit, kinds, scored
from tests.support.files import as_csv, as_json_lines, as_ods, as_parquet, as_xlsx, as_zip

OPTIONS = {"days_between": ["ordered:due"], "exclude": ["due"], "timezone": "Asia/Kolkata", "missing": ["-999"]}
INDIA = timezone(timedelta(hours=5, minutes=30))
DURATIONS = [
    str,
    lambda wait: str(pd.Timedelta(wait)),
    lambda wait: pd.Timedelta(wait).isoformat(),
    lambda wait: f"{wait.days * 24 + wait.seconds // 3600}:{wait.seconds // 60 % 60:02}:{wait.seconds % 60:02}",
]
BOOLEANS = [("f", "t"), ("FALSE", "TRUE"), ("0", "1"), ("no", "yes"), ("Nein", "Ja")]
PLACEHOLDERS = [date(9999, 12, 31), date(1970, 1, 1), date(2099, 12, 31)]


def truth(draw, count=200):
    ordered = [datetime(2024, 2, 1, tzinfo=UTC) + timedelta(minutes=draw.randrange(400_000)) for _ in range(count)]
    return {
        "wait": [timedelta(seconds=draw.randrange(200_000)) for _ in ordered],
        "ordered": ordered,
        "due": [each.date() + timedelta(draw.randrange(2, 20)) if draw.random() < 0.9 else None for each in ordered],
        "fragile": [draw.random() < 0.4 for _ in ordered],
        "kg": [draw.randrange(1, 900) / 4 if draw.random() < 0.9 else None for _ in ordered],
        "y": [draw.random() < 0.5 for _ in ordered],
    }


def typed(columns, draw):
    return columns | {
        "due": [each or draw.choice(PLACEHOLDERS) for each in columns["due"]],
        "kg": [each or -999.0 for each in columns["kg"]],
    }


def spelled(columns, draw):
    duration, flags, labels = draw.choice(DURATIONS), draw.choice(BOOLEANS), draw.choice(BOOLEANS)
    zones = [timezone(timedelta(minutes=30 * draw.randrange(-20, 20))) for _ in columns["ordered"]]
    return {
        "wait": list(map(duration, columns["wait"])),
        "ordered": [each.astimezone(zone).isoformat() for each, zone in zip(columns["ordered"], zones, strict=True)],
        "due": [str(each or draw.choice([*PLACEHOLDERS, "1753-01-01", "0000-00-00"])) for each in columns["due"]],
        "fragile": [flags[each] for each in columns["fragile"]],
        "kg": [f"{each or -999:.2f} kg" for each in columns["kg"]],
        "y": [labels[each] for each in columns["y"]],
    }


def rows(columns):
    return [list(columns), *zip(*columns.values(), strict=True)]


@pytest.mark.parametrize("method", ["mle", "penalized"])
@pytest.mark.parametrize("seed", range(3))
def test_every_spelling_and_format_gives_one_model(seed, method):
    draw = random.Random(seed)
    table = truth(draw)
    local = table | {"ordered": [each.astimezone(INDIA).replace(tzinfo=None) for each in table["ordered"]]}
    names, *cells = rows(spelled(table, draw))
    files = [
        as_parquet(table),
        as_parquet(typed(table, draw)),
        as_parquet(spelled(table, draw)),
        as_csv(rows(spelled(table, draw))),
        as_zip({"orders.csv": as_csv(rows(spelled(table, draw)), delimiter=";")}),
        as_json_lines(dict(zip(names, row, strict=True)) for row in cells),
        as_xlsx(rows(typed(local, draw))),
        as_xlsx(rows(spelled(table, draw))),
        as_ods(rows(typed(local, draw))),
    ]
    models = [fit(file, method=method, **OPTIONS) for file in files]
    expected = scored(models[0], files[0])[0]
    for model in models:
        own = scored(model, files[0])[0]
        if method == "mle" or kinds(model) == kinds(models[0]):  # 0 and 1 are a slope, which a penalty weighs otherwise
            assert own == approx(expected, abs=1e-9)
        assert all(scored(model, file)[0] == own for file in files)
