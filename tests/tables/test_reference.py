"""The public business tables read untouched, to what pandas gives when it is told each file's peculiarities."""

import numpy as np
import pandas as pd
import pytest

from oddsmith.cells import count_cells, read_dates, read_numbers, settle_dates, settle_numbers
from oddsmith.schemas.options import ReadingOptions
from tests.support.files import read
from tests.support.reference import reference_file

PLAIN = ReadingOptions()
ADULT = [f"c{n}" for n in range(15)]
TABLES = [
    ("admissions.csv", "admit", {}),
    ("bodymeas.csv", "Gender", {}),
    ("endometrial.csv", "HG", {}),
    ("sex2.csv", "case", {}),
    ("ecommerce_shipping.csv", "Reached.on.Time_Y.N", {}),
    ("dataco_sample_latin1.csv", "Late_delivery_risk", {"encoding": "latin-1"}),
    ("scms_delivery.csv", "First Line Designation", {}),
    ("telco_churn.csv", "Churn", {"na_values": [" "]}),
    ("bank_marketing.csv", "y", {"sep": ";"}),
    ("credit_default_two_headers.csv", "default payment next month", {"skiprows": 1}),
    ("credit_default_two_headers.csv", "Y", {"skiprows": [1]}),
    ("german_credit_labelled.csv", "default", {}),
    ("hr_attrition.csv", "Attrition", {}),
    ("bank_personal_loan.xlsx", "Personal Loan", {"sheet_name": 1}),
    ("titanic3_decimal_comma.csv", "survived", {"decimal": ","}),
    ("adult.data", "c14", {"names": ADULT}),
    ("adult.test", "c14", {"names": ADULT, "skiprows": 1}),
]


@pytest.mark.parametrize(("name", "target", "told"), TABLES)
def test_a_table_reads_as_pandas_reads_it_when_told_how(name, target, told):
    path = reference_file(name)
    table = read(path, target, column_names=told.get("names"))
    frame = pd.read_excel(path, engine="openpyxl", **told) if path.suffix == ".xlsx" else pd.read_csv(path, **told)
    assert (table.row_count, len(table.names)) == frame.shape
    for own, (theirs, expected) in zip(table.names, frame.items(), strict=True):
        assert own == theirs or theirs == "Unnamed: 0"
        column = table.column(own)
        if pd.api.types.is_numeric_dtype(expected):
            reading = read_numbers(
                column, settle_numbers(own, count_cells(column, PLAIN), PLAIN, table.decimal_hint), PLAIN
            )
            np.testing.assert_array_equal(reading.values, expected)
            assert not reading.words
        else:
            assert np.array(column.values())[expected.notna()].tolist() == expected.dropna().tolist()


@pytest.mark.parametrize(
    ("name", "column_name", "layout"),
    [
        ("dataco_sample_latin1.csv", "order date (DateOrders)", "%m/%d/%Y %H:%M"),
        ("scms_delivery.csv", "PO Sent to Vendor Date", "%m/%d/%y"),
        ("scms_delivery.csv", "Scheduled Delivery Date", "%d-%b-%y"),
    ],
)
def test_dates_read_as_pandas_reads_them(name, column_name, layout):
    column = read(reference_file(name), column_name).column(column_name)
    reading = read_dates(column, settle_dates(column_name, count_cells(column, PLAIN), PLAIN), PLAIN)
    expected = pd.to_datetime(pd.Series(column.values()), format=layout, errors="coerce")
    expected = expected.fillna(pd.to_datetime(pd.Series(column.values()), format="%Y-%m-%d", errors="coerce"))
    assert expected.notna().sum() > 4000
    np.testing.assert_array_equal(reading.values, (expected - pd.Timestamp(0)).dt.total_seconds())
