"""The calls' options as typed keywords. `oddsmith.schemas.options` says what each means."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, Literal, TypedDict

from oddsmith.client.cells import json_cell
from oddsmith.schemas.base import Label

Names = str | Collection[str] | None
"""One name or several."""
Side = Label | Collection[Label] | None
"""One value of the target, or several."""
When = str | date | None
"""A date, a time or their ISO text. A time without a zone is in UTC."""


class ReadingKeywords(TypedDict, total=False):
    column_names: Names
    sheet: str | None
    delimiter: str | None
    decimal: Literal[".", ","] | None
    day_first: bool | None
    timezone: str | None
    missing: Names


class DriftKeywords(ReadingKeywords, total=False):
    sample_weight: str | None


class OutcomesKeywords(ReadingKeywords, total=False):
    row_id: str | None
    target: str | None
    positive: Label | None
    negative: Label | None


class CompareKeywords(ReadingKeywords, total=False):
    target: str | None
    positive: Label | None
    negative: Label | None
    sample_weight: str | None
    threshold: float | None
    fp_cost: float | None
    fn_cost: float | None
    confidence: float


class ThresholdKeywords(ReadingKeywords, total=False):
    threshold: float | None
    fp_cost: float | None
    fn_cost: float | None
    min_recall: float | None
    min_precision: float | None
    maximize: Literal["f1", "youden"] | None
    max_flagged: float | None


class TrainKeywords(ThresholdKeywords, total=False):
    target_when: str | None
    positive: Side
    negative: Side
    base_rate: float | None
    features: Names
    exclude: Names
    allow: Names
    days_between: Names
    categorical: Names
    numeric: Names
    text: Names
    monotone: Names
    reference_level: Names
    sample_weight: str | None
    method: Literal["auto", "mle", "firth", "penalized"]
    l1: float | None
    l2: float | None
    terms: Literal["linear", "flexible"]
    max_iter: int
    confidence: float
    seed: int
    folds: int
    holdout: float | None
    repeats: int
    group: str | None
    order_by: str | None
    periods: int | None
    like: str | None
    alias: str | None
    promote: Literal["checked", "always"] | None
    row_id: str | None
    ledger: str | None
    since: When
    note: str | None
    source: str | None


class PredictKeywords(ReadingKeywords, total=False):
    threshold: float | None
    top: int | None
    keep: Names
    explain: int
    reasons: Literal["both", "for", "against"]
    intervals: bool
    on_error: Literal["reject", "skip"]
    at: When


class EvaluateKeywords(ThresholdKeywords, total=False):
    target: str | None
    positive: Side
    negative: Side
    base_rate: float | None
    sample_weight: str | None
    top: int | None
    by: Names
    source: str | None


LISTS = frozenset(
    name
    for keywords in (TrainKeywords, PredictKeywords, EvaluateKeywords)
    for name, hint in keywords.__annotations__.items()
    if hint == Names
)


def plain_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as JSON values. None means not given."""
    return {
        name: _names(value) if name in LISTS else _plain(value) for name, value in options.items() if value is not None
    }


def _plain(value: Any) -> Any:
    return [json_cell(each) for each in value] if _is_several(value) else json_cell(value)


def _is_several(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str)


def _names(value: Any) -> list[str]:
    return [str(name) for name in (value if _is_several(value) else [value])]
