"""Which reader a file needs. Its first bytes decide, since clients label uploads carelessly."""

import re

from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables.body import Body, RequiredColumns
from oddsmith.tables.budget import check_bytes
from oddsmith.tables.formats.archive import only_table
from oddsmith.tables.formats.charset import as_utf8, detected
from oddsmith.tables.formats.delimited import read_delimited
from oddsmith.tables.formats.json import read_json_file
from oddsmith.tables.formats.parquet import read_parquet
from oddsmith.tables.formats.workbook import read_workbook
from oddsmith.tables.table import Table

DELIMITED = frozenset({"text/csv", "text/tab-separated-values"})
PARQUET = "application/vnd.apache.parquet"
JSON_LINES = "application/x-ndjson"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
XLS, ODS, ZIP = "application/vnd.ms-excel", "application/vnd.oasis.opendocument.spreadsheet", "application/zip"

MEDIA_TYPES = DELIMITED | {PARQUET, JSON_LINES, XLSX, XLS, ODS, ZIP}
"""The file types that a request may declare."""

# Under a code fence or a comment it is still JSON, and is refused as such.
_JSON = re.compile(rb'\s*+(?:(?:```|//).*+\s*+)?(?:\{\s*+["}]|\[\s*+[{\]])')
_MARKUP = re.compile(rb"\s*+<(?:\?xml|!doctype|html|table)", re.IGNORECASE)
_OTHER_FORMATS = {
    b"\x1f\x8b": "gzip data. Unpack it, or send it as the body with Content-Encoding: gzip",
    b"%PDF-": "a PDF document. Export the table as CSV or xlsx",
    b"ARROW1\0": "an Arrow or Feather file. Write it as Parquet",
}


def read_table(body: Body, options: ReadingOptions, required: RequiredColumns, limits: Limits) -> Table:
    content = body.mapped()
    check_bytes(len(content), limits)
    start = content[:8]
    if not start:
        raise UnreadableTable("The file is empty. Send a header row and the rows under it.")
    if start.startswith(b"PK\x03\x04"):
        _refuse_as_text(body, "a workbook or a zip archive", XLSX)
        if (inner := only_table(body, limits)) is not None:
            return read_table(inner, options, required, limits)
        return read_workbook(body, options, required, limits)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        _refuse_as_text(body, "an xls workbook", XLS)
        return read_workbook(body, options, required, limits)
    if start.startswith(b"PAR1") and (start[4:5] == b"\x15" or content[-4:] == b"PAR1"):
        _refuse_as_text(body, "Parquet", PARQUET)
        return read_parquet(body, required, limits)
    for signature, description in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise UnreadableTable(f"The file is {description}.")
    if body.media_type in (PARQUET, XLSX, ODS, ZIP):  # Windows gives CSV files the type of xls
        raise UnreadableTable(f"The file is not {body.media_type}. Send it whole, with its own Content-Type.")

    charset, notices = (body.charset, []) if body.charset else detected(content)
    text = as_utf8(content, charset, limits)
    head = text[:4096]
    if _MARKUP.match(head) and body.media_type != JSON_LINES:
        raise UnreadableTable("The file is HTML or XML. Open it in a spreadsheet and save it as xlsx or CSV.")
    is_json = body.media_type == JSON_LINES or _JSON.match(head)
    table = read_json_file(text, limits) if is_json else read_delimited(text, options, required, limits)
    table.notices += notices
    return table


def _refuse_as_text(body: Body, format: str, media_type: str) -> None:
    """A small body that is declared as text is read on the server's event loop, where nothing may be unpacked."""
    if body.media_type in DELIMITED or body.media_type == JSON_LINES:
        raise UnreadableTable(
            f"The file looks like {format}, not {body.media_type}. Send it with Content-Type: {media_type}, "
            "or as a file part: curl -F file=@NAME."
        )
