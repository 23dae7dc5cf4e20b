"""A model, its exports and its report name nobody."""

import numpy as np
import pandas as pd
import pytest

from tests.support.replies import notices
from tests.support.synthetic import outcomes


def customers(contact, rows=900, count=40):
    random = np.random.default_rng(0)
    who, x = random.integers(0, count, rows), random.normal(size=rows)
    return pd.DataFrame({"reach": [contact(each) for each in who], "x": x, "y": outcomes(random, x + who % 2)})


def stored(api, model):
    paths = ["export?format=json", "export?format=sql", "report"]
    replies = [api.http.get(f"/models/{model['id']}/{path}") for path in paths]
    assert [each.status_code for each in replies] == [200] * 3
    return " ".join(each.text for each in replies).lower()


@pytest.mark.parametrize(
    ("name", "contact"),
    [
        ("reach", lambda n: f"buyer{n}@example.com"),
        ("reach", lambda n: f"Buyer <buyer{n}@example.org>" if n % 2 else f"by post {n}"),
        ("reach", lambda n: f"+44 20 7946 0{n:03}"),
        ("reach", lambda n: f"+1415555{n:04}"),
        ("reach", lambda n: f"(415) 555-{n:04}"),
        ("reach", lambda n: f"415-555-{n:04} x12"),
        ("reach", lambda n: f"020 7946 0{n:03}"),
        ("reach", lambda n: f"Buyer (415) 555-{n:04}, evenings"),
        ("Mobile", lambda n: f"07700900{n:03}"),
        ("phone_number", lambda n: 4155550100 + n),
    ],
)
def test_ways_to_reach_people_are_left_out_unless_allowed(api, name, contact):
    table = customers(contact).rename(columns={"reach": name})
    model = api.train(table)
    assert model["excluded"] == [{"name": name, "reason": "personal"}]
    assert str(contact(1)).lower().lstrip("+0") not in stored(api, model)
    assert api.train(table, allow=name)["excluded"] == []


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("reach", lambda n: f"12-345-{n:03}"),
        ("reach", lambda n: f"{n} @ $4.50"),
        ("reach", lambda n: f"02139-{n:04}"),
        ("phone", lambda n: f"Model {n}"),
        ("email", lambda n: f"mail{n}.example.com"),
    ],
)
def test_other_codes_stay(api, name, code):
    assert api.train(customers(code).rename(columns={"reach": name}))["excluded"] == []


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_a_pooled_level_is_not_named_and_scores_as_a_new_one(api, terms):
    table = customers(lambda n: f"common{n}" if n < 10 else f"rare{n}", count=200)
    table.loc[:500, "reach"] = [f"common{n % 10}" for n in range(501)]
    model = api.train(table, terms=terms)
    assert "reach" in notices(model, "levels_pooled")
    assert not any(name in stored(api, model) for name in set(table.reach[table.reach.str.startswith("rare")][:3]))
    rare, new = api.probabilities(model, pd.DataFrame({"reach": [table.reach.max(), "never"], "x": 0.5}))
    assert rare == new


def test_a_stored_notice_cites_the_line(api):
    table = customers(lambda n: f"2026-03-{n % 28 + 1:02}").astype({"x": object})
    table.loc[7, ["x", "reach"]] = "ask the buyer in flat 12"
    model = api.train(table)
    assert "line 9" in str(model["notices"])
    assert "flat 12" not in stored(api, model)


def test_a_stray_remark_among_a_few_levels_is_not_stored(api):
    table = customers(lambda n: f"channel {n % 5}")
    table.loc[3, "reach"] = "ask the buyer in flat 12"
    assert "flat 12" not in stored(api, api.train(table))


def test_a_stray_address_among_a_few_levels_is_not_stored(api):
    table = customers(lambda n: f"channel {n % 5}")
    table.loc[3, "reach"] = "buyer@example.com"
    assert "example.com" not in stored(api, api.train(table))
