import errno
import os
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from obstore.exceptions import AlreadyExistsError

from oddsmith.errors import DiskFull, Unavailable
from oddsmith.store import open_blobs
from oddsmith.store.blobs import WriteInDoubt


def race(count, attempt):
    start = Barrier(count)

    def run(number):
        start.wait()
        return attempt(number)

    with ThreadPoolExecutor(count) as threads:
        return list(threads.map(run, range(count)))


def test_write_read_list_and_delete(blobs):
    assert (blobs.read("a/b"), blobs.read_start("a/b", 2)) == (None, None)
    assert blobs.names("a") == []
    assert blobs.write("a/b", b"hello", None)
    assert blobs.write("a/empty", b"", None)
    assert blobs.write("ab/c", b"elsewhere", None)
    assert blobs.read("a/b").content == blobs.read_start("a/b", 99) == b"hello"
    assert (blobs.read_start("a/b", 2), blobs.read_start("a/empty", 2)) == (b"he", b"")
    assert sorted(blobs.names("a")) == ["b", "empty"]
    blobs.delete("a/b")
    blobs.delete("a/b")
    assert blobs.read("a/b") is None


def test_a_write_needs_the_current_version(blobs):
    blobs.write("key", b"first", None)
    first = blobs.read("key")
    assert not blobs.write("key", b"again", None)
    assert blobs.write("key", b"second", first)
    assert not blobs.write("key", b"stale", first)
    second = blobs.read("key")
    assert second.content == b"second"
    blobs.delete("key")
    assert not blobs.write("key", b"revived", second)


@pytest.mark.parametrize("existing", [False, True])
def test_racing_writes_have_one_winner(blobs, existing):
    if existing:
        blobs.write("key", b"old", None)
    old = blobs.read("key")
    won = race(3, lambda number: blobs.write("key", b"%d" % number, old))
    assert won.count(True) == 1
    assert blobs.read("key").content == b"%d" % won.index(True)


def test_expiry_keeps_what_is_newer(blobs):
    blobs.write("jobs/a", b"1", None)
    blobs.write("models/a", b"1", None)
    blobs.expire("jobs", time.time() - 60)
    assert blobs.read("jobs/a")
    blobs.expire("jobs", time.time() + 60)
    assert (blobs.names("jobs"), blobs.names("models")) == ([], ["a"])


def test_a_file_is_synced_before_its_rename_and_its_folder_after(folder, tmp_path, monkeypatch):
    folder.write("models/first", b"1", None)
    path = tmp_path / "store/models/second"
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append((os.fstat(descriptor).st_ino, path.exists())))
    folder.write("models/second", b"2", None)
    assert synced == [(path.stat().st_ino, False), (path.parent.stat().st_ino, True)]


def test_a_full_disk_keeps_the_old_content_and_leaves_nothing(folder, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    folder.write("key", b"old", None)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(DiskFull):
        folder.write("key", b"new", folder.read("key"))
    assert folder.read("key").content == b"old"
    assert not list((tmp_path / "store/.partial").iterdir())


def test_a_failure_after_the_rename_leaves_the_write_in_doubt(folder, tmp_path, monkeypatch):
    def failing(descriptor):
        if (tmp_path / "store/second").exists():
            raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(WriteInDoubt):
        folder.write("second", b"2", None)


def test_what_a_crash_left_half_written_is_swept(folder, tmp_path):
    folder.write("key", b"1", None)
    old, recent = tmp_path / "store/.partial/old", tmp_path / "store/.partial/recent"
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    folder.expire("jobs", 0)
    assert (old.exists(), recent.exists()) == (False, True)


def test_a_missing_bucket_is_not_an_empty_store(bucket):
    with pytest.raises(Unavailable):
        open_blobs("s3://no-such-bucket/store").read("aliases.json")


def test_other_schemes_are_refused():
    with pytest.raises(Unavailable, match="folder or s3"):
        open_blobs("ftp://127.0.0.1/store")


class Repeating:
    """A client whose first reply is lost, so that it sends each write again. Or one that is first told to retry."""

    def __init__(self, writer, refusals):
        self.writer, self.refusals = writer, refusals

    def put(self, *arguments, **options):
        if self.refusals:
            self.refusals -= 1
            raise AlreadyExistsError("409 ConditionalRequestConflict")
        self.writer.put(*arguments, **options)
        self.writer.put(*arguments, **options)


@pytest.mark.parametrize("refusals", [0, 2])
def test_a_write_that_meets_its_own_first_attempt_has_succeeded(bucket, refusals):
    bucket._writer = Repeating(bucket._writer, refusals)
    assert bucket.write("key", b"one", None)
    assert bucket.write("key", b"two", first := bucket.read("key"))
    assert not bucket.write("key", b"two", first)
    assert bucket.read("key").content == b"two"
