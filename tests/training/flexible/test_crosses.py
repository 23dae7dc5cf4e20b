"""Ids by the thousand, their combinations, many weak pairs, and three features that act together."""

import json
from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

from oddsmith.errors import InvalidModel, TooLarge
from oddsmith.export.importing import import_model
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predict import predict
from oddsmith.scoring.predictor import Predictor
from oddsmith.training import sampling
from tests.support.files import read
from tests.support.in_process import train_table
from tests.training.flexible.known import Known, known, normal, requests


def as_table(frame):
    return read(frame.to_csv(index=False))


def trained(frame, limits=None, **options):
    return train_table(as_table(frame), limits, **{"target": "y", "terms": "flexible", "folds": 0} | options)


def chances(file, frame):
    return np.array(predict(Predictor(file), as_table(frame), PredictOptions()).probabilities)


def halves(whole):
    middle = len(whole.table) // 2
    return whole.table[:middle], Known(whole.table[middle:], whole.chances[middle:])


def regret(file, fresh):
    return fresh.regret(chances(file, fresh.table))


def crosses(file):
    return [lookup for lookup in file.scoring.lookups if lookup.cells is not None]


@cache
def crossed():
    table, fresh = halves(requests(12_000))
    return trained(table), table, fresh


def many_ids(count, levels, columns):
    random = np.random.default_rng(0)
    codes, effects = random.integers(0, levels, (columns, count)), random.normal(0, 0.8, (columns, levels))
    size = random.normal(size=count).round(3)
    named = {f"party{index}_id": [f"P{code}" for code in own] for index, own in enumerate(codes)}
    return known(named | {"size": size}, np.take_along_axis(effects, codes, 1).sum(axis=0) + size, random)


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_two_columns_of_3300_ids_train(terms):
    table, fresh = halves(many_ids(120_000, 3300, 2))
    file = trained(table, terms=terms)
    assert min(each.level_count or 9999 for each in file.model.features) > 3200
    assert regret(file, fresh) < 0.4 * regret(trained(table, features=["size"]), fresh)
    slope = next(each.estimate for each in file.model.coefficients if each.term == "size")
    assert 0.88 < slope < 1  # what stays unknown of the ids flattens the true slope of 1
    assert not any(lookup.axes[1:] or lookup.axes[0].edges for lookup in file.scoring.lookups) or terms == "flexible"


def test_linear_terms_beyond_the_limit_are_as_good_as_the_ridge_within_it():
    table, fresh = halves(many_ids(8000, 100, 3))
    beyond = trained(table, Limits(max_coefficients=100), terms="linear", folds=3)
    assert regret(beyond, fresh) < 1.05 * regret(trained(table, terms="linear", method="penalized"), fresh)
    assert len(beyond.model.coefficients) == 302
    assert any("shrunk" in notice.message for notice in beyond.model.notices)
    with pytest.raises(TooLarge, match="Leave out method"):
        trained(table, Limits(max_coefficients=100), terms="linear", method="mle")


def test_an_id_needs_five_rows():
    rows = np.repeat(np.arange(400), np.where(np.arange(400) < 300, 5, 4))
    random = np.random.default_rng(0)
    table = known({"shop_id": [f"S{row}" for row in rows]}, random.normal(0, 2, 400)[rows], random).table
    assert set(trained(table).scoring.encodings[0].levels) == {f"S{row}" for row in range(300)}


@pytest.mark.parametrize("sampled", [False, True])
def test_the_combinations_of_ids_are_learned(sampled, monkeypatch):
    file, table, fresh = crossed()
    if sampled:
        monkeypatch.setattr(sampling, "MAX_ROWS", 5000)
        file = trained(table)
    assert file.model.interactions[0].features == ["manager", "resource"]
    assert regret(file, fresh) < 0.7 * regret(trained(table, terms="linear"), fresh)


def test_no_combination_of_under_five_rows_is_stored():
    file, table, _ = crossed()
    levels = {each.name: pd.Index(each.levels) for each in file.scoring.encodings if each.kind == "categorical"}
    checked = [lookup for lookup in crosses(file) if all(axis.feature in levels for axis in lookup.axes)]
    assert checked
    for lookup in checked:
        codes = [levels[axis.feature].get_indexer(table[axis.feature]) for axis in lookup.axes]
        positions = [
            np.array(axis.groups)[np.where(own < 0, len(levels[axis.feature]), own)]
            for axis, own in zip(lookup.axes, codes, strict=True)
        ]
        rows = Counter(np.ravel_multi_index(positions, [axis.size for axis in lookup.axes]).tolist())
        common = {place for place, count in rows.items() if count >= 5}
        assert set(lookup.cells) == common if lookup.watched else set(lookup.cells) <= common


def test_weights_count_as_copies():
    table = requests(3000).table
    weights = np.where(np.arange(len(table)) % 10, 1, 2)
    copies, weighted = (
        trained(table.loc[table.index.repeat(weights)]),
        trained(table.assign(w=weights), sample_weight="w"),
    )
    assert crosses(copies)
    assert chances(weighted, table) == pytest.approx(chances(copies, table), abs=0.01)


def test_reasons_add_up_and_a_curve_is_the_average_prediction(api):
    table = requests(1000, managers=40).table.groupby("resource").filter(lambda rows: len(rows) >= 5)
    model = api.full(api.train(table, terms="flexible", folds=0))
    assert ["manager", "resource"] in [each["features"] for each in model["interactions"]]
    rows = table.assign(manager=table.manager.mask(table.index % 7 == 0))
    answer = api.predict(model, rows, explain=4)
    totals = [answer["base_log_odds"] + sum(each["contribution"] for each in row) for row in answer["reasons"]]
    assert totals == pytest.approx(logit(answer["probabilities"]))
    for feature in model["features"]:
        for point in feature["effect"][:3]:
            given = api.probabilities(model, table.assign(**{feature["name"]: point["value"]}))
            assert point["probability"] == pytest.approx(np.mean(given))


def test_an_export_with_crosses_is_imported_and_checked():
    file, _, fresh = crossed()
    export = json.loads(file.model_dump_json())
    imported = import_model(json.dumps(export).encode(), file.model.id, Limits())
    assert chances(imported, fresh.table).tolist() == chances(file, fresh.table).tolist()
    cells = export["scoring"]["lookups"][-1]["cells"]
    for last in (cells[0], 10**30):
        cells[-1] = last
        with pytest.raises(InvalidModel, match="cells"):
            import_model(json.dumps(export).encode(), file.model.id, Limits())


def test_many_weak_pairs_add_up():
    random = np.random.default_rng(0)
    codes = random.integers(0, 4, (14, 10_000))
    log_odds = sum(random.normal(0, 0.13, (4, 4))[one, other] for one, other in combinations(codes, 2))
    columns = {f"c{index}": np.array(list("abcd"))[own] for index, own in enumerate(codes)}
    table, fresh = halves(known(columns, log_odds, random))
    assert regret(trained(table), fresh) < 0.7 * regret(trained(table, terms="linear"), fresh)


def test_three_features_that_act_together():
    table, fresh = halves(normal(10_000, 5, lambda x: 3 * np.tanh(x[0] * x[1] * (1 + 2 * np.sign(x[2])))))
    file = trained(table)
    assert ["x0", "x1", "x2"] in [each.features for each in file.model.interactions]
    assert regret(file, fresh) < 0.25 * regret(trained(table, exclude=["x2"]), fresh)


@pytest.mark.parametrize("seed", range(4))
def test_effects_that_only_add_up_get_no_crosses(seed):
    assert not crosses(trained(normal(3000, 10, lambda x: x[0] + x[1] ** 2 - x[2] - 1, seed).table))


def test_a_pair_of_ids_brings_in_no_crosses_of_noise():
    random = np.random.default_rng(0)
    start = random.integers(40, size=6000)
    end, noise = (start + random.integers(4, size=6000)) % 40, random.normal(size=(5, 6000)).round(3)
    columns = {"start": [f"s{each}" for each in start], "end": [f"e{each}" for each in end]}
    columns |= dict(zip("abcde", noise, strict=True))
    file = trained(known(columns, 1.5 * random.normal(size=(40, 40))[start, end], random).table)
    assert [each.features for each in file.model.interactions] == [["end", "start"]]
