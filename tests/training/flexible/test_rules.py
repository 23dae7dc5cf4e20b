"""Corners of four conditions, and blanks in features that act with others."""

from functools import cache

import numpy as np
import pytest
from sklearn.metrics import log_loss

from oddsmith.core.flexible import search
from oddsmith.core.flexible.bins import cut_number
from oddsmith.core.flexible.budget import Room
from oddsmith.features.terms import Terms
from oddsmith.scoring.predictor import Predictor
from oddsmith.training.flexible.summary import interactions_of
from tests.training.flexible.known import bent_orders, corner, normal
from tests.training.flexible.test_crosses import chances, regret, trained


def rules(file):
    return [lookup for lookup in file.scoring.lookups if len(lookup.axes) > 3]


@cache
def cornered():
    return trained(corner(5000).table)


def test_a_corner_is_found_and_beats_tables(monkeypatch):
    file, fresh = cornered(), corner(5000, seed=1)
    assert file.model.interactions[0].features == ["age", "distance", "mode", "weight"]
    monkeypatch.setattr(search, "propose_rules", lambda *_: None)
    assert regret(file, fresh) < 0.7 * regret(trained(corner(5000).table), fresh)


@pytest.mark.parametrize("seed", range(4))
def test_a_corner_of_three_is_not_padded_with_noise(seed):
    file = trained(normal(5000, 5, lambda x: 4 * (x[:3] > 0).all(axis=0) - 2, seed).table)
    assert all(set(each.features) <= {"x0", "x1", "x2"} for each in file.model.interactions if each.strength > 0.2)


def test_a_blend_is_the_mean_of_its_models():
    table = bent_orders(2000).table
    signals = [cut_number(table[name].to_numpy(float), None, 20) for name in ("discount", "age", "weight")]
    codes, outcome = [each.codes for each in signals], table.y.to_numpy(bool)
    straight, bent = (search.search(signals, outcome, None, room) for room in (None, Room(5000, 0, 5)))
    assert {term.straight for term in bent.terms[:3]} == {True, False}
    for one, other in ((straight, bent), (bent, straight), (bent, bent)):
        expected = 0.7 * one.log_odds(codes) + 0.3 * other.log_odds(codes)
        assert search._blended(one, other, 0.3, 3).log_odds(codes) == pytest.approx(expected)


def test_an_interaction_is_as_strong_in_two_halves_as_whole():
    terms = Predictor(trained(normal(2000, 2, lambda x: 2 * x[0] * x[1]).table)).terms
    [table] = [each for each in terms.lookups if each.axes[1:]]
    half = table.model_copy(update={"effects": [each / 2 for each in table.effects]})
    rows = np.ones(len(table.effects))
    [found] = interactions_of(Terms(terms.encoder, 0, [], [half, half]), [rows, rows])
    assert found.strength == pytest.approx(np.std(table.effects))


@pytest.mark.parametrize("truth", [lambda x: 2 * x.sum(axis=0) - 4, lambda x: 3 - (x**2).sum(axis=0)])
def test_effects_that_only_add_up_get_no_rule(truth):
    assert not rules(trained(normal(4000, 5, truth).table))


def test_a_rule_is_the_same_in_any_order_and_for_weights_as_for_copies():
    table, new = corner(3000).table, corner(300, seed=1).table
    weights = np.where(np.arange(len(table)) % 10, 1, 2)
    weighted = trained(table.assign(w=weights), sample_weight="w")
    copies = trained(table.loc[table.index.repeat(weights)].sample(frac=1, random_state=0).iloc[:, ::-1])
    assert rules(weighted)
    assert chances(copies, new) == pytest.approx(chances(weighted, new), abs=1e-4)


def test_a_monotone_feature_is_in_no_rule():
    file = trained(corner(5000).table, monotone=["distance:up"])
    rows = corner(40, seed=1).table
    along = np.array([chances(file, rows.assign(distance=value)) for value in (-2, -0.5, 0.5, 2)])
    assert (np.diff(along, axis=0) >= 0).all()


@pytest.mark.parametrize("blanks", [["weight"], ["distance"], ["mode"], ["weight", "age"]])
def test_a_blank_in_a_rule_costs_little_beside_a_model_without_the_column(blanks):
    fresh = corner(8000, seed=1).table
    without = trained(corner(5000).table, exclude=blanks)
    blanked = chances(cornered(), fresh.assign(**dict.fromkeys(blanks)))
    assert log_loss(fresh.y, blanked) < 1.05 ** len(blanks) * log_loss(fresh.y, chances(without, fresh))


@pytest.mark.parametrize("seed", [1, 3])
def test_a_rule_that_has_shed_a_condition_still_judges_a_row_with_a_blank(seed):
    table, fresh = (normal(5000, 5, lambda x: 4 * (x[:3] > 0).all(axis=0) - 2, each).table for each in (seed, 9))
    file = trained(table)
    corners = [each for each in file.scoring.lookups if each.axes[2:] and max(axis.size for axis in each.axes) <= 4]
    assert [(len(each.axes), each.cells) for each in corners] == [(3, None)]
    blanked, without = chances(file, fresh.assign(x0=None)), chances(trained(table, exclude=["x0"]), fresh)
    assert log_loss(fresh.y, blanked) < 1.05 * log_loss(fresh.y, without)


def test_a_blank_in_a_pair_is_estimated_from_features_that_tell_it_together():
    def rows(seed):
        table = normal(6000, 3, lambda x: x[0], seed).table
        random = np.random.default_rng(seed + 10)
        table["x3"] = (table.x0 * table.x1 + random.normal(0, 0.1, len(table))).round(3)
        log_odds = 4 * np.sign(table.x3) * (table.x2 > 0) - 1
        return table.assign(y=(random.logistic(size=len(table)) < log_odds).astype(int))

    fresh = rows(1)
    blanked, without = (
        chances(trained(rows(0)), fresh.assign(x3=None)),
        chances(trained(rows(0), exclude=["x3"]), fresh),
    )
    assert log_loss(fresh.y, blanked) < 1.05 * log_loss(fresh.y, without)
