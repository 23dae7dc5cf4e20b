"""From an upload to the options and the table that a task works on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from oddsmith.api.http.options import from_query, query_pairs, typed, validate
from oddsmith.api.http.uploads import JSON, Upload
from oddsmith.api.settings import Settings
from oddsmith.core.parts import LocalParts, Parts
from oddsmith.errors import InvalidOption, Unavailable, UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import EvaluateOptions, ReadingOptions, TrainOptions
from oddsmith.tables import Body, RequiredColumns, Table, read_table, split_json
from oddsmith.tables.formats.json import json_options
from oddsmith.tables.sources.locations import bad_source
from oddsmith.tables.sources.source import open_source

Options = TypeVar("Options", bound=ReadingOptions)
Sourced = TypeVar("Sourced", TrainOptions, EvaluateOptions)


@dataclass(frozen=True)
class TableRequest(Generic[Options]):
    """A request's options, and its table: parsed already if it came in JSON, since the options came with it."""

    options: Options
    content: Table | Body | None
    """None where the options name a `source`."""

    def table(self, required: Callable[[Options], RequiredColumns], limits: Limits) -> Table:
        if isinstance(self.content, Body):
            return read_table(self.content, self.options, required(self.options), limits)
        assert self.content is not None
        return self.content


@contextmanager
def parts_of(
    request: TableRequest[Sourced], required: Callable[[Sourced], RequiredColumns], settings: Settings
) -> Iterator[tuple[Parts[Table], Table]]:
    """The request's rows, wherever they are to be worked on, and a table that has their columns."""
    options, limits = request.options, settings.limits()
    source = (
        None if options.source is None else open_source(options.source, settings.sources, required(options), limits)
    )
    if source is None or settings.dask_scheduler is None or not source.row_count:
        table = request.table(required, limits) if source is None else source.read()
        yield LocalParts([table]), table
        return
    try:
        from oddsmith.cluster.dask_parts import on_cluster
    except ImportError as error:
        raise Unavailable("ODDSMITH_DASK_SCHEDULER needs the dask extra: pip install 'oddsmith[dask]'.") from error
    with on_cluster(settings.dask_scheduler, source.parts(settings.dask_part_bytes)) as parts:
        yield parts, source.head()


def content_of(body: Body) -> bytes:
    return body.content.read_bytes() if isinstance(body.content, Path) else body.content


def is_slow_to_open(upload: Upload) -> bool:
    return upload.body is not None and upload.body.media_type == JSON and isinstance(upload.body.content, Path)


def read_options(kind: type[Options], query: bytes, upload: Upload, limits: Limits) -> Options:
    """The options alone, without parsing the rows of a JSON body."""
    if upload.body and upload.body.media_type == JSON:
        return _options(kind, query, upload, *json_options(content_of(upload.body), limits))
    return _options(kind, query, upload, None, upload.body is not None)


def open_upload(kind: type[Options], query: bytes, upload: Upload, limits: Limits) -> TableRequest[Options]:
    keys, content = open_body(upload, limits)
    return TableRequest(_options(kind, query, upload, keys, content is not None), content)


def open_body(upload: Upload, limits: Limits) -> tuple[dict[str, Any] | None, Table | Body | None]:
    """A JSON body's option keys and table, or any other body as it is."""
    if upload.body and upload.body.media_type == JSON:
        return split_json(content_of(upload.body), limits)
    return None, upload.body


def _options(
    kind: type[Options], query: bytes, upload: Upload, keys: dict[str, Any] | None, has_table: bool
) -> Options:
    if upload.fields:
        options = validate(kind, typed(kind, query_pairs(query) + upload.fields), keys)
    else:
        options = from_query(kind, query, keys)
    if getattr(options, "ledger", None) is not None:
        if has_table or getattr(options, "source", None) is not None:
            raise InvalidOption.about(
                "`ledger` takes the place of a table or a `source`: send only one.", option="ledger"
            )
    elif getattr(options, "source", None) is not None:
        if has_table:
            raise bad_source("The request has both a table and a `source`. Send only one of them.")
    elif not has_table:
        raise no_table()
    return options


def no_table() -> UnreadableTable:
    return UnreadableTable(
        'The request has no table. Send a file (curl -F file=@orders.csv), or JSON with "rows" or "columns".'
    )
