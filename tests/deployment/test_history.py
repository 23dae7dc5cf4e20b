import pytest
from pydantic import ValidationError

from oddsmith import Client
from oddsmith.api.settings import Settings
from oddsmith.errors import HeldBack
from tests.support.calls import ASYNC, CSV, SHIPMENTS, answer, job_when, paused, post_training, problem, train
from tests.support.reference import ROOT
from tests.support.servers import start_server
from tests.support.synthetic import orders


def test_the_history_says_who_did_what(tmp_path):
    env = {"ODDSMITH_API_KEYS": "a=b:c,plain", "ODDSMITH_KEY_NAMES": "weekly job=a=b:c"}
    with start_server(tmp_path, env=env) as server:
        job, person = (Client(server.url, key, trust_env=False) for key in ("a=b:c", "plain"))
        first = job.train(ROOT / "examples" / "shipments.csv", "late", alias="late", note="the first")
        person.set_alias("late", "late", threshold=0.3, note="more alarms")
        person.set_alias("late", "late", threshold=0.3)
        second = job.train(ROOT / "examples" / "shipments.csv", like="late", alias="late")
        listed = [(each.note, each.file_name, each.aliases) for each in job.models()]
        assert listed == [(None, "shipments.csv", ["late"]), ("the first", "shipments.csv", [])]
        assert job.compare([first, "late"], ROOT / "examples" / "shipments.csv").better is None
        person.delete_alias("late", note="done & dusted")
        assert [(e.action, e.by, e.model, e.previous, e.threshold, e.note) for e in job.history("late")] == [
            ("deleted", "key 2", second.id, second.id, None, "done & dusted"),
            ("moved", "weekly job", second.id, first.id, 0.3, None),
            ("changed", "key 2", first.id, first.id, 0.3, "more alarms"),
            ("moved", "weekly job", first.id, None, None, "the first"),
        ]
        assert len(job.history("late", limit=3)) == 3


def test_a_name_grants_nothing():
    with pytest.raises(ValidationError) as refusal:
        Settings(api_keys="first", key_names="job=secret")
    assert "secret" not in refusal.value.errors()[0]["msg"]


@pytest.mark.parametrize("unknown", ["nothing", "%2e%2e", "a%00"])
def test_an_unknown_alias_has_no_history(http, unknown):
    problem(http.get(f"/aliases/{unknown}/history"), 404, "alias_not_found")


@pytest.mark.parametrize("as_job", [False, True])
def test_the_client_sends_a_held_back_table_once(server, name, as_job):
    client, table = Client(server.url, trust_env=False, progress=as_job), orders(0, 2000)
    client.train(table, "y", alias=name)
    with pytest.raises(HeldBack) as held:
        client.train(table.head(300), like=name, alias=name)
    assert [each.model for each in client.history(name) if each.action == "held_back"] == [held.value.model]


def test_a_slow_training_does_not_undo_a_later_move(server, http, name):
    first, _ = train(http, alias=name), train(http, alias=name)
    with paused(server):
        job = answer(post_training(http, ASYNC, alias=name), 202)
        answer(http.put(f"/aliases/{name}", json={"model": first}))
    assert job_when(http, job["id"], "failed", "succeeded")["error"]["code"] == "alias_moved"
    assert answer(http.get(f"/aliases/{name}"))["model"] == first


def test_replies_name_the_model_that_they_used(http, name):
    replies = [post_training(http, alias=name)]
    replies += [http.get(f"/models/{name}{end}") for end in ("", "/report", "/export", "/export?format=sql")]
    replies += [http.post(f"/models/{name}/{verb}", content=SHIPMENTS, headers=CSV) for verb in ("evaluate", "drift")]
    assert {each.headers["oddsmith-model"] for each in replies} == {replies[0].json()["id"]}
