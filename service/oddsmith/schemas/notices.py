"""What the service tells a caller beside its answer."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Any, Literal, Self

from pydantic import Field, GetPydanticSchema

from oddsmith.errors import MAX_LISTED
from oddsmith.schemas.base import UNLESS_NULL, Schema

RowNoticeCode = Literal[
    "missing_time",
    "missing_value",
    "out_of_range",
    "unreadable_value",
    "unseen_level",
    "unseen_pair",
    "unit_assumed",
    "zone_ignored",
    "placeholder",
]
NoticeCode = Literal[
    RowNoticeCode, "approximate", "collinear", "few_flagged", "few_folds", "levels_pooled",
    "lines_skipped", "no_intervals", "not_validated", "outlier", "penalized", "rows_dropped", "separation",
    "sheet_chosen", "similar_levels", "small_sample", "suspected_leak", "threshold_tuned", "undefined_metric",
    "unweighted", "worse_over_time", "new_levels", "flexible_better", "sampling_weights",
    "target_derived", "known_in_time", "reweighted", "text_unused", "tied_at_top", "monotone",
    "value_absent", "poor_probabilities",
    "not_recorded", "no_row_id", "unmatched_ids", "repeated_ids",
    "reading_chosen", "maybe_codes", "column_unusable", "conventions_kept", "compared_on_seen_rows",
]  # fmt: skip
WARNINGS: tuple[NoticeCode, ...] = (
    "not_recorded", "no_row_id", "unmatched_ids",
    "value_absent", "suspected_leak", "known_in_time", "worse_over_time", "poor_probabilities", "new_levels",
    "not_validated", "unit_assumed", "zone_ignored", "out_of_range",
    "column_unusable", "maybe_codes", "outlier", "missing_time", "similar_levels", "unweighted", "flexible_better",
    "few_flagged", "tied_at_top",
)  # fmt: skip
"""The notices on which someone should act, the gravest first."""
_OPEN = GetPydanticSchema(lambda _, schema_of: schema_of(NoticeCode | str))
"""Type checkers hold this version to its own codes, while a later version's are still read."""


def _severity(fields: dict[str, Any]) -> Literal["warning", "info"]:
    return "warning" if fields.get("code") in WARNINGS else "info"


class Notice(Schema):
    """Something that the service did to the data, or that the caller should know."""

    code: Annotated[NoticeCode, _OPEN]
    severity: Literal["warning", "info"] = Field(default_factory=_severity)
    """`warning` where someone should act. Warnings come first, the gravest at the top."""
    message: str
    column: str | None = None
    columns: list[str] | None = UNLESS_NULL
    """Where it is about several."""
    details: list[str] | None = UNLESS_NULL
    """Where it stands for several notices of one code: their messages."""
    count: int | None = None
    row_indices: list[int] = Field(default_factory=list)
    """The first 20 rows concerned, from 0."""

    @classmethod
    def about_rows(cls, code: NoticeCode, message: str, column: str | None, count: int, rows: Iterable[int]) -> Self:
        first = [int(row) for row in islice(rows, MAX_LISTED)]
        return cls(code=code, message=message, column=column, count=count, row_indices=first)


def in_order(notices: Iterable[Notice]) -> list[Notice]:
    """Warnings first, the gravest at the top."""
    return sorted(notices, key=lambda each: WARNINGS.index(each.code) if each.code in WARNINGS else len(WARNINGS))
