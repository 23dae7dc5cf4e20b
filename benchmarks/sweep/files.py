"""One table in every form that people send."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness.tables import Table, kept

BOUNDARY = "a-boundary-that-no-cell-holds"


@dataclass(frozen=True)
class Form:
    name: str
    ending: str
    write: Callable[[pd.DataFrame, Path], object]
    reading: tuple[tuple[str, object], ...] = ()
    """What pandas's read_csv must be told."""
    headers: tuple[tuple[str, str], ...] = ()


def _csv(frame: pd.DataFrame, path: Path) -> None:
    frame.to_csv(path, index=False)


def _european(frame: pd.DataFrame, path: Path) -> None:
    text = frame.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    path.write_bytes(f"Aufträge, März\r\n\r\n{text}".encode("cp1252"))


def _money(frame: pd.DataFrame, path: Path) -> None:
    def written(amount: float) -> str:
        return f"(${-amount:,.8f})" if amount < 0 else f"${amount:,.8f}"

    _csv(frame.assign(**{name: frame[name].map(written) for name in frame.select_dtypes(float)}), path)


def _multipart(frame: pd.DataFrame, path: Path) -> None:
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="table.csv"\r\n\r\n'
    path.write_bytes(f"{head}{frame.to_csv(index=False)}\r\n--{BOUNDARY}--\r\n".encode())


def _json(key: str, orient: str) -> Callable[[pd.DataFrame, Path], object]:
    return lambda frame, path: path.write_text(json.dumps({key: frame.to_dict(orient)}))


CSV = Form("CSV", "plain.csv", _csv)
MULTIPART = Form(
    "multipart CSV", "form", _multipart, (), (("Content-Type", f"multipart/form-data; boundary={BOUNDARY}"),)
)
FORMS = (
    CSV,
    MULTIPART,
    Form("gzipped CSV", "csv.gz", _csv, (), (("Content-Type", "text/csv"), ("Content-Encoding", "gzip"))),
    Form("TSV", "tsv", lambda frame, path: frame.to_csv(path, index=False, sep="\t"), (("sep", "\t"),)),
    Form(
        "CSV with a title, semicolons and decimal commas",
        "european.csv",
        _european,
        (("sep", ";"), ("decimal", ","), ("skiprows", 2), ("encoding", "cp1252"), ("engine", "c")),
    ),
    Form("CSV with numbers such as ($1,234.50)", "money.csv", _money),
    Form("Parquet", "pandas.parquet", lambda frame, path: frame.to_parquet(path)),
    Form("JSON rows", "rows.json", _json("rows", "records")),
    Form("JSON columns", "columns.json", _json("columns", "list")),
    Form(
        "JSON Lines",
        "jsonl",
        lambda frame, path: frame.to_json(path, orient="records", lines=True, double_precision=10),
    ),
    Form("xlsx", "xlsx", lambda frame, path: frame.to_excel(path, index=False)),
)


def written(table: Table, form: Form) -> Path:
    return kept(f"{table.name}.{form.ending}", lambda path: form.write(table.frame(), path))


def with_extras(table: Table) -> Path:
    """As CSV, with an id, two dates, a customer and a weight for the options that need them."""

    def write(path: Path) -> None:
        rows, random = table.row_count, np.random.default_rng(0)
        ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 730 * 86_400, rows), "s")
        extras = {
            "order_id": [f"A-{row:07}" for row in range(rows)],
            "ordered_at": ordered.strftime("%d/%m/%Y %H:%M"),
            "promised_on": (ordered + pd.to_timedelta(random.integers(1, 15, rows), "D")).date,
            "customer": [f"customer {number}" for number in random.integers(0, rows // 10, rows)],
            "weight": random.integers(1, 4, rows),
        }
        _csv(table.frame().assign(**extras), path)

    return kept(f"{table.name}.extras.csv", write)
