"""Temporary folders that leave nothing behind: what a killed process left, the next to start removes."""

import fcntl
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def scratch_folder(parent: Path, prefix: str) -> Iterator[Path]:
    """A private folder, locked for as long as this process lives."""
    parent.mkdir(parents=True, exist_ok=True)
    for sibling in parent.glob(f"{prefix}-{'[0-9a-f]' * 16}"):
        _remove_if_abandoned(sibling)
    # It gets its name only once it is locked, so that it never looks abandoned.
    unnamed = Path(tempfile.mkdtemp(dir=parent))
    descriptor = os.open(unnamed, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    folder = unnamed.rename(parent / f"{prefix}-{secrets.token_hex(8)}")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(descriptor)


def _remove_if_abandoned(folder: Path) -> None:
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)
        finally:
            os.close(descriptor)
