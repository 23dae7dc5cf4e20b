"""Any text file's bytes, as UTF-8."""

import codecs

import chardet

from oddsmith.cells.text import LATIN_CODE_PAGES, OTHER_CODE_PAGES
from oddsmith.errors import UnreadableTable
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.notices import Notice
from oddsmith.tables.body import Content
from oddsmith.tables.budget import check_memory

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_PRIORS = (
    dict.fromkeys((*_UNICODE, "cp1252"), 1.0)
    | dict.fromkeys(LATIN_CODE_PAGES, 0.55)
    | dict.fromkeys(OTHER_CODE_PAGES, 0.15)
)
"""A table has little prose to go by. Unweighted, one Western file in seven with a few accents is taken for another."""
_CLOSE = 0.9
"""A code page this likely beside Windows-1252 earns a notice, if it would give other letters."""
_NOT_CHARSETS = ("punycode", "idna", "unicode-escape", "raw-unicode-escape")
REMEDY = "Save it as UTF-8, or declare its charset, as in Content-Type: text/csv; charset=cp1250."


def as_utf8(content: Content, name: str | None, limits: Limits) -> Content:
    """Without byte-order marks, of which joined files have several. Plain UTF-8 comes back uncopied."""
    if name is None:
        raise UnreadableTable("The file is not text. Send CSV, xlsx, Parquet or JSON Lines.")
    try:
        codec = codecs.lookup(name).name
        if codec in _NOT_CHARSETS:
            raise LookupError(codec)
        if codec not in ("ascii", "utf-8", "utf-8-sig"):
            check_memory(7 * len(content), limits, "Save it as UTF-8, which takes less.")
            content = str(content, codec).encode()
    except UnicodeError:
        raise UnreadableTable(f"The file is not valid {name} text. {REMEDY}") from None
    except (LookupError, ValueError):
        raise UnreadableTable(f"The charset {name[:40]!r} is unknown. {REMEDY}") from None

    return content[:].replace(codecs.BOM_UTF8, b"") if content[:3] == codecs.BOM_UTF8 else content


def detected(content: Content) -> tuple[str | None, list[Notice]]:
    """From the whole file, whose only accent may be in its last row. Unpadded, that would pass for UTF-8 cut short."""
    padded = b"".join([content, b"    "])
    found = chardet.detect_all(padded, True, max_bytes=len(padded), include_encodings=_PRIORS, compat_names=False)
    best = max(found, key=lambda each: each["confidence"] * _PRIORS.get(each["encoding"] or "", 1))
    if (name := best["encoding"]) is None or name in _UNICODE:
        return name, []
    rivals = {each["encoding"] or name for each in found if each["confidence"] >= _CLOSE * best["confidence"]}
    if name == "cp1252" and len({hash(str(content, each, "replace")) for each in rivals}) == 1:
        return name, []
    return name, [
        Notice(code="reading_chosen", message=f"The text was read as {name}. Are its letters wrong? {REMEDY}")
    ]
