"""What the service tells a caller beside its answer."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated, Literal, Self

from pydantic import Field, GetPydanticSchema

from oddsmith.errors import MAX_LISTED
from oddsmith.schemas.base import Schema

RowNoticeCode = Literal[
    "missing_time",
    "missing_value",
    "out_of_range",
    "unreadable_value",
    "unseen_level",
    "unit_assumed",
    "zone_ignored",
    "placeholder",
]
NoticeCode = Literal[
    RowNoticeCode, "approximate", "collinear", "few_flagged", "few_folds", "levels_pooled", "light_weights",
    "lines_skipped", "no_intervals", "not_validated", "outlier", "penalized", "rows_dropped", "separation",
    "sheet_chosen", "similar_levels", "small_sample", "suspected_leak", "threshold_tuned", "undefined_metric",
    "unweighted",
    "reading_chosen", "maybe_codes", "column_unusable", "conventions_kept", "compared_on_seen_rows",
]  # fmt: skip
_OPEN = GetPydanticSchema(lambda _, schema_of: schema_of(NoticeCode | str))
"""Type checkers hold this version to its own codes, while a later version's are still read."""


class Notice(Schema):
    """Something that the service did to the data, or that the caller should know."""

    code: Annotated[NoticeCode, _OPEN]
    message: str
    column: str | None = None
    count: int | None = None
    row_indices: list[int] = Field(default_factory=list)
    """The first 20 rows concerned, from 0."""

    @classmethod
    def about_rows(cls, code: NoticeCode, message: str, column: str | None, count: int, rows: Iterable[int]) -> Self:
        first = [int(row) for row in islice(rows, MAX_LISTED)]
        return cls(code=code, message=message, column=column, count=count, row_indices=first)
