"""Numbers, levels and identifiers: values decide what a column is."""

import numpy as np
import pandas as pd
import pytest

from oddsmith.errors import AmbiguousFormat, InvalidOption, InvalidValue, PositiveRequired, TargetNotBinary
from oddsmith.features.target import Target
from oddsmith.schemas.options import ReadingOptions
from tests.features.reading import as_table, codes, csv_of, fit, kinds, levels, numbers, outcomes, scored

RANDOM = np.random.default_rng(5)
ITEMS = [1, 2, 4, 7] * 30


@pytest.mark.parametrize("largest", [8_000, 900_000])
def test_points_beside_plain_hundreds_are_asked_about(largest):
    truth = np.geomspace(120, largest, 120).astype(int).tolist()
    file = csv_of({"km": [f"{value:,}".replace(",", ".") for value in truth]}, delimiter="\t")
    with pytest.raises(AmbiguousFormat, match="decimal"):
        fit(file)
    assert numbers(fit(file, decimal=","), file) == truth
    with pytest.raises(AmbiguousFormat, match="decimal"):
        numbers(fit({"km": truth}), file)


def test_three_decimals_beside_small_whole_numbers_stay_decimals():
    cells = {"kg": ["1.234", "2", "0", "7.125"] * 9}
    assert numbers(fit(cells), cells)[:4] == [1.234, 2, 0, 7.125]


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(
    ("cells", "marker"),
    [
        (["10,5", "-999,0", "12,25"], "-999"),
        (["10.5 kg", "-999 kg", "12.25 kg"], "-999"),
        (["$10.50", "($999.00)", "$12.25"], "-999"),
        (["10.5", "9,999", "12.25"], "9999"),
        (["10.5", "-999", "12.25"], "-999,0"),
    ],
)
def test_missing_matches_by_value(cells, marker, copies):
    model = fit({"x": cells * 21}, missing=[marker])
    assert numbers(model, {"x": cells * copies}) == [10.5, None, 12.25] * copies


@pytest.mark.parametrize("cell", ["2000-06-15 00:00:00", "15.06.2000", "2000-06-15T12:00:00", "20000615"])
def test_a_missing_date_matches_however_it_is_spelled(cell):
    model = fit({"on": [cell, "2024-03-04", "2024-03-05"] * 21}, missing=["2000-06-15"])
    assert model.model.features[0].missing == 21


@pytest.mark.parametrize(("dash", "amount"), [(" $-   ", " $8.50 "), ("-   €", "8,50 €"), (" -   ", " 8.50 ")])
def test_an_accounting_dash_is_zero(dash, amount):
    cells = {"x": [dash, amount, "-"] * 21}
    assert numbers(fit(cells), cells)[:3] == [0, 8.5, None]


@pytest.mark.parametrize(
    "forms", [("{} DR", "{} CR"), ("${}Dr", "${}Cr"), ("{} DR", "{}"), ("{} CR", "{}"), ("DR {}", "CR {}")]
)
def test_an_accounts_two_sides_have_opposite_signs(forms):
    truth = [step * 10 + 0.5 for step in range(-40, 40)]
    cells = {"balance": [forms[value > 0].format(f"{abs(value):.2f}") for value in truth]}
    assert numbers(fit(cells), cells) == numbers(fit(cells, numeric=["balance"]), cells) == truth
    with pytest.raises(InvalidValue, match="is marked"):
        numbers(fit({"balance": truth}), cells)


def test_a_named_kind_is_obeyed_or_refused_or_told_to_be_in_vain():
    with pytest.raises(InvalidOption, match="119 of its cells are not numbers"):
        fit({"x": ["5", *(f"box {step}b" for step in range(119))], "items": ITEMS}, numeric=["x"])
    assert "column_unusable" in codes(fit({"x": [5] * 120, "items": ITEMS}, numeric=["x"]))
    assert numbers(fit({"x": ["t", "f", "f"] * 9}, numeric=["x"]), {"x": ["t", False]}) == [1, 0]


def test_a_fraction_sent_for_a_percentage_is_pointed_out():
    model = fit({"discount": [f"{step}%" for step in range(60)]})
    assert scored(model, {"discount": [0.35]})[1] == scored(model, {"discount": ["0.35"]})[1] == ["unit_assumed"]
    assert scored(model, {"discount": [35, 0, "0.35%"]})[1] == []
    assert scored(fit({"discount": [f"{step / 4}%" for step in range(60)]}), {"discount": [0.35]})[1] == []


@pytest.mark.parametrize("cells", [["1d", "2h"], ["1 kg", "500 g", "2 lb"], ["1 year", "3 months"]])
def test_a_few_texts_in_several_units_are_levels(cells):
    assert levels(fit({"x": cells * 21})) == sorted(cells)


def test_versions_among_text_keep_their_zeros():
    model = fit({"version": ["beta", "3.1", "3.10", "2.50", "3.9"] * 21})
    assert levels(model) == ["2.50", "3.1", "3.10", "3.9", "beta"]
    probabilities, notices = scored(model, {"version": ["3.1", 3.1, "3.10", "2.50", 2.5]})
    assert probabilities[0] == probabilities[1] != probabilities[2]
    assert (probabilities[3], notices) == (probabilities[4], [])


def test_one_text_or_the_callers_word_makes_versions_of_numbers():
    assert len(levels(fit({"version": ["beta", *["3.1", "3.10", "3.9"] * 39]}))) == 4
    assert len(levels(fit({"version": ["3.1", "3.10", "3.9"] * 39}, categorical=["version"]))) == 3


@pytest.mark.parametrize("pair", [("t", "f"), ("TRUE", "FALSE"), (1, 0), ("Y", "N"), ("ja", "nein"), ("Oui", "Non")])
def test_yes_is_one_value_of_a_two_valued_column(pair):
    model = fit({"fragile": [*pair, pair[0]] * 21})
    expected = scored(model, {"fragile": list(pair) * 4})
    assert expected[0][0] != expected[0][1]
    assert scored(model, {"fragile": [True, False, "t", "f", 1, 0, "yes", "No"]}) == expected


def test_mixed_spellings_of_yes_are_one_level_and_codes_are_not():
    assert len(levels(fit({"x": ["t", "true", "1", "f", "false", "0", "NA"] * 9}))) == 2
    assert len(levels(fit({"x": ["T", "F", "N"] * 21}))) == 3
    assert scored(fit({"sex": ["F", "M", "M"] * 21}), {"sex": [False]})[1] == ["unseen_level"]


@pytest.mark.parametrize(
    "pair", [("t", "f"), ("Ja", "Nein"), ("oui", "non"), ("Sí", "No"), ("sì", "no"), ("Sim", "Não"), ("ja", "nee"),
             ("WAHR", "FALSCH"), ("J", "N"), ("S", "N")],
)  # fmt: skip
def test_yes_and_no_need_no_positive(pair):
    assert fit({"x": ITEMS, "y": [pair[each] for each in outcomes(120)]}).model.positive == pair[0]


def test_the_target_is_matched_by_value():
    assert fit({"x": ITEMS, "y": ["t", "f", "f"] * 40}, positive=False).model.positive == "f"
    labelled = Target("y", "t", "f", None, ReadingOptions()).label(as_table({"y": [True, 0, "yes"]}))
    assert labelled.outcome.tolist() == [True, False, True]
    with pytest.raises(PositiveRequired):
        fit({"x": ITEMS, "y": ["F", "Y", "Y"] * 40})


def test_a_target_of_marks_and_blanks_says_how_many_blanks():
    with pytest.raises(TargetNotBinary, match="blank in 80 rows"):
        fit({"x": ITEMS, "y": ["x", "", ""] * 40})


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("Sensor (NO2)", 500 + 13 * np.arange(120), "numeric"),
        ("sensor_no2", 500 + 13 * np.arange(120), "numeric"),
        ("Employees (#)", 100 + 7 * np.arange(120), "numeric"),
        ("Employees #", np.geomspace(4, 900, 120).astype(int), "numeric"),
        ("Store No", [3, 18, 240] * 40, "categorical"),
        ("CLIENTNUM", RANDOM.integers(700_000, 800_000, 120), "identifier"),
        ("Konto", RANDOM.integers(7 * 10**8, 8 * 10**8, 120), "identifier"),
        ("Phone", np.repeat(RANDOM.integers(2 * 10**9, 9 * 10**9, 60), 2), "identifier"),
        ("turnover", RANDOM.integers(10**6, 10**9, 120), "numeric"),
        ("total_cost", RANDOM.integers(7 * 10**8, 8 * 10**8, 120), "numeric"),
    ],
)
def test_a_name_only_tips_a_doubt(name, cells, kind):
    assert kinds(fit({name: list(cells), "items": ITEMS}))[name] == kind


def test_long_numbers_that_repeat_may_be_codes():
    assert "maybe_codes" in codes(fit({"role": [117961, 118343, 290919] * 40}))
    assert "maybe_codes" not in codes(fit({"limit": [20000, 50000, 150000] * 40}))


def test_a_pandas_categorical_of_integers_is_a_category():
    frame = pd.DataFrame({"rank": pd.Categorical(ITEMS), "y": outcomes(120)})
    assert kinds(fit(frame.to_parquet())) == {"rank": "categorical"}
