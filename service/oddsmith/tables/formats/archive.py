"""Zip archives: a workbook is one, and any other must hold one table."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import PurePosixPath

from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import Body
from oddsmith.tables.budget import check_bytes, check_memory
from oddsmith.tables.table import listing

_TABLES = frozenset({".csv", ".tsv", ".tab", ".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".ndjson"})
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, OverflowError, RuntimeError)


def only_table(body: Body, limits: Limits) -> Body | None:
    """The file in an archive, beside which there may be a readme and such. None if the archive is a workbook."""
    try:
        with body.open() as file, zipfile.ZipFile(file) as archive:
            parts = archive.infolist()
            check_bytes(sum(part.file_size for part in parts), limits)
            if {"workbook.xml", "content.xml"} & {PurePosixPath(part.filename.lower()).name for part in parts}:
                return None
            if body.unzipped:
                raise UnreadableTable("The zip archive holds another. Send the table, or a zip archive of it.")
            part = _table_among(parts)
            check_memory(2 * part.file_size, limits)
            with archive.open(part) as inner:
                return replace(body, content=inner.read(part.file_size), media_type=None, unzipped=True)
    except _DAMAGE as error:
        raise UnreadableTable(
            f"The file is not a whole workbook or zip archive ({str(error)[:200]}). Save it again, as xlsx or CSV."
        ) from None


def _table_among(parts: list[zipfile.ZipInfo]) -> zipfile.ZipInfo:
    files = [part for part in parts if not part.is_dir() and not PurePosixPath(part.filename).name.startswith(".")]
    tables = [part for part in files if PurePosixPath(part.filename.lower()).suffix in _TABLES] or files
    if len(tables) != 1:
        held = listing([part.filename for part in tables]) or "no file"
        raise UnreadableTable(f"The file is a zip archive that holds {held}. Send one table, as CSV or xlsx.")
    if tables[0].flag_bits & 1 or tables[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise UnreadableTable(
            "The zip archive has a password or an unusual compression. Unpack it, and send the table."
        )
    return tables[0]
