"""Results that others have published for public tables."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.support.reference import reference_file
from tests.support.replies import by_term, column, features, notices


def test_admissions_coefficients_and_fit(api):
    model = api.train(reference_file("admissions.csv"), "admit")
    assert list(by_term(model)) == ["intercept", "gre", "gpa", "rank"]
    assert column(model, "estimate") == approx([-3.4495, 0.0023, 0.7770, -0.5600], abs=5e-5)
    assert column(model, "std_error") == approx([1.133, 0.001, 0.327, 0.127], abs=5e-4)
    assert column(model, "z") == approx([-3.045, 2.101, 2.373, -4.405], abs=5e-4)
    assert column(model, "p_value") == approx([0.002, 0.036, 0.018, 0.000], abs=5e-4)
    intervals = [[-5.670, -1.229], [0.000, 0.004], [0.135, 1.419], [-0.809, -0.311]]
    assert column(model, "ci") == approx(np.array(intervals), abs=5e-4)
    fit = model["fit"]
    assert (fit["method"], fit["inference"], fit["converged"]) == ("mle", "wald", True)
    assert [fit["log_likelihood"], fit["null_log_likelihood"]] == approx([-229.72, -249.99], abs=5e-3)
    assert fit["pseudo_r2"] == approx(0.08107, abs=5e-6)
    assert fit["llr_p_value"] == approx(8.207e-9, abs=5e-13)


def test_admissions_with_rank_as_a_category(api):
    model = api.train(reference_file("admissions.csv"), "admit", categorical="rank", reference_level="rank:1")
    published = {"intercept": -3.989979, "gre": 0.00226443, "gpa": 0.804038}
    published |= {"rank[2]": -0.675443, "rank[3]": -1.340204, "rank[4]": -1.551464}
    assert by_term(model) == approx(published, abs=1e-6)


def test_admissions_on_the_published_holdout(api):
    table = pd.read_csv(reference_file("admissions.csv"))
    held = np.random.RandomState(1).permutation(400)[:160]
    metrics = api.evaluate(api.train(table.drop(held), "admit"), table.loc[held])["metrics"]
    assert [metrics["precision"], metrics["recall"]] == approx([0.586, 0.340], abs=5e-4)


def test_admissions_over_repeated_holdouts(api):
    file, split = reference_file("admissions.csv"), {"holdout": 0.4, "repeats": 20}
    validation = api.train(file, "admit", **split)["validation"]
    assert [validation["metrics"]["precision"], validation["metrics"]["recall"]] == approx([0.58, 0.22], abs=0.04)
    assert (validation["row_count"], validation["metric_intervals"]) == (160, None)
    assert api.train(file, "admit", maximize="f1", **split)["threshold"] == approx(0.3, abs=0.05)


def test_hand_size(api):
    table = pd.read_csv(reference_file("bodymeas.csv"))
    model = api.train(reference_file("bodymeas.csv"), "Gender", positive="M", features="Hand")
    assert column(model, "estimate") == approx([-26.9237, 3.2023], abs=5e-5)
    assert column(model, "std_error") == approx([2.752, 0.327], abs=5e-4)
    hand = model["coefficients"][1]
    assert hand["ci"] == approx([2.562, 3.843], abs=6e-4)  # 2.56146: R stops a step early and prints 2.562
    assert [hand["odds_ratio"], *hand["odds_ratio_ci"]] == approx([24.5883, 12.9547, 46.6690], rel=2e-5)
    summary = features(model)["Hand"]["summary"]
    assert [summary["positive"]["mean"], summary["negative"]["mean"]] == approx([9.15, 7.73], abs=5e-3)
    assert summary["test"]["statistic"] == approx(19.52, abs=5e-3)
    metric = api.train(table.assign(Hand=table.Hand * 2.54), "Gender", positive="M", features="Hand")
    assert metric["coefficients"][1]["odds_ratio"] == approx(3.53, abs=5e-3)


@pytest.mark.parametrize(
    ("threshold", "cutoff", "matrix", "rates"),
    [
        (0.5, 8.408, [153, 23, 17, 147], [0.8824, 0.9000, 0.8693]),
        (0.2, 7.975, [168, 83, 2, 87], [0.75, 0.9882, 0.6693]),
    ],
)
def test_hand_size_cutoffs(api, threshold, cutoff, matrix, rates):
    file = reference_file("bodymeas.csv")
    found = api.evaluate(api.train(file, "Gender", positive="M", features="Hand"), file, threshold=threshold)
    assert (found["cutoff"], found["positive_when"]) == (approx(cutoff, abs=5e-4), "above")
    assert list(found["confusion_matrix"].values()) == matrix
    assert [found["metrics"][name] for name in ("accuracy", "recall", "precision")] == approx(rates, abs=5e-5)
    assert found["metrics"]["baseline_accuracy"] == 0.5


def test_firth_on_endometrial(api):
    file = reference_file("endometrial.csv")
    assert [
        each["column"] for each in api.refused("separation", "/train", file, target="HG", method="mle")["errors"]
    ] == ["NV"]
    model = api.train(file, "HG")
    assert (model["fit"]["method"], model["fit"]["inference"]) == ("firth", "profile")
    assert list(notices(model, "separation")) == ["NV"]
    assert column(model, "estimate") == approx([3.77456, 2.92927, -0.03475, -2.60416], abs=1e-5)
    assert column(model, "std_error") == approx([1.48869, 1.55076, 0.03958, 0.77602], abs=1e-5)
    assert by_term(model, "ci")["NV"] == approx([0.6097, 7.8546], abs=5e-5)


def test_firth_on_sex2(api):
    model = api.train(reference_file("sex2.csv"), "case")
    published = [0.120254, -1.105981, -0.068817, 2.268875, -2.111408, -0.788317, 3.096012]
    assert column(model, "estimate") == approx(published, abs=1e-5)
    assert by_term(model, "std_error")["dia"] == approx(1.67501, abs=1e-5)
    assert list(notices(model, "separation")) == ["dia"]


def test_costs_pay_off_on_unseen_credit_applications(api):
    table = pd.read_csv(reference_file("german_credit_labelled.csv"), keep_default_na=False)
    costs = {"tuned": 0, "half": 0}
    for fold in range(4):
        unseen = table.index % 4 == fold
        model = api.train(table[~unseen], "default", fn_cost=5, fp_cost=1)
        for name, options in (("tuned", {}), ("half", {"threshold": 0.5})):
            matrix = api.evaluate(model, table[unseen], **options)["confusion_matrix"]
            costs[name] += 5 * matrix["false_negatives"] + matrix["false_positives"]
    assert costs["tuned"] < 0.75 * costs["half"]
