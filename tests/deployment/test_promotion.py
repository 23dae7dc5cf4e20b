"""The checks on a retrain."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from oddsmith.core.parts import LocalParts
from oddsmith.deployment.promotion import train_candidate
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.options import TrainOptions
from oddsmith.store.aliases import Deployment
from oddsmith.store.ids import new_id
from oddsmith.training import pipeline
from oddsmith.training.like import inherit
from tests.support.calls import ASYNC, answer, job_when, problem
from tests.support.in_process import table_from_arrow, train_table
from tests.support.servers import start_server
from tests.support.synthetic import orders, outcomes, true_log_odds

ROWS = 4000
RANDOM = np.random.default_rng


def week(seed, rows=ROWS, shift=0):
    table = orders(seed, rows)
    return table.assign(month=3, y=outcomes(RANDOM(seed), 1.5 * true_log_odds(table) + shift))


def as_table(frame):
    return table_from_arrow(pa.Table.from_pandas(frame, preserve_index=False))


@pytest.fixture(scope="module")
def serving():
    return train_table(as_table(week(0).assign(month=np.arange(ROWS) // 2500 + 1)), target="y")


def faults(serving, frame, pieces=1, lapsed=None, **given):
    options = inherit(TrainOptions(**given), serving.model)
    tables = [as_table(frame.iloc[rows]) for rows in np.array_split(np.arange(len(frame)), pieces)]
    parts = LocalParts(tables)

    def train(options):
        return pipeline.train(parts, tables[0], options, new_id(), Limits(), lambda _: None)

    candidate = train_candidate(train, parts, tables[0], options, [], Deployment(serving, lapsed or {}))
    assert not candidate.conflicts
    return candidate.faults


def some(table, share):
    return RANDOM(9).random(len(table)) < share


def newest(table):
    return np.arange(len(table)) >= 0.85 * len(table)


def between(table, start, end):
    return (np.arange(len(table)) >= start * len(table)) & (np.arange(len(table)) < end * len(table))


DAMAGES = {
    "flipped": (lambda t: t.assign(y=1 - t.y), "y", "swapped"),
    "newest flipped": (lambda t: t.assign(y=t.y.mask(newest(t), 1 - t.y)), "y", "swapped in its last rows"),
    "middle flipped": (
        lambda t: t.assign(y=t.y.mask(between(t, 0.5, 0.625), 1 - t.y)),
        "y",
        "the rows from 50% to 62%",
    ),
    "half a row out": (
        lambda t: t.assign(y=t.y.mask(between(t, 0.5, 1), np.roll(t.y, 1))),
        "y",
        "% of the way through",
    ),
    "shuffled": (lambda t: t.assign(y=RANDOM(1).permutation(t.y)), "y", "no longer follows"),
    "blank": (lambda t: t.assign(zone=None), "zone", "gone blank"),
    "partly blank": (lambda t: t.assign(weight=t.weight.mask(some(t, 0.3))), "weight", "gone blank"),
    "newest blank": (lambda t: t.assign(zone=t.zone.mask(t.index >= 3700)), "zone", "blank in its last rows"),
    "constant": (lambda t: t.assign(carrier="DHL"), "carrier", "gone constant"),
    "partly zero": (lambda t: t.assign(weight=t.weight.mask(some(t, 0.4), 0)), "weight", "gone constant"),
    "renamed": (lambda t: t.assign(carrier=t.carrier + " Ltd"), "carrier", "other values"),
    "miles": (lambda t: t.assign(weight=t.weight * 1.609), "weight", "1.6 times"),
    "pounds": (lambda t: t.assign(weight=(t.weight / 2.205).round()), "weight", "another unit"),
    "cents": (lambda t: t.assign(items=t["items"] * 100), "items", "100 times"),
    "tonnes": (lambda t: t.assign(weight=t.weight / 1000), "weight", "another unit"),
    "newest grams": (lambda t: t.assign(weight=t.weight.mask(newest(t), t.weight * 1000)), "weight", "last rows"),
    "cut short": (lambda t: t.head(2000), None, "cut short"),
    "positives lost": (lambda t: t[(t.y == 0) | some(t, 0.2)], "y", "lost most"),
    "sorted apart": (lambda t: t.assign(weight=np.sort(t.weight)), "weight", "out of step"),
    "shifted": (lambda t: t.assign(weight=t.weight + 120), "weight", "mean something else"),
    "standardised": (lambda t: t.assign(weight=(t.weight - 80) / 57), "weight", "mean something else"),
    "some in grams": (lambda t: t.assign(weight=t.weight * (1 + 999 * some(t, 0.1))), "weight", "outside the old"),
    "reversed": (lambda t: t.assign(items=9 - t["items"]), "items", "reversed"),
    "headers swapped": (lambda t: t.assign(items=t.weight, weight=t["items"]), "items", "seems to"),
    "levels swapped": (lambda t: t.replace({"UPS": "Post", "Post": "UPS"}), "carrier", '"UPS" and "Post" swapped'),
    "one level renamed": (lambda t: t.replace({"UPS": "United"}), "carrier", '"UPS" is gone'),
    "level unlabelled": (lambda t: t.assign(y=t.y.mask(t.zone == "d", 0)), "y", 'where "zone" is "d"'),
    "newest unlabelled": (lambda t: t.assign(y=t.y.mask(newest(t), 0)), "y", "85% to 100%"),
    "positives half blank": (lambda t: t.assign(y=t.y.mask(some(t, 0.5) & (t.y == 1))), "y", 'blank where it was "1"'),
    "negatives half blank": (lambda t: t.assign(y=t.y.mask(some(t, 0.5) & (t.y == 0))), "y", 'blank where it was "0"'),
    "joined": (lambda t: t.loc[t.index.repeat(1 + 2 * t.y)], "y", "repeated"),
    "leak": (lambda t: t.assign(items=t["items"] + 4 * t.y), "items", "give the outcome away"),
    "leak by gaps": (lambda t: t.assign(weight=t.weight.mask(some(t, 0.35) & (t.y == 1))), "weight", "gaps explain"),
}


@pytest.mark.parametrize("pieces", [1, 3])
@pytest.mark.parametrize("kind", DAMAGES)
def test_damage_is_named(serving, kind, pieces):
    damage, column, words = DAMAGES[kind]
    found = faults(serving, damage(week(1)), pieces)
    assert any(each.get("column") == column and words in each["detail"] for each in found), found


@pytest.mark.parametrize(
    ("frame", "options"),
    [
        (week(2), {}),
        (week(3, 9000), {}),
        (week(4, 3200), {}),
        (week(5, shift=1.2), {}),
        (week(6, shift=-1), {}),
        (week(7).assign(carrier=lambda t: t.carrier.mask(some(t, 0.3), "New")), {}),
        (week(8).assign(weight=lambda t: t.weight * 1.15), {}),
        (week(9).sort_values("weight"), {}),
        (week(10).sort_values("y"), {}),
        (week(16, shift=-1).sort_values(["zone", "y"]), {}),
        (week(19).sort_values(["items", "y"], ascending=[False, True]), {}),
        (week(19).sort_values(["carrier", "y"], ascending=False), {}),
        (week(19).sort_values(["y", "weight"]), {}),
        (week(19).assign(risk=true_log_odds).sort_values("risk").drop(columns="risk"), {}),
        (week(20, 6000, shift=-0.8).assign(y=lambda t: t.y.mask(some(t, 0.3))), {}),
        (week(21).assign(y=lambda t: t.y.mask(some(t, 0.5) & (t.carrier == "UPS"))), {}),
        (pd.concat([week(17, shift=1)] * 2), {}),
        (week(18).query("carrier != 'Post'"), {}),
        (week(11), {"min_recall": 0.9}),
        (week(12), {"terms": "flexible"}),
        (week(13), {"folds": 0}),
        (week(14).drop(columns="zone"), {"exclude": ["zone"]}),
        (week(15).assign(copies=2), {"sample_weight": "copies"}),
    ],
)
def test_sound_tables_pass(serving, frame, options):
    assert faults(serving, frame, **options) == []


PASSING = {
    "snow": lambda random, late: random.gamma(2, 2, ROWS).round(1) * (random.random(ROWS) < (0.5, 0.03)[late]),
    "promotion": lambda random, late: (random.random(ROWS) < (0.3, 0)[late]).astype(int),
    "campaign": lambda random, late: random.choice([f"{kind} {late}" for kind in "abc"], ROWS),
    "version": lambda random, late: random.choice([f"v{late}", f"v{late + 1}"], ROWS, p=[0.2, 0.8]),
    "age": lambda random, late: random.integers(0, 40, ROWS) + 28 * late,
}


@pytest.mark.parametrize("kind", PASSING)
def test_a_column_that_does_not_matter_may_come_and_go(kind):
    before, after = (week(20 + late).assign(extra=PASSING[kind](RANDOM(late + 50), late)) for late in (0, 1))
    assert faults(train_table(as_table(before), target="y"), after) == []


def test_a_shift_passes_only_if_the_outcomes_follow_it():
    def spell(seed, mean):
        table = orders(seed, ROWS).assign(warmth=RANDOM(seed + 50).normal(mean, 5, ROWS).round(1))
        return table.assign(y=outcomes(RANDOM(seed + 70), true_log_odds(table) + 0.9 - 0.1 * table.warmth))

    winter = train_table(as_table(spell(0, 0)), target="y")
    assert faults(winter, spell(1, 10)) == []
    assert [each["column"] for each in faults(winter, spell(1, 0).eval("warmth = warmth + 10"))] == ["warmth"]


def test_lost_labels_are_found_in_the_order_of_a_date():
    def dated(seed):
        hours = RANDOM(seed + 50).integers(0, 28 * 24, ROWS)
        return week(seed).assign(sent=pd.Timestamp("2024-03-01") + pd.to_timedelta(hours, "h"))

    serving, table = train_table(as_table(dated(0)), target="y"), dated(1)
    assert faults(serving, table) == []
    assert 'by "sent"' in faults(serving, table.assign(y=table.y.mask(table.sent > "2024-03-24", 0)))[0]["detail"]


@pytest.mark.parametrize("options", [{}, {"order_by": "sent", "features": ["weight", "items", "carrier", "zone"]}])
def test_a_swapped_week_is_found_in_the_order_of_a_date(options):
    def dated(seed):
        days = RANDOM(seed + 50).integers(0, 42, ROWS)
        return week(seed).assign(sent=pd.Timestamp("2024-03-01") + pd.to_timedelta(days, "D"))

    serving, table = train_table(as_table(dated(0)), target="y", **options), dated(1)
    assert faults(serving, table) == []
    (fault,) = faults(
        serving, table.assign(y=table.y.mask(table.sent.between("2024-03-22", "2024-03-28"), 1 - table.y))
    )
    assert 'by "sent" (2024-03-22 to 2024-03-28)' in fault["detail"]


@pytest.mark.parametrize("slope", [0, -1.5])
def test_a_table_may_be_sorted_by_a_level_that_the_model_never_ranked(slope):
    def depots(seed):
        random = RANDOM(seed)
        table = pd.DataFrame({"depot": random.choice(list("abcd"), ROWS), "load": random.normal(size=ROWS).round(2)})
        return table.assign(y=outcomes(random, table.load * np.where(table.depot == "b", slope, 3)))

    assert faults(train_table(as_table(depots(0)), target="y"), depots(1).sort_values("depot")) == []


def test_a_column_that_returns_is_checked_against_the_last_model_that_had_it(serving):
    without, lapsed = train_table(as_table(week(1).assign(weight=None)), target="y"), {"weight": serving}
    assert faults(without, week(2), lapsed=lapsed) == []
    assert faults(without, week(2).assign(weight=lambda t: t.weight.mask(some(t, 0.3))), lapsed=lapsed) == []
    (fault,) = faults(without, week(2).eval("weight = weight * 100"), lapsed=lapsed)
    assert (fault["column"], "100 times" in fault["detail"]) == ("weight", True)


@pytest.mark.parametrize(
    ("export", "options"),
    [
        (lambda t: t.assign(delay=30 * t.y + t.index % 9).drop(columns="y"), {"target_when": "delay > 15"}),
        (
            lambda t: t.assign(y=np.array(["fine", "early", "late", "lost"])[2 * t.y + t.index % 2]),
            {"target": "y", "positive": ["late", "lost"], "negative": ["fine", "early"]},
        ),
        (lambda t: t, {"target": "y", "base_rate": 0.05}),
    ],
)
def test_an_outcome_that_is_derived_or_weighed_is_checked(export, options):
    serving = train_table(as_table(export(week(0))), **options)
    assert faults(serving, export(week(1))) == []
    assert "swapped" in faults(serving, export(week(1).eval("y = 1 - y")))[0]["detail"]


@pytest.mark.parametrize("options", [{"exclude": ["weight"]}, {"l2": 1e6}])
def test_worse_options_are_held_back(serving, options):
    assert "clearly worse" in faults(serving, week(0), **options)[0]["detail"]


def test_a_model_that_has_memorised_the_rows_does_not_beat_a_sounder_one():
    frame = week(0, 400).join(pd.DataFrame(RANDOM(0).normal(size=(400, 50))).add_prefix("noise"))
    overfitted = train_table(as_table(frame), target="y", method="mle")
    assert overfitted.model.training.metrics.roc_auc > 0.85
    assert faults(overfitted, frame, features=["weight", "carrier", "items", "zone"]) == []


def test_chance_seldom_holds_back_a_small_table():
    pairs = [(train_table(as_table(week(seed, 120)), target="y"), week(seed + 100, 120)) for seed in range(40)]
    assert sum(bool(faults(*pair)) for pair in pairs) <= 2


def test_a_held_back_model_is_stored_and_can_be_put_in_service(api, http, name):
    first = api.train(week(0), alias=name)["id"]
    retrain, miles = {"like": name, "alias": name}, week(1).assign(weight=lambda t: t.weight * 1.609)
    key = {"Idempotency-Key": name}
    held = problem(api.post("/train", miles, retrain | {"note": "week 2"}, key), 409, "held_back")
    assert ([each.column for each in held.errors], answer(http.get(f"/aliases/{name}"))["model"]) == (["weight"], first)
    assert problem(api.post("/train", miles, retrain | {"note": "week 2"}, key), 409, "held_back") == held
    job = job_when(http, answer(api.post("/train", miles, retrain, ASYNC), 202)["id"], "failed")
    assert (job["error"]["code"], job["error"]["model"]) == ("held_back", job["model"])
    events = answer(http.get(f"/aliases/{name}/history"))["events"]
    assert [each["action"] for each in events] == ["held_back", "held_back", "moved"]
    assert (events[1]["model"], events[1]["note"], events[1]["reasons"][0]["column"]) == (
        held.model,
        "week 2",
        "weight",
    )

    api.answer("/train", week(2), retrain)  # The week after is judged against what still serves.
    answer(http.put(f"/aliases/{name}", json={"model": held.model}))
    api.answer("/train", miles, retrain)
    forced = api.answer("/train", week(3), retrain | {"promote": "always", "note": "back to miles"})
    following = api.answer("/train", week(4), retrain)
    assert (forced["note"], following["note"], following["options"]["promote"]) == ("back to miles", None, None)
    api.refused("invalid_option", "/train", week(4), like=name, promote="always")


def test_dropping_a_column_is_judged_whatever_has_become_of_it(api, name):
    api.train(week(0), alias=name)
    retrain = {"like": name, "alias": name}
    for table in (week(1), week(1).drop(columns="weight")):
        assert (
            "clearly worse"
            in problem(api.post("/train", table, retrain | {"exclude": "weight"}), 409, "held_back").detail
        )
    unreadable = week(1).assign(items=np.resize(["1,234", "1.5", "1,5"], ROWS))
    api.answer("/train", unreadable, retrain | {"exclude": "items"})


def test_a_source_on_a_cluster_is_checked(tmp_path, name):
    pytest.importorskip("distributed")
    from tests.cluster.processes import start_cluster

    sources = tmp_path / "sources"
    sources.mkdir()
    tables = {"first": week(0, 12_000), "sound": week(1, 12_000)}
    tables["damaged"] = tables["sound"].assign(weight=lambda t: t.weight * 1.609)
    for file, table in tables.items():
        table.to_parquet(sources / f"{file}.parquet", row_group_size=4000)
    with start_cluster(workers=1) as cluster:
        env = {"ODDSMITH_SOURCES": str(sources), "ODDSMITH_DASK_SCHEDULER": cluster.address}
        with start_server(tmp_path / "store", "--dask-part-bytes", "200KB", env=env) as server, server.client() as http:

            def train(file, **options):
                return http.post("/train", params={"source": f"{file}.parquet", "alias": name, **options})

            answer(train("first", target="y", folds=0), 201)
            assert [each.column for each in problem(train("damaged", like=name), 409, "held_back").errors] == ["weight"]
            answer(train("sound", like=name), 201)


def test_a_retry_of_a_cut_off_attempt_is_checked_too(api, server, name):
    api.train(week(0), alias=name)
    send = lambda: api.post("/train", week(1).head(500), {"like": name, "alias": name}, {"Idempotency-Key": name})  # noqa: E731
    held = problem(send(), 409, "held_back")
    (path,) = [each for each in (server.store / "jobs").iterdir() if held.model in each.read_text()]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"retryable": True}))
    again = problem(send(), 409, "held_back")
    assert (again.model, again.request_id != held.request_id) == (held.model, True)
