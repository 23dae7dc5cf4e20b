"""Files into pandas, by its fastest reader for each format."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

TARGET = "late"


def read(file: str, categories: Sequence[str] = (), **options: Any) -> pd.DataFrame:
    """`options` are those of `read_csv`."""
    types = dict.fromkeys(categories, "category")
    match Path(file).suffix:
        case ".parquet":
            return pd.read_parquet(file, read_dictionary=list(categories))
        case ".xlsx":
            return pd.read_excel(file, engine="calamine", dtype=types)
        case ".jsonl":
            return pd.read_json(file, lines=True, engine="pyarrow").astype(types)
        case ".json":
            (table,) = json.loads(Path(file).read_bytes()).values()
            return pd.DataFrame(table).astype(types)
        case _:
            return pd.read_csv(file, **{"engine": "pyarrow", "dtype": types, **options})
