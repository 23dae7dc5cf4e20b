"""From an upload to the options and the table that a job in `models` takes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from oddsmith.api import options as parsing
from oddsmith.api.uploads import JSON, Upload
from oddsmith.errors import InvalidOption, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Body, Table, Wanted, read_table, split_json

Options = TypeVar("Options", bound=ReadingOptions)


@dataclass(frozen=True)
class Sent(Generic[Options]):
    """A request's options, and its table: parsed already if it came in JSON, since the options came with it."""

    options: Options
    content: Table | Body

    def table(self, options: Options, wanted: Callable[[Options], Wanted], limits: Limits) -> Table:
        if isinstance(self.content, Body):
            return read_table(self.content, options, wanted(options), limits)
        return self.content


def content_of(body: Body) -> bytes:
    return body.content.read_bytes() if isinstance(body.content, Path) else body.content


def is_slow_to_open(upload: Upload) -> bool:
    return upload.body is not None and upload.body.media_type == JSON and isinstance(upload.body.content, Path)


def open_upload(kind: type[Options], query: bytes, upload: Upload, limits: Limits) -> Sent[Options]:
    content: Table | Body | None = upload.body
    keys = None
    if upload.body and upload.body.media_type == JSON:
        keys, content = split_json(content_of(upload.body), limits)
    from_text = parsing.typed(kind, parsing.query_pairs(query) + upload.fields)
    options = parsing.validate(kind, from_text, keys)
    if getattr(options, "source", None) is not None:
        detail = "`source` is not allowed on this service. Send the table as the request's body."
        raise InvalidOption(detail, [{"detail": detail, "option": "source"}])
    if content is None:
        raise no_table()
    return Sent(options, content)


def no_table() -> UnreadableTable:
    return UnreadableTable(
        'The request has no table. Send a file (curl -F file=@orders.csv), or JSON with "rows" or "columns".'
    )
