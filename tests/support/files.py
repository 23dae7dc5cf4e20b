"""Writes tables as files, and reads them back."""

import csv
import io
import json
import zipfile
from datetime import date, timedelta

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


def as_zip(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def as_ods(rows):
    """A tuple is a text and the rows that it spans, and None is a cell that it covers."""

    def cell(value):
        if value is None:
            return "<table:covered-table-cell/>"
        if isinstance(value, tuple):
            return cell(value[0]).replace("/>", f' table:number-rows-spanned="{value[1]}"/>')
        if isinstance(value, bool):
            kind, attribute, value = "boolean", "boolean-value", str(value).lower()
        elif isinstance(value, timedelta):
            minutes, seconds = divmod(int(value.total_seconds()), 60)
            kind, attribute, value = "time", "time-value", f"PT{minutes // 60:02}H{minutes % 60:02}M{seconds:02}S"
        elif isinstance(value, date):
            kind, attribute, value = "date", "date-value", value.isoformat()
        else:
            kind, attribute = ("string", "string-value") if isinstance(value, str) else ("float", "value")
        return f'<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>'

    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "table")
    )
    return as_zip(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Sheet1">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )
