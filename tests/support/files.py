"""Writes tables as files, and reads them back."""

import csv
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import ReadingOptions
from oddsmith.tables import Body, RequiredColumns, read_table


def read(content, *wanted, only=None, limits=None, media_type=None, charset=None, **options):
    body = Body(content.encode() if isinstance(content, str) else content, media_type, charset)
    return read_table(body, ReadingOptions(**options), RequiredColumns(wanted, only), limits or Limits())


def records(table):
    return [list(row) for row in zip(*(table.column(name).values() for name in table.names), strict=True)]


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\r\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(rows=None, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, cells in (sheets or {"Sheet1": rows}).items():
        sheet = workbook.create_sheet(name)
        for place, cell in cells.items() if isinstance(cells, dict) else ():
            sheet[place] = cell
        for row in () if isinstance(cells, dict) else cells:
            sheet.append([None if cell == "" else cell for cell in row])
    file = io.BytesIO()
    workbook.save(file)
    return file.getvalue()


def as_parquet(columns, **settings):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **settings)
    return file.getvalue()


def as_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)
