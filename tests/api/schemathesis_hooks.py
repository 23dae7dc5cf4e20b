"""Gives schemathesis real tables among its made-up ones, so that its options reach the work behind the readers."""

import io

import pandas as pd
import schemathesis
from hypothesis import strategies as st

from tests.support.calls import ROWS

FRAME = pd.DataFrame(ROWS)
WORKBOOK = io.BytesIO()
FRAME.to_excel(WORKBOOK, index=False)
FILES = {
    "application/x-ndjson": FRAME.to_json(orient="records", lines=True).encode(),
    "application/vnd.apache.parquet": FRAME.to_parquet(),
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": WORKBOOK.getvalue(),
}

for media_type, content in FILES.items():
    schemathesis.openapi.media_type(media_type, st.just(content) | st.binary())
schemathesis.serializer.alias(["text/csv", "text/tab-separated-values"], "text/plain")
