"""Public tables, posted as their publishers saved them."""

import pandas as pd
from pytest import approx

from tests.support.reference import reference_file
from tests.support.replies import by_term, excluded, features, kinds, notices

ADULT = [
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital", "occupation", "relationship"),
    *("race", "sex", "gain", "loss", "hours", "country", "income"),
]


def sound_model(api, name, target, rows, reading=None, **options):
    """Trains, and checks that the model predicts and evaluates on the same file."""
    file, reading = reference_file(name), reading or {}
    model = api.train(file, target, **reading, **options)
    prediction, evaluation = api.predict(model, file, **reading), api.evaluate(model, file, **reading)
    assert model["row_count"] == len(prediction["labels"]) == rows
    assert not {each["code"] for each in prediction["notices"]} & {"missing_value", "out_of_range"}
    assert notices(prediction, "unseen_level").keys() <= notices(model, "levels_pooled").keys()
    assert evaluation["metrics"] == model["training"]["metrics"]
    matrix = evaluation["confusion_matrix"]
    assert sum(prediction["flagged"]) == matrix["true_positives"] + matrix["false_positives"]
    assert model["validation"]["metrics"]["roc_auc"] > 0.7
    return model


def test_ecommerce_shipping(api):
    model = sound_model(api, "ecommerce_shipping.csv", "Reached.on.Time_Y.N", 10_999)
    assert excluded(model) == {"ID": "identifier"}
    assert (model["positive"], kinds(model)["Weight_in_gms"], kinds(model)["Gender"]) == (1, "numeric", "categorical")


def test_dataco(api):
    name, target = "dataco_sample_latin1.csv", "Late_delivery_risk"
    refusal = api.refused("suspected_leak", "/train", reference_file(name), target=target)
    assert [each["column"] for each in refusal["errors"]] == ["Delivery Status"]
    rows = len(pd.read_csv(reference_file(name), encoding="latin-1"))
    pair = api.refused("suspected_leak", "/train", reference_file(name), target=target, exclude="Delivery Status")
    assert "Days for shipping (real)" in pair["detail"]
    later = ["Delivery Status", "Days for shipping (real)", "shipping date (DateOrders)"]
    model = sound_model(api, name, target, rows, exclude=later)
    expected = {"Order Id": "identifier", "Customer Id": "identifier", "Order Item Id": "identifier"}
    expected |= {"Product Description": "empty", "Product Status": "constant", "Customer Email": "constant"}
    assert excluded(model).items() >= (expected | {"Order Profit Per Order": "collinear"}).items()
    assert not [name for name, kind in kinds(model).items() if kind == "numeric" and name.endswith(("Id", "Zipcode"))]
    assert features(model)["order date (DateOrders)"]["date_format"]["day_first"] is False
    assert "1,906 levels" in str(notices(model, "levels_pooled")["Order City"]["details"])
    assert "México" in features(api.full(model))["Order Country"]["levels"]


def test_scms(api):
    model = sound_model(api, "scms_delivery.csv", "First Line Designation", 10_324)
    weights = pd.to_numeric(pd.read_csv(reference_file("scms_delivery.csv"))["Weight (Kilograms)"], errors="coerce")
    weight = features(model)["Weight (Kilograms)"]
    assert (weight["kind"], weight["missing"], weight["fill"]) == (
        "numeric",
        weights.isna().sum(),
        approx(weights.mean()),
    )
    assert {kind for name, kind in kinds(model).items() if name.endswith("Date")} == {"date"}
    assert excluded(model)["ID"] == "identifier"
    assert "Vendor" in notices(model, "levels_pooled")


def test_telco(api):
    model = sound_model(api, "telco_churn.csv", "Churn", 7043)
    assert excluded(model) == {"customerID": "identifier"}
    assert (kinds(model)["TotalCharges"], features(model)["TotalCharges"]["missing"]) == ("numeric", 11)
    assert "No internet service" in str(notices(model, "collinear")["StreamingTV"]["details"])
    assert model["positive"] == "Yes"
    assert "InternetService[No]" in by_term(model)


def test_bank_marketing(api):
    model = sound_model(api, "bank_marketing.csv", "y", 4521)
    assert (excluded(model), len(model["features"])) == ({}, 16)
    assert (kinds(model)["balance"], kinds(model)["month"]) == ("numeric", "categorical")


def test_credit_default(api):
    model = sound_model(api, "credit_default_two_headers.csv", "default payment next month", 30_000)
    assert (excluded(model), set(kinds(model).values())) == ({"ID": "identifier"}, {"numeric"})


def test_german_credit(api):
    model = sound_model(api, "german_credit_labelled.csv", "default", 1000)
    assert {"checking_balance[< 0 DM]", "checking_balance[1 - 200 DM]", "other_credit[none]"} <= by_term(model).keys()
    assert (excluded(model), kinds(model)["amount"]) == ({}, "numeric")


def test_hr_attrition(api):
    model = sound_model(api, "hr_attrition.csv", "Attrition", 1470)
    constants = dict.fromkeys(["EmployeeCount", "Over18", "StandardHours"], "constant")
    assert excluded(model) == constants | {"EmployeeNumber": "identifier"}
    assert (model["fit"]["method"], kinds(model)["MonthlyRate"]) == ("penalized", "numeric")
    assert notices(model, "penalized")


def test_bank_personal_loan(api):
    model = sound_model(api, "bank_personal_loan.xlsx", "Personal Loan", 5000)
    assert (excluded(model), kinds(model)["ZIP Code"]) == ({"ID": "identifier"}, "categorical")


def test_titanic(api):
    model = sound_model(api, "titanic3_decimal_comma.csv", "survived", 1309)
    fare = features(model)["fare"]
    assert (fare["number_format"]["decimal"], fare["maximum"], fare["fill"]) == (
        ",",
        512.3292,
        approx(33.2955, abs=1e-4),
    )
    assert notices(model, "suspected_leak").keys() == {"boat", "body"}
    assert excluded(model).items() >= {"name": "free_text", "ticket": "identifier"}.items()


def test_adult(api):
    reading = {"column_names": ADULT}
    api.refused("positive_required", "/train", reference_file("adult.data"), target="income", **reading)
    model = sound_model(api, "adult.data", "income", 32_561, reading, positive=">50K")
    assert (features(model)["workclass"]["missing"], kinds(model)["fnlwgt"]) == (1836, "numeric")
    test = reference_file("adult.test")
    api.refused("invalid_value", f"/models/{model['id']}/evaluate", test, **reading)
    found = api.evaluate(model, test, positive=">50K.", negative="<=50K.", **reading)
    assert (found["row_count"], found["metrics"]["accuracy"]) == (16_281, approx(0.853, abs=0.003))
