"""Public tables on which accuracy is measured, without their identifiers and leaks, and split the same way for all."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.model_selection import train_test_split

from benchmarks.harness import ROOT
from benchmarks.harness.tables import all_flights, kept

DATA = Path(os.environ.get("REFERENCE_DATA", ROOT.parent / "shared" / "data"))
TARGET = "outcome"


@dataclass(frozen=True)
class BusinessTable:
    name: str
    make: Callable[[], pd.DataFrame]
    codes: bool = False
    """Whether its digits are ids, which every learner is told."""

    def split(self, seed: int) -> tuple[Path, Path]:
        """Parquet files of a stratified 75% to train on, and of the rest."""

        def write(side: int, path: Path) -> None:
            frame = self.make()
            sides = train_test_split(frame, test_size=0.25, stratify=frame[TARGET], random_state=seed)
            sides[side].to_parquet(path, index=False)

        train, test = (kept(f"{self.name}-{seed}-{side}.parquet", partial(write, side)) for side in (0, 1))
        return train, test


def _labelled(frame: pd.DataFrame, target: str, positive: object, without: Sequence[str] = ()) -> pd.DataFrame:
    return frame.drop(columns=[target, *without]).assign(**{TARGET: (frame[target] == positive).astype(int)})


def _file(name: str, target: str, positive: object, without: Sequence[str] = (), **reading: Any) -> pd.DataFrame:
    read = partial(pd.read_excel, engine="calamine") if name.endswith(".xlsx") else pd.read_csv
    return _labelled(read(DATA / name, **reading), target, positive, without)


def _adult() -> pd.DataFrame:
    names = "age workclass fnlwgt education education_num marital_status occupation relationship race sex"
    names += " capital_gain capital_loss hours_per_week native_country income"
    return _file("adult.data", "income", ">50K", names=names.split(), skipinitialspace=True, na_values="?")


def _flights() -> pd.DataFrame:
    """What is known before departure."""
    flights = all_flights().dropna(subset="arr_delay").sample(100_000, random_state=0)
    known = flights[["month", "day", "sched_dep_time", "sched_arr_time", "carrier", "origin", "dest", "distance"]]
    weekday = pd.to_datetime(flights[["year", "month", "day"]]).dt.day_name()
    return known.assign(weekday=weekday, **{TARGET: (flights.arr_delay > 15).astype(int)})


def _scms() -> pd.DataFrame:
    frame = _file("scms_delivery.csv", "First Line Designation", "Yes")
    words = ["Country", "Fulfill Via", "Vendor INCO Term", "Shipment Mode", "Product Group", "Sub Classification"]
    words += ["Vendor", "Brand", "Dosage Form", "Manufacturing Site"]
    return frame[[*words, *frame.select_dtypes("number").columns.drop("ID")]]


def _dataco() -> pd.DataFrame:
    frame = _file("dataco_sample_latin1.csv", "Late_delivery_risk", 1, encoding="latin-1")
    words = ["Type", "Category Name", "Customer Segment", "Customer State", "Market", "Order Region", "Order Country"]
    numbers = ["Days for shipment (scheduled)", "Benefit per order", "Sales"]
    return frame[[*words, "Shipping Mode", *numbers, "Order Item Discount Rate", "Order Item Quantity", TARGET]]


def _access() -> pd.DataFrame:
    frame = _file("employee_access.csv", "ACTION", 1)
    return frame.astype(dict.fromkeys(frame.columns.drop(TARGET), str))


def _turnover() -> pd.DataFrame:
    """Without its copies, which would reward learning rows by heart."""
    return _file("employee_turnover.csv", "left", 1).drop_duplicates()


def _bundled(load: Callable[..., Any], positive: Callable[[pd.Series], pd.Series]) -> pd.DataFrame:
    columns, target = load(return_X_y=True, as_frame=True)
    return columns.assign(**{TARGET: positive(target).astype(int)})


NINE = [
    BusinessTable(name, make)
    for name, make in {
        "ecommerce_shipping": partial(_file, "ecommerce_shipping.csv", "Reached.on.Time_Y.N", 1, ["ID"]),
        "telco_churn": partial(_file, "telco_churn.csv", "Churn", "Yes", ["customerID"], na_values=" "),
        "bank_marketing": partial(_file, "bank_marketing.csv", "y", "yes", sep=";"),
        "credit_default": partial(
            _file, "credit_default_two_headers.csv", "default payment next month", 1, ["ID"], header=1
        ),
        "adult": _adult,
        "german_credit": partial(_file, "german_credit_labelled.csv", "default", "yes"),
        "hr_attrition": partial(_file, "hr_attrition.csv", "Attrition", "Yes", ["EmployeeNumber"]),
        "bank_personal_loan": partial(
            _file, "bank_personal_loan.xlsx", "Personal Loan", 1, ["ID", "ZIP Code"], sheet_name=1
        ),
        "flights": _flights,
    }.items()
]
FOUR = [
    BusinessTable("employee_access", _access, codes=True),
    BusinessTable("vehicle_coupon", partial(_file, "vehicle_coupon.csv", "Y", 1, sep=";")),
    BusinessTable("employee_turnover", _turnover),
    BusinessTable("online_shoppers", partial(_file, "online_shoppers.csv", "Revenue", 1)),
]
OTHERS = [
    BusinessTable(name, make)
    for name, make in {
        "titanic": partial(
            _file,
            "titanic3_decimal_comma.csv",
            "survived",
            1,
            ["name", "ticket", "cabin", "boat", "body", "home.dest"],
            decimal=",",
        ),
        "scms_delivery": _scms,
        "dataco": _dataco,
        "breast_cancer": partial(_bundled, datasets.load_breast_cancer, lambda kind: kind == 0),
        "diabetes": partial(_bundled, datasets.load_diabetes, lambda progress: progress > np.median(progress)),
        "digits": partial(_bundled, datasets.load_digits, lambda digit: digit % 2 == 1),
    }.items()
]
