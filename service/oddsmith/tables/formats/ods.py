"""The merged cells of an ods workbook, which calamine does not report."""

import re
import zipfile
from xml.parsers import expat

from oddsmith.tables.body import Body

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The first cell and the last, each as its row and column."""

_SPANS_ROWS = re.compile(rb"number-rows-spanned=.(?!1[\"'])")


def merged_cells(body: Body) -> dict[str, list[Merge]] | None:
    """Those that span rows, by sheet. None for a workbook of another format."""
    with body.open() as file:
        if file.read(2) != b"PK":
            return None
        with zipfile.ZipFile(file) as archive:
            if "content.xml" not in archive.namelist():
                return None
            content = archive.read("content.xml")
    found: dict[str, list[Merge]] = {}
    sheet, row, next_row, column = "", 0, 0, 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, row, next_row, column
        if tag == "table:table":
            sheet, next_row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            row, next_row, column = next_row, next_row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (rows := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                found.setdefault(sheet, []).append(((row, column), (row + rows - 1, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))

    if _SPANS_ROWS.search(content):
        parser = expat.ParserCreate()
        parser.StartElementHandler = start
        parser.Parse(content, True)
    return found
