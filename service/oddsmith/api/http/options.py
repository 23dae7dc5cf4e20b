"""Options from a query, form fields and JSON keys, merged and validated. Only what the caller gave counts as set."""

import difflib
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, Literal, NamedTuple, TypeVar, cast
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from oddsmith.cells import level_key
from oddsmith.errors import MAX_LISTED, Fault, InvalidOption
from oddsmith.schemas.options import SqlDialect
from oddsmith.store.history import CURSOR_PATTERN
from oddsmith.store.ids import ID_PATTERN

Options = TypeVar("Options", bound=BaseModel)
Pairs = Iterable[tuple[str, str]]

LABEL_OPTIONS = ("positive", "negative")
REMEMBERED_BYTES = 1024


class NoOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)


class PageOptions(NoOptions):
    limit: int = Field(default=50, ge=1, le=1000)
    """The most models to list."""
    cursor: str | None = Field(default=None, pattern=ID_PATTERN)
    """The `next` of the page before."""


class HistoryOptions(NoOptions):
    limit: int = Field(default=50, ge=1, le=1000)
    """The most events to list."""
    cursor: str | None = Field(default=None, pattern=CURSOR_PATTERN)
    """The `next` of the page before."""


class NoteOptions(NoOptions):
    note: str | None = Field(default=None, max_length=1000)
    """Free text, kept in the alias's history."""


class DetailOptions(NoOptions):
    detail: Literal["brief", "full"] = "brief"
    """`full` adds levels, histograms, effect curves and the tables of thresholds, lift and calibration."""


class ExportOptions(NoOptions):
    format: Literal["json", "sql"] = "json"
    """`json` is the whole model, for POST /models. `sql` is a query that scores a table named `input`."""
    dialect: SqlDialect = "postgres"
    """The database that `format=sql` is for."""


class _Field(NamedTuple):
    adapter: TypeAdapter[Any]
    is_list: bool


@cache
def _fields(kind: type[BaseModel]) -> dict[str, _Field]:
    fields = {}
    for name, field in kind.model_fields.items():
        adapter: TypeAdapter[Any] = TypeAdapter(cast(Any, field.annotation))
        schema = adapter.json_schema()
        fields[field.alias or name] = _Field(
            adapter, any(part.get("type") == "array" for part in schema.get("anyOf", [schema]))
        )
    return fields


def query_pairs(query: bytes) -> list[tuple[str, str]]:
    try:
        return parse_qsl(query.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InvalidOption("The query is not UTF-8. Percent-encode the UTF-8 bytes of each value.") from None


def typed(kind: type[BaseModel], pairs: Pairs) -> dict[str, Any]:
    """Options sent as text, as the JSON values that they stand for. A list repeats its name."""
    fields = _fields(kind)
    values: dict[str, Any] = {}
    for name, text in pairs:
        if name not in fields:
            raise _refusal([_unknown(kind, name)])
        if fields[name].is_list:
            values.setdefault(name, []).append(text)
            continue
        try:
            value = fields[name].adapter.validate_python(text)
        except ValidationError as error:
            raise _refusal([_fault(kind, {**error.errors()[0], "loc": (name,)})]) from None
        if values.setdefault(name, value) != value:
            raise _refusal([_twice(name)])
    return values


def validate(kind: type[Options], from_text: dict[str, Any], from_json: dict[str, Any] | None = None) -> Options:
    values = from_text
    if from_json:
        values = dict(from_json)
        for name, value in from_text.items():
            if values.get(name) is None:
                values[name] = value
            elif not _same(name, value, values[name]):
                raise _refusal([_twice(name)])
    try:
        return kind.model_validate(values, strict=True)
    except ValidationError as error:
        # A value that fits no member of a union has an error for each: one is enough.
        details = {detail["loc"][:1]: detail for detail in reversed(error.errors()[: 10 * MAX_LISTED])}
        raise _refusal([_fault(kind, detail) for detail in reversed(details.values())][:MAX_LISTED]) from None


def from_query(kind: type[Options], query: bytes, from_json: dict[str, Any] | None = None) -> Options:
    """Callers repeat their queries, the empty one above all, so a short one is read once."""
    if from_json or len(query) > REMEMBERED_BYTES:
        return validate(kind, typed(kind, query_pairs(query)), from_json)
    return cast(Options, _validated_query(kind, query))


@lru_cache(maxsize=256)
def _validated_query(kind: type[BaseModel], query: bytes) -> BaseModel:
    return validate(kind, typed(kind, query_pairs(query)))


def _same(name: str, text_value: Any, json_value: Any) -> bool:
    if name in (*LABEL_OPTIONS, "by"):
        sides = (each if isinstance(each, list) else [each] for each in (text_value, json_value))
        one, other = (
            [level_key(each) if isinstance(each, str | int | float) else each for each in side] for side in sides
        )
        return one == other
    return bool(text_value == json_value)


def _refusal(faults: list[Fault]) -> InvalidOption:
    return InvalidOption(" ".join(fault["detail"] for fault in faults[:3]), faults)


def _twice(name: str) -> Fault:
    return {"detail": f"`{name}` is given two different values. Give it once.", "option": name}


def _unknown(kind: type[BaseModel], name: str) -> Fault:
    name = name[:80]
    names = list(_fields(kind))
    if nearest := difflib.get_close_matches(name.lower(), names, n=1):
        advice = f"Did you mean `{nearest[0]}`?"
    else:
        advice = f"The options are {', '.join(names)}." if names else "This call has none."
    return {"detail": f"There is no option {name!r}. {advice}", "option": name}


def _fault(kind: type[BaseModel], error: ErrorDetails) -> Fault:
    message = error["msg"].removeprefix("Value error, ")
    if not error["loc"]:
        return {"detail": f"{message}."}
    name = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        return _unknown(kind, name)
    if error["type"] == "missing":
        return {"detail": f"`{name}` is required.", "option": name}
    if name in LABEL_OPTIONS:
        message = "Input should be text, a number, true or false"
    fault: Fault = {"detail": f"`{name}`{message.removeprefix('Input')}.", "option": name}
    if not message.startswith("Input"):
        fault["detail"] = f"`{name}`: {message}."
    if isinstance(sent := error["input"], str | int | float):
        fault["value"] = sent[:80] if isinstance(sent, str) else sent
    return fault
