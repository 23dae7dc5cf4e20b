"""Python's, numpy's and pandas's scalars as the JSON values that mean the same, without importing either library."""

import math
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

_PLAIN = frozenset({str, int, bool, type(None)})


def json_cell(value: Any) -> Any:
    """Each way of saying "no value" becomes null. Infinity becomes text, which the service refuses by row."""
    kind = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None if math.isnan(value) else str(value)
    if kind.__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return f"{'-' * (value < timedelta(0))}PT{repr(abs(value.total_seconds())).removesuffix('.0')}S"
    if isinstance(value, Decimal):  # as a number: text such as 1.234 could be read with the model's decimal comma
        return int(value) if value.is_finite() and value == value.to_integral_value() else json_cell(float(value))
    if isinstance(value, Enum):
        return json_cell(value.value)
    if kind.__module__ == "numpy":
        return json_cell(_from_numpy(value))
    if isinstance(value, Mapping):
        return {str(key): json_cell(cell) for key, cell in value.items()}
    if isinstance(value, list | tuple):
        return [json_cell(cell) for cell in value]
    return str(value)


def _from_numpy(value: Any) -> Any:
    name = type(value).__name__
    if name in ("datetime64", "timedelta64"):
        return value.astype(f"{name}[us]").item()  # in nanoseconds, it would come out as a whole number
    return float(str(value)) if name.startswith(("float", "longdouble")) else value.tolist()
