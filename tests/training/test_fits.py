"""Each method against an independent solver, and what must not change a fit."""

import io

import glum
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit
from scipy.stats import chi2

from tests.support.replies import by_term, column, design_matrix, excluded, notices
from tests.support.synthetic import orders, outcomes


@pytest.mark.parametrize("seed", range(12))
def test_maximum_likelihood_agrees_with_statsmodels(api, seed):
    random = np.random.default_rng(seed)
    table = orders(seed, int(random.choice([500, 3000, 70_000], p=[0.5, 0.35, 0.15])), gaps=seed % 2)
    for index in range(seed % 4):
        table[f"x{index}"] = (table["items"] + random.normal(size=len(table))) * 10.0 ** random.integers(-3, 5)
    options = {"reference_level": ["zone:d", "carrier:Post"]} if seed % 3 else {}
    model = api.train(table, method="mle", confidence=0.9, **options)
    matrix = design_matrix(table, model)
    oracle = sm.Logit(table.y, matrix).fit(disp=0, tol=1e-12)
    for field, expected in {"estimate": oracle.params, "std_error": oracle.bse, "z": oracle.tvalues}.items():
        assert column(model, field) == approx(expected.to_numpy(), rel=1e-6)
    assert column(model, "p_value") == approx(oracle.pvalues.to_numpy(), rel=1e-4)
    assert column(model, "odds_ratio_ci") == approx(np.exp(oracle.conf_int(0.1).to_numpy()), rel=1e-5)
    expected = {"log_likelihood": oracle.llf, "aic": oracle.aic, "bic": oracle.bic, "pseudo_r2": oracle.prsquared}
    assert {name: model["fit"][name] for name in expected} == approx(expected, rel=1e-7)

    reply = api.predict(model, table[:50], intervals=True)
    assert reply["probabilities"] == approx(oracle.predict(matrix[:50]).to_numpy(), abs=1e-10)
    bounds = oracle.get_prediction(matrix[:50], which="linear").conf_int(alpha=0.1)
    assert np.array(reply["probability_intervals"]) == approx(expit(bounds), abs=1e-6)


@pytest.mark.parametrize(("l1", "l2"), [(0, 3), (4, 0), (1.5, 2), (25, 0.1)])
def test_penalised_fits_agree_with_glum(api, l1, l2):
    table = orders(3)
    model = api.train(table, method="penalized", l1=l1, l2=l2)
    matrix = design_matrix(table, model).drop(columns="intercept")
    assert matrix.shape[1] == 2 + 3 + 4
    numbers = ["weight", "items"]
    scales = matrix[numbers].std(ddof=0)
    matrix[numbers] = (matrix[numbers] - matrix[numbers].mean()) / scales
    strength = {"alpha": (l1 + l2) / len(table), "l1_ratio": l1 / (l1 + l2)}
    oracle = glum.GeneralizedLinearRegressor(family="binomial", gradient_tol=1e-11, **strength).fit(matrix, table.y)
    assert api.probabilities(model, table) == approx(oracle.predict(matrix), abs=1e-7)
    if l2:  # without it, a category's levels can shift together at no cost
        assert column(model, "estimate")[1:] * [*scales, *[1] * 7] == approx(oracle.coef_, abs=1e-6)
        assert list(column(model, "estimate")[1:] == 0) == list(oracle.coef_ == 0)
    assert {each[field] for each in model["coefficients"] for field in ("std_error", "p_value", "ci")} == {None}
    assert (model["fit"]["aic"], model["fit"]["inference"]) == (None, None)


def test_the_tuned_ridge_maximises_the_marginal_likelihood(api):
    random = np.random.default_rng(1)
    numbers = random.normal(size=(200, 30))
    numbers = (numbers - numbers.mean(0)) / numbers.std(0)
    y = outcomes(random, numbers @ random.normal(0, 0.3, 30))
    model = api.train(pd.DataFrame(numbers).add_prefix("x").assign(y=y))
    matrix, penalised = sm.add_constant(numbers), np.r_[0, np.ones(30)]

    def evidence(log_l2):
        def objective(beta):
            return np.logaddexp(0, (1 - 2 * y) * (matrix @ beta)).sum() + np.exp(log_l2) * penalised @ beta**2 / 2

        best = minimize(objective, np.zeros(31))
        weights = expit(matrix @ best.x) * expit(-matrix @ best.x)
        hessian = matrix.T * weights @ matrix + np.diag(np.exp(log_l2) * penalised)
        return -best.fun + 15 * log_l2 - np.linalg.slogdet(hessian)[1] / 2

    best = minimize_scalar(lambda x: -evidence(x), bounds=(-2, 6), options={"xatol": 0.01}).x
    assert model["fit"]["method"] == "penalized"
    assert evidence(np.log(model["fit"]["l2"])) > evidence(best) - 0.5


def test_firth_and_its_profiles_agree_with_direct_optimisation(api):
    table = orders(5, 80)[["weight", "carrier", "y"]]
    table["weight"] = table.weight / 100 + 0.0001
    table.loc[table.carrier == "Post", "y"] = 0
    model = api.train(table, reference_level="carrier:UPS")
    matrix = design_matrix(table, model).to_numpy()

    def objective(beta):
        p = expit(matrix @ beta)
        loss = np.logaddexp(0, (1 - 2 * table.y.to_numpy()) * (matrix @ beta)).sum()
        return loss - np.linalg.slogdet(matrix.T * (p * (1 - p)) @ matrix)[1] / 2

    best = minimize(objective, np.zeros(4))
    assert column(model, "estimate") == approx(best.x, abs=1e-4)
    for index, term in enumerate(model["coefficients"]):

        def deviance(value, index=index):
            return 2 * (minimize(lambda rest: objective(np.insert(rest, index, value)), np.zeros(3)).fun - best.fun)

        assert [deviance(end) for end in term["ci"]] == approx([chi2.ppf(0.95, 1)] * 2, abs=1e-4)
        assert term["p_value"] == approx(chi2.sf(deviance(0), 1), rel=1e-3)


METHODS = [{}, {"method": "firth"}, {"method": "penalized"}, {"l1": 1, "l2": 0.5}]


def dated_orders(seed):
    table = orders(seed, gaps=True)
    table["ordered"] = pd.Timestamp("2025-03-01") + pd.to_timedelta(np.arange(len(table)) % 97, unit="D")
    return table


@pytest.mark.parametrize("options", METHODS)
@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(weight=table.weight * 1e6),
        lambda table: table.assign(weight=table.weight * 1e-7),
        lambda table: table.assign(items=table["items"] + 1_700_000_000_000),
        lambda table: table[table.columns[::-1]],
        lambda table: table.sample(frac=1, random_state=1),
        lambda table: table.assign(carrier=table.carrier.str.lower() + " "),
    ],
)
def test_units_offsets_order_and_case_change_no_probability(api, change, options):
    table = dated_orders(2)
    changed = change(table)
    expected = api.probabilities(api.train(table, folds=0, **options), table)
    found = api.probabilities(api.train(changed, folds=0, **options), changed.sort_index())
    assert found == approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_every_format_gives_the_same_model(api, seed):
    table = dated_orders(seed)
    workbook = io.BytesIO()
    table.to_excel(workbook, index=False)
    german = table.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    forms = [
        table.to_parquet(),
        workbook.getvalue(),
        table.to_json(orient="records", lines=True, date_format="iso").encode(),
        f"Orders export\r\n\r\n{german}".encode("utf-16"),
        table.to_csv(index=False, sep="\t", na_rep="NULL", date_format="%m/%d/%Y").encode(),
    ]
    first = api.train(table)
    expected = api.probabilities(first, table)
    for form in forms:
        model = api.train(form)
        assert by_term(model) == approx(by_term(first), abs=1e-9)
        assert model["validation"]["metrics"] == approx(first["validation"]["metrics"], abs=1e-9)
        assert api.probabilities(model, form) == approx(expected, abs=1e-9)
        assert api.probabilities(first, form) == expected


def flattened(value, path=""):
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, each in items for key, leaf in flattened(each, f"{path}/{name}").items()}
    return {path: value}


@pytest.mark.parametrize("options", METHODS)
def test_weight_k_is_k_copies_in_every_figure(api, options):
    random = np.random.default_rng(4)
    table = dated_orders(4).assign(
        town=random.zipf(1.6, 600).astype(str).astype(object) + "x", k=random.integers(0, 4, 600)
    )
    copies = table.loc[table.index.repeat(table.k)].drop(columns="k")
    weighted = api.full(api.train(table, sample_weight="k", folds=0, **options))
    copied = api.full(api.train(copies, folds=0, **options))
    for model in (weighted, copied):
        del model["training"]["model"], model["fit"]["iterations"]
    for field in ("row_count", "features", "coefficients", "fit", "training", "notices"):
        leaves = flattened(copied[field]).items()
        expected = {
            path: approx(leaf, rel=1e-5, abs=1e-7) if isinstance(leaf, float) else leaf for path, leaf in leaves
        }
        assert flattened(weighted[field]) == expected, field
    assert api.probabilities(weighted, copies) == approx(api.probabilities(copied, copies), abs=1e-9)


def test_a_reference_level_changes_no_probability_even_among_collinear_terms(api):
    table = orders(1).assign(
        region=lambda table: table.zone.map({"a": "north", "b": "north", "c": "south", "d": "east"})
    )
    novel = [{"weight": 5, "items": 1, "carrier": "new", "zone": zone, "region": "south"} for zone in "abcdz"]
    plain = api.train(table)
    other = api.train(table, reference_level=["zone:d", "region:east", "carrier:ups"])
    assert api.probabilities(other, novel) == api.probabilities(plain, novel)
    assert by_term(other)["carrier[DHL]"] == approx(-by_term(plain)["carrier[UPS]"])


def test_collinear_columns_are_dropped_whatever_their_position(api):
    table = orders(6)
    table = table.assign(grams=table.weight * 1000, total=table.weight + table["items"], twin=table.carrier + "!")
    table["scale"] = table.weight + np.random.default_rng(0).normal(0, 1, len(table))
    models = [api.train(table), api.train(table[table.columns[::-1]])]
    assert excluded(models[0]) == excluded(models[1]) == dict.fromkeys(["total", "weight", "twin"], "collinear")
    said = " ".join(notices(models[0], "collinear")["total"]["details"])
    assert '"total" was left out: it only repeats "grams" and "items".' in said
    assert '"twin" was left out: it only repeats "carrier".' in said
    assert {"scale", "grams"} <= notices(models[0], "collinear").keys()


@pytest.mark.parametrize("rows", [300, 20_000])
@pytest.mark.parametrize("ties", [False, True])
def test_separation_by_two_columns_together_is_found(api, rows, ties):
    random = np.random.default_rng(rows)
    table = pd.DataFrame(
        {"a": random.integers(0, 9, rows), "b": random.integers(0, 9, rows), "noise": random.normal(size=rows)}
    )
    table["y"] = np.where(ties & (table.a == table.b), random.integers(0, 2, rows), table.a > table.b)
    refusal = api.refused("separation", "/train", table, target="y", method="mle", allow=["a", "b"])
    assert {each["column"] for each in refusal["errors"]} == {"a", "b"}
    model = api.train(table, allow=["a", "b"])
    assert (model["fit"]["method"], notices(model, "separation").keys()) == ("firth", {"a", "b"})


@pytest.mark.parametrize("outcome", [0, 1])
def test_a_wild_outlier_is_not_separation(api, outcome):
    table = orders(7)
    table.loc[0, ["weight", "y"]] = 999_999_999, outcome
    model = api.train(table, method="mle")
    matrix = design_matrix(table, model)
    residuals = table.y - np.array(api.probabilities(model, table))
    assert (matrix.T @ residuals / np.sqrt((matrix**2).sum())).abs().max() < 1e-8
    if outcome:  # the outlier agrees with the slope, so it changes nothing
        assert by_term(model) == approx(by_term(api.train(table[1:])), rel=1e-6)


def test_an_unconverged_fit_is_refused_by_name(api):
    refusal = api.refused("not_converged", "/train", orders(), target="y", max_iter=1)
    assert "weight" in refusal["detail"]


def test_more_columns_than_rows_are_all_kept_under_the_ridge(api):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 80))).add_prefix("x").assign(y=[0, 1] * 15)
    model = api.train(table)
    assert (model["fit"]["method"], len(model["features"])) == ("penalized", 80)


@pytest.mark.parametrize("seed", range(40))
def test_any_small_table_trains_or_is_refused_clearly(api, seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(2, 30))
    makers = [
        lambda: random.normal(size=rows).round(2) * 10.0 ** random.integers(-5, 12),
        lambda: random.integers(0, 3, rows),
        lambda: np.arange(rows),
        lambda: random.choice(["a", "b", "c", None], rows),
        lambda: np.where(random.random(rows) < 0.5, np.nan, random.integers(0, 2, rows)),
        lambda: pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 20_000, rows), unit="h"),
    ]
    table = pd.DataFrame({f"x{index}": makers[random.integers(6)]() for index in range(random.integers(1, 6))})
    table["y"] = random.permutation([0, 1, *random.integers(0, 2, rows - 2)])
    options = [{}, {"maximize": "f1"}, {"holdout": 0.3}, {"l1": 0.01}, {"method": "firth"}][seed % 5]
    reply = api.post("/train", table, {"target": "y", **options})
    if reply.status_code == 422:
        assert reply.json()["code"] == "no_features", reply.text
    else:
        assert reply.status_code == 201, reply.text
        assert all(0 < each < 1 for each in api.probabilities(reply.json(), table, explain=2, intervals=True))


@pytest.mark.parametrize("wild", [1e5, 1e9])
def test_an_outlier_does_not_trap_firths_method(api, wild):
    table = orders(8, 2000)
    table.loc[table.y.idxmax(), "weight"] = wild
    slope = by_term(api.train(table, method="mle"))["weight"]
    table.loc[5, "carrier"] = "Pigeon"
    model = api.train(table)
    assert (model["fit"]["method"], by_term(model)["weight"]) == ("firth", approx(slope, rel=0.03))
    assert list(notices(model, "outlier")) == ["weight"]


def test_an_outlier_among_few_rows_is_not_separation(api):
    table = pd.DataFrame({"x": [1, 2, 3, 4, 5, 6, 7, 8, 999_999_999], "y": [0, 0, 1, 0, 1, 0, 1, 1, 1]})
    expected = sm.Logit(table.y[:8], sm.add_constant(table.x[:8])).fit(disp=0).params
    assert column(api.train(table, method="mle"), "estimate") == approx(expected.to_numpy(), rel=1e-6)


@pytest.mark.parametrize("zone", "abcd")
def test_the_table_reproduces_predict_under_any_reference_among_nested_levels(api, zone):
    table = orders(1).assign(region=lambda table: np.where(table.zone < "c", "north", "south"))
    model = api.train(table, reference_level=f"zone:{zone}")
    assert expit(design_matrix(table, model) @ column(model, "estimate")).tolist() == approx(
        api.probabilities(model, table)
    )


@pytest.mark.parametrize("seed", range(6))
def test_heavy_weights_on_few_separated_rows_converge(api, seed):
    random = np.random.default_rng(seed)
    table = orders(seed, 40).assign(k=(10 ** random.uniform(0, 5, 40)).round(), x=random.normal(size=40).round(2))
    table["y"] = (table.weight > 60 + 20 * table.x).astype(int)
    assert api.train(table, sample_weight="k", allow="weight")["fit"]["method"] == "firth"


def test_weights_that_add_up_to_one_get_a_notice_and_keep_the_leak_check(api):
    table = orders().assign(k=1 / 600)
    assert notices(api.train(table, sample_weight="k"), "sampling_weights")
    api.refused("suspected_leak", "/train", table.assign(status=table.y), target="y", sample_weight="k")
