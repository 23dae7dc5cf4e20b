"""From an upload to the options and the table that a job in `models` takes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from oddsmith.api import options as parsing
from oddsmith.api.settings import Settings
from oddsmith.api.uploads import JSON, Upload
from oddsmith.core.parts import LocalParts, Parts
from oddsmith.errors import Unavailable, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import EvaluateOptions, ReadingOptions, TrainOptions
from oddsmith.tables import Body, Table, Wanted, read_table, split_json
from oddsmith.tables.locations import bad_source
from oddsmith.tables.sources import open_source

Options = TypeVar("Options", bound=ReadingOptions)
Sourced = TypeVar("Sourced", TrainOptions, EvaluateOptions)


@dataclass(frozen=True)
class Sent(Generic[Options]):
    """A request's options, and its table: parsed already if it came in JSON, since the options came with it."""

    options: Options
    content: Table | Body | None
    """None where the options name a `source`."""

    def table(self, options: Options, wanted: Callable[[Options], Wanted], limits: Limits) -> Table:
        if isinstance(self.content, Body):
            return read_table(self.content, options, wanted(options), limits)
        assert self.content is not None
        return self.content


@contextmanager
def parts_of(
    sent: Sent[Sourced], options: Sourced, wanted: Callable[[Sourced], Wanted], settings: Settings
) -> Iterator[tuple[Parts[Table], Table]]:
    """The request's rows, wherever they are to be worked on, and a table that has their columns."""
    limits = settings.limits()
    source = None if options.source is None else open_source(options.source, settings.sources, wanted(options), limits)
    if source is None or settings.dask_scheduler is None or not source.row_count:
        table = sent.table(options, wanted, limits) if source is None else source.read()
        yield LocalParts([table]), table
        return
    try:
        from oddsmith.models.cluster import on_cluster
    except ImportError as error:
        raise Unavailable("ODDSMITH_DASK_SCHEDULER needs the dask extra: pip install 'oddsmith[dask]'.") from error
    with on_cluster(settings.dask_scheduler, source.parts(settings.dask_part_bytes)) as parts:
        yield parts, source.head()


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
        if content is not None:
            raise bad_source("The request has both a table and a `source`. Send only one of them.")
    elif content is None:
        raise no_table()
    return Sent(options, content)


def no_table() -> UnreadableTable:
    return UnreadableTable(
        'The request has no table. Send a file (curl -F file=@orders.csv), or JSON with "rows" or "columns".'
    )
