"""Columns of e-mail addresses or phone numbers. As features they would be stored, exported and shown in the report."""

import re
from functools import partial

from oddsmith.cells import level_key
from oddsmith.cells.column import distinct
from oddsmith.core.parts import Parts
from oddsmith.features.kinds import LabelledPart
from oddsmith.features.names import names_a_phone

SAMPLE, MAX_LENGTH = 100, 200
SHARE = 0.25
"""Of the distinct cells. Such a column often holds other ways to reach people too, or "unknown"."""

_EMAIL = re.compile(r"[^\s@]@[^\s@]+\.[^\W\d]{2,}")
_GAP = r"[ ()./-]"
_PHONE = re.compile(
    rf"(^|[\s:(])(\+({_GAP}*\d){{9,15}}"  # +44 20 7946 0958
    rf"|\(\d{{2,5}}\)({_GAP}*\d){{6,10}}"  # (020) 7946 0958
    r"|(1[ .-])?[2-9]\d\d[ .-]\d{3}[ .-]\d{4}"  # 415-555-0123
    r"|0[1-9]\d{0,3}[ /](\s*\d){7,9})"  # 020 7946 0958
    r"($|[\s),;x])"
)
_DIALLED = re.compile(rf"^\W*\d({_GAP}*\d){{6,14}}(\D|$)")
"""Enough in a column that is named for a phone."""


def holds_contacts(name: str, parts: Parts[LabelledPart]) -> bool:
    contacts, cells = parts.total(partial(_count, name))
    return bool(contacts > SHARE * cells)


def _count(name: str, part: LabelledPart) -> tuple[int, int]:
    found = part.table.column(name).derive(distinct)
    texts = found.texts[:: len(found.texts) // SAMPLE + 1].to_pylist()
    numbers = [level_key(each) for each in found.others[:SAMPLE] if isinstance(each, int | float)]
    cells, dialled = [*texts, *numbers], names_a_phone(name)
    return sum(is_contact(each, dialled) for each in cells), len(cells)


def is_contact(cell: str, dialled: bool = False) -> bool:
    cell = cell[:MAX_LENGTH]
    return bool(_EMAIL.search(cell) if "@" in cell else _PHONE.search(cell) or (dialled and _DIALLED.search(cell)))
