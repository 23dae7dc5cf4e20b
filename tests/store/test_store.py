"""Models, aliases and jobs: the same tests on a folder and on a bucket."""

import io
import json
import os
import pickle
import random
import time
from contextlib import suppress

import joblib
import pytest

from oddsmith.errors import (
    AliasMoved,
    IdempotencyMismatch,
    IncompatibleModel,
    JobNotFound,
    ModelDamaged,
    ModelInUse,
    ModelNotFound,
    NewerFormat,
    OddsmithError,
    Unavailable,
    Unconfirmed,
)
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.service import AliasUpdate, Problem
from oddsmith.store import Store
from oddsmith.store.aliases import Training
from oddsmith.store.blobs import WriteInDoubt
from oddsmith.store.ids import is_id, new_id
from oddsmith.store.packing import pack, unpack
from oddsmith.tables import split_json
from tests.store.test_blobs import race
from tests.support.in_process import train_table

CUT_OFF = Problem(title="", status=503, code="interrupted", detail="")


@pytest.fixture(scope="module")
def trained():
    _, table = split_json(b'{"columns": {"x": [1, 2, 3, 4, 5, 6], "y": [0, 1, 0, 1, 1, 0]}}', Limits())
    return train_table(table, target="y")


@pytest.fixture
def save(store, trained):
    def save(**changes):
        model = trained.model.model_copy(update={"id": new_id(), **changes})
        assert store.models.save(trained.model_copy(update={"model": model}))
        return model.id

    return save


def move(store, name, model, **fields):
    return store.aliases.move(name, AliasUpdate(model=model, **fields), lambda old, new: [])


def outcome(attempt):
    try:
        attempt()
    except OddsmithError as error:
        return type(error)
    return None


def dumped(value):
    buffer = io.BytesIO()
    joblib.dump(value, buffer)
    return buffer.getvalue()


def test_ids_sort_by_time():
    ids = [new_id() for _ in range(1000)]
    assert all(map(is_id, ids))
    assert ids == sorted(set(ids))


def test_a_model_comes_back_the_same_and_is_never_overwritten(store, trained):
    assert store.models.save(trained)
    assert not store.models.save(trained)
    assert store.models.load(trained.model.id).file.model_dump() == trained.model_dump()


def test_joblib_reads_a_model_file_as_plain_values(trained):
    fields = joblib.load(io.BytesIO(pack(trained)))
    assert {name: type(value) for name, value in fields.items()} == {
        "format": int,
        "summary": bytes,
        "checksum": str,
        "document": bytes,
    }


def test_any_truncation_or_changed_byte_is_damage_or_changes_nothing(trained):
    content, chance = pack(trained), random.Random(0)
    whole = unpack(trained.model.id, content)
    for position in [*range(400), *chance.sample(range(len(content)), 200), len(content) - 1]:
        with pytest.raises(ModelDamaged):
            unpack(trained.model.id, content[:position])
        changed = bytearray(content)
        changed[position] ^= 1 << chance.randrange(8)
        try:
            found = unpack(trained.model.id, bytes(changed))
        except ModelDamaged:
            continue
        assert found.document == whole.document


def test_a_foreign_file_runs_no_code(tmp_path, trained):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    for content in (pickle.dumps(MakesAFolder()), dumped({"format": 1, "summary": MakesAFolder()}), dumped([1]), b""):
        with pytest.raises(ModelDamaged):
            unpack(trained.model.id, content)
    assert not (tmp_path / "ran").exists()


def test_a_newer_format_or_another_models_file_is_refused(trained):
    with pytest.raises(NewerFormat, match="later version"):
        unpack(trained.model.id, dumped({"format": 99}))
    with pytest.raises(ModelDamaged):
        unpack(new_id(), pack(trained))


@pytest.mark.parametrize("bad", ["", "..", "../aliases.json", "/", "0" * 26 + "\n", "0" * 25 + "/"])
def test_no_id_names_another_file(store, bad):
    assert outcome(lambda: store.models.load(bad)) is ModelNotFound
    assert outcome(lambda: store.aliases.delete_model(bad)) is ModelNotFound
    assert outcome(lambda: store.jobs.get(bad, CUT_OFF)) is JobNotFound


def test_pages_cover_every_model_once_and_pass_over_damage(store, save, monkeypatch):
    ids = [save(), save(target="long " * 10_000), save()]
    damaged = [new_id(), new_id()]
    store.blobs.write(f"models/{damaged[0]}.joblib", b"", None)
    store.blobs.write(f"models/{damaged[1]}.joblib", b"x" * 50_000, None)
    store.blobs.write("models/notes.txt", b"", None)
    ids.append(save())
    monkeypatch.setattr(store.blobs, "read", None)  # A list reads only the start of each file.
    first = store.models.page(4)
    second = store.models.page(2, first.next)
    assert [summary.id for summary in first.models + second.models] == ids[::-1]
    assert (first.damaged, second.damaged, second.next) == (damaged[::-1], [], None)


def test_of_racing_moves_that_expect_the_same_model_one_wins(store, save):
    start, *others = (save() for _ in range(4))
    move(store, "live", start)
    outcomes = race(3, lambda n: outcome(lambda: move(store, "live", others[n], expected=start)))
    assert outcomes.count(AliasMoved) == 2
    assert store.aliases.read().alias("live").model == others[outcomes.index(None)]


@pytest.mark.parametrize("overtaken", ["move", "deletion"])
def test_a_move_and_a_deletion_cannot_both_win(store, save, monkeypatch, overtaken):
    model = save()
    slow, fast = (lambda: move(store, "live", model)), (lambda: store.aliases.delete_model(model))
    if overtaken == "deletion":
        slow, fast = fast, slow
    write = store.blobs.write

    def write_after_the_other(*arguments, **keywords):
        monkeypatch.setattr(store.blobs, "write", write)
        fast()
        return write(*arguments, **keywords)

    monkeypatch.setattr(store.blobs, "write", write_after_the_other)
    assert outcome(slow) is (ModelNotFound if overtaken == "move" else ModelInUse)
    assert store.models.exists(model) == ("live" in store.aliases.read().aliases)


def test_an_alias_can_be_moved_off_a_lost_model(store, save):
    lost, sound = save(), save()
    move(store, "live", lost)
    store.models.remove(lost)
    assert store.aliases.move("live", AliasUpdate(model=sound), lambda current, new: ["differs"]).model == sound


def test_damaged_aliases_are_reported_and_not_overwritten(store, save):
    store.blobs.write("aliases.json", b"{", None)
    assert outcome(lambda: move(store, "live", save())) is Unavailable
    assert store.blobs.read("aliases.json").content == b"{"


def test_of_racing_claims_on_a_key_one_wins(store):
    claims = race(3, lambda _: store.jobs.claim(b"key", "request", CUT_OFF))
    assert [mine for _, mine in claims].count(True) == 1
    assert len({(record.job.id, record.model_id) for record, _ in claims}) == 1
    assert outcome(lambda: store.jobs.claim(b"key", "another request", CUT_OFF)) is IdempotencyMismatch


def test_a_job_whose_owner_is_silent_fails_and_its_owner_cannot_revive_it(store, monkeypatch):
    first, _ = store.jobs.claim(b"key", "request", CUT_OFF)
    clock, passed = time.time, 40
    monkeypatch.setattr(time, "time", lambda: clock() + passed)
    store.jobs.update(first)
    passed = 80
    assert store.jobs.get(first.job.id, CUT_OFF).status == "queued"
    passed = 120
    assert store.jobs.get(first.job.id, CUT_OFF).error == CUT_OFF
    assert store.jobs.update(first, status="succeeded").job.status == "failed"

    second, mine = Store(store.blobs, 60).jobs.claim(b"key", "request", CUT_OFF)
    assert mine
    assert second.model_id == first.model_id
    assert store.jobs.update(first, status="succeeded") == second


def test_a_job_cannot_be_cancelled_while_its_alias_moves(store):
    record, _ = store.jobs.claim(None, None, CUT_OFF)
    store.jobs.update(record, status="running", progress=1.0)
    assert store.jobs.cancel(record.job.id, CUT_OFF).status == "running"


def moves(store, name="live", limit=2):
    page = store.aliases.history(name, limit)
    found = list(page.events)
    while page.next:
        page = store.aliases.history(name, limit, page.next)
        found += page.events
    return [(event.previous, event.model) for event in reversed(found)]


def test_racing_moves_leave_one_unbroken_history(store, save):
    models = [save() for _ in range(4)]
    race(4, lambda n: move(store, "live", models[n]))
    move(store, "Live", models[0])
    previous, served = zip(*moves(store), strict=True)
    assert (previous, sorted(served)) == ((None, *served[:-1]), models)
    assert served[-1] == store.aliases.read().alias("live").model


@pytest.mark.parametrize("failing", ["aliases.json", "history/"])
def test_a_move_and_its_event_stand_or_fall_together(store, save, monkeypatch, failing):
    first, second = save(), save()
    move(store, "live", first)
    write = store.blobs.write

    def flaky(key, *arguments, **keywords):
        if key.startswith(failing):
            raise Unavailable("down")
        return write(key, *arguments, **keywords)

    monkeypatch.setattr(store.blobs, "write", flaky)
    moved = outcome(lambda: move(store, "live", second)) is None
    assert outcome(lambda: move(store, "other", first)) is Unavailable  # It would push the event out.
    expected = [(None, first), (first, second)][: 1 + moved]
    assert (moved, moves(store)) == (failing == "history/", expected)
    monkeypatch.setattr(store.blobs, "write", write)
    move(store, "other", first)
    assert moves(store) == expected


@pytest.mark.parametrize("fate", ["made", "made and replaced", "beaten", "on its way"])
def test_the_history_tells_what_became_of_a_write_whose_answer_was_lost(store, save, monkeypatch, fate):
    first, second = save(), save()
    move(store, "live", first)
    write = store.blobs.write

    def unanswered(*arguments, **keywords):
        monkeypatch.setattr(store.blobs, "write", write)
        if fate.startswith("made"):
            write(*arguments, **keywords)
        if fate in ("made and replaced", "beaten"):
            move(store, "other", first)
        if fate == "made and replaced":
            return False
        raise WriteInDoubt("down")

    monkeypatch.setattr(store.blobs, "write", unanswered)
    found = outcome(lambda: move(store, "live", second, expected=first))
    expected = (Unconfirmed, [(None, first)]) if fate == "on its way" else (None, [(None, first), (first, second)])
    assert (found, moves(store)) == expected


@pytest.mark.parametrize("alias", [None, "live"])
def test_a_job_that_was_cut_off_has_succeeded_once_its_result_is_there(store, save, alias):
    record, _ = store.jobs.claim(b"key", "request", CUT_OFF, alias)
    store.jobs.update(record, retryable=True, status="failed", error=CUT_OFF)
    assert store.jobs.get(record.job.id, CUT_OFF).status == "failed"
    save(id=record.model_id)
    if alias:
        store.aliases.hold_back(alias, record.model_id, [], None, None)
        assert store.jobs.get(record.job.id, CUT_OFF).status == "failed"
        move(store, alias, record.model_id)
        move(store, alias, save())
    earlier, mine = store.jobs.claim(b"key", "request", CUT_OFF, alias)
    assert (mine, earlier.job.status, earlier.job.model, earlier.job.error) == (
        False,
        "succeeded",
        record.model_id,
        None,
    )


def test_what_workers_reread_does_not_grow_with_the_history(store, save):
    models, sizes = (save(), save()), []
    for turn in range(12):
        move(store, "live", models[turn % 2])
        sizes.append(len(store.blobs.read("aliases.json").content))
    assert max(sizes) < sizes[1] + 10


def test_release_1_rewriting_the_aliases_loses_nothing(store, save):
    first, second, slow = save(), save(), save()
    training = Training(new_id(), second)
    move(store, "live", first)
    move(store, "live", second)
    blob = store.blobs.read("aliases.json")
    released = {
        "aliases": {"live": {"name": "live", "model": second, "previous": first, "threshold": 0.2}},
        "deleted": {},
    }
    assert store.blobs.write("aliases.json", json.dumps(released).encode(), blob)
    assert outcome(lambda: store.aliases.move("live", AliasUpdate(model=slow), None, None, training)) is AliasMoved
    assert move(store, "live", slow).threshold == 0.2
    assert moves(store) == [(None, first), (first, second), (second, slow)]


def test_an_alias_that_an_earlier_release_set_recording_keeps_its_classes(store, save, trained):
    move(store, "live", first := save())
    released = {"aliases": {"live": {"name": "live", "model": first, "previous": None, "threshold": None}}}
    released["aliases"]["live"] |= {"row_id": "id", "chosen": first}
    assert store.blobs.write("aliases.json", json.dumps(released).encode(), store.blobs.read("aliases.json"))
    opposite = save(positive=trained.model.negative, negative=trained.model.positive)
    assert outcome(lambda: move(store, "live", opposite, force=True)) is IncompatibleModel


def test_of_two_trainings_the_later_sent_wins(store, save):
    start, older, newer = save(), save(), save()
    for order, name in (((older, newer), "a"), ((newer, older), "b")):
        move(store, name, start)
        trainings = {model: Training(new_id(), start) for model in (older, newer)}
        for model in order:
            with suppress(AliasMoved):
                store.aliases.move(name, AliasUpdate(model=model), lambda old, new: [], None, trainings[model])
        assert store.aliases.read().alias(name).model == newer
