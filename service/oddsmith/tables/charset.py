"""Any text file's bytes, as UTF-8."""

import codecs

import chardet

from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.tables.body import Content, blocks
from oddsmith.tables.budget import check_memory

_CANDIDATES = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NOT_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
_PAGE = 1 << 12
REMEDY = "Save it as UTF-8, or declare its charset, as in Content-Type: text/csv; charset=cp1250."


def as_utf8(content: Content, charset: str | None, limits: Limits) -> Content:
    """The same bytes, uncopied, if they are UTF-8 already. A byte-order mark may remain."""
    name = charset or chardet.detect(_evidence(content), include_encodings=_CANDIDATES, compat_names=False)["encoding"]
    if name is None:
        raise UnreadableTable("The file is not text. Send CSV, xlsx, Parquet or JSON Lines.")
    try:
        codec = codecs.lookup(name).name
        if codec in ("ascii", "utf-8", "utf-8-sig"):
            return content
        if codec in _NOT_CHARSETS:
            raise LookupError(codec)
        check_memory(7 * len(content), limits, "Save it as UTF-8, which takes less.")
        return str(content, codec).encode()
    except UnicodeError:
        raise UnreadableTable(f"The file is not valid {name} text. {REMEDY}") from None
    except (LookupError, ValueError):
        raise UnreadableTable(f"The charset {name[:40]!r} is unknown. {REMEDY}") from None


def _evidence(content: Content) -> bytes:
    """The first page, and the pages from where the bytes stop being ASCII, which is all that tells charsets apart."""
    start = 0
    for block in blocks(content):
        if not block.isascii():
            start += _PAGE * next(index for index, page in enumerate(blocks(block, size=_PAGE)) if not page.isascii())
            break
        start += len(block)
    start = max(start, _PAGE)
    return content[:_PAGE] + content[start : start + 16 * _PAGE]
