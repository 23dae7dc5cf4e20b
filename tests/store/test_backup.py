"""A backup of a store in use has every alias whole."""

from functools import partial
from itertools import count

import pytest

from oddsmith.cli import main
from oddsmith.errors import Conflict, Unavailable
from oddsmith.schemas.scoring import ModelFile
from oddsmith.schemas.service import AliasUpdate
from oddsmith.store import Store, open_blobs
from oddsmith.store.backup import back_up, check_source
from oddsmith.store.ids import new_id


class Busy:
    """Blobs whose owner does something just before the nth call."""

    def __init__(self, blobs, nth, action):
        self.blobs, self.left, self.action = blobs, nth, action

    def __getattr__(self, name):
        self.left -= 1
        if self.left == 0:
            self.action()
        return getattr(self.blobs, name)


@pytest.fixture
def retrain(store, http, model):
    file = ModelFile.model_validate_json(http.get(f"/models/{model}/export").content)

    def twice_and_tidy_up():
        stale = [each.id for each in store.models.page(10).models]
        for model_id in (new_id(), new_id()):
            store.models.save(file.model_copy(update={"model": file.model.model_copy(update={"id": model_id})}))
            store.aliases.move("late", AliasUpdate(model=model_id), lambda *_: [])
        for model_id in stale:
            store.aliases.delete_model(model_id)

    twice_and_tidy_up()
    return twice_and_tidy_up


def test_whenever_the_alias_moves_the_copy_is_whole(store, retrain, tmp_path):
    for nth in range(1, 8):
        target = open_blobs(str(tmp_path / f"backup-{nth}"), create=True)
        back_up(Busy(store.blobs, nth, retrain), target)
        aliases = (restored := Store(target, 60)).aliases
        alias = aliases.read().alias("late")
        assert restored.models.load(alias.model)
        assert restored.models.load(alias.previous)
        assert [each.model for each in aliases.history("late", 2).events] == [alias.model, alias.previous]
    with pytest.raises(Conflict):
        back_up(store.blobs, target)


def test_the_command_copies_a_served_store(server, model, tmp_path, capsys):
    main(["backup", str(tmp_path / "copy"), "--store", str(server.store)])
    assert "Copied" in capsys.readouterr().out
    assert (tmp_path / "copy" / "models" / f"{model}.joblib").exists()
    with pytest.raises(SystemExit, match="folder"):
        main(["backup", str(tmp_path / "other"), "--store", str(tmp_path / "misspelt")])


def test_a_mistyped_prefix_is_an_error_and_leaves_no_copy(bucket, s3, tmp_path):
    with pytest.raises(SystemExit, match="nothing to copy"):
        main(["backup", str(tmp_path / "copy"), "--store", s3.new_location()])
    assert not (tmp_path / "copy").exists()


def cut_off():
    raise Unavailable("down")


def contents(blobs):
    keys = [f"{folder}/{name}" for folder in ("models", "history") for name in blobs.names(folder)]
    return {key: blobs.read(key).content for key in ("aliases.json", *keys)}


def test_wherever_a_backup_is_cut_off_it_is_no_store_until_it_is_run_again(store, retrain, tmp_path):
    for nth in count(1):
        target = open_blobs(str(tmp_path / f"backup-{nth}"), create=True)
        try:
            back_up(Busy(store.blobs, nth, cut_off), target)
            break
        except Unavailable:
            for use in (Store(target, 60).aliases.read, partial(check_source, target)):
                with pytest.raises(Unavailable, match="not finished"):
                    use()
        assert back_up(store.blobs, target) == 2
        assert contents(target) == contents(store.blobs)
    assert nth > 5


def test_an_unfinished_copy_is_not_completed_from_another_store(folder, tmp_path):
    target = open_blobs(str(tmp_path / "backup"), create=True)
    with pytest.raises(Unavailable):
        back_up(Busy(folder, 1, cut_off), target)
    target.write("history/late/1-moved.json", b"{}", None)
    with pytest.raises(Conflict, match="another store"):
        back_up(folder, target)


def test_a_backup_is_restored_into_a_bucket(store, retrain, bucket, s3, tmp_path):
    copy, place = str(tmp_path / "copy"), s3.new_location()
    back_up(store.blobs, open_blobs(copy, create=True))
    main(["backup", place, "--store", copy])
    assert contents(open_blobs(place)) == contents(store.blobs)
