"""A source's files in a folder."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pyarrow as pa

from oddsmith.tables.sources.locations import TABLE_LOGS, Pattern, bad_source, changed, is_log_entry, logged_table


def folder_files(root: str, pattern: Pattern, locations: Sequence[str]) -> Iterator["LocalFile"]:
    allowed = [Path(os.path.realpath(each)) for each in locations if "://" not in each]
    return _Walk(pattern, allowed).files(Path(os.path.realpath(root)), PurePosixPath(), pattern.start)


@dataclass(frozen=True)
class LocalFile:
    name: str
    path: Path
    """Without links."""
    version: tuple[int, int]

    def open(self) -> pa.NativeFile:
        """Follows no link, so that one made since the listing leads nowhere."""
        try:
            with ExitStack() as held:
                descriptor = None
                for depth, step in enumerate(self.path.parts, 1):
                    passing = getattr(os, "O_PATH", 0) if depth < len(self.path.parts) else 0
                    descriptor = os.open(step, passing | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                    held.callback(os.close, descriptor)
                if descriptor is not None and _version(os.fstat(descriptor)) == self.version:
                    return pa.OSFile(f"/dev/fd/{descriptor}")
        except OSError as error:
            raise changed(self.name) from error
        raise changed(self.name)


def _version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def _is_log(path: Path) -> bool:
    try:
        return not path.is_symlink() and any(is_log_entry(path.name, entry) for entry in os.listdir(path))
    except PermissionError:
        return is_log_entry(path.name, "") and os.path.lexists(path)
    except OSError:
        return False


class _Walk:
    """Follows a link only if it ends inside a location, and takes what several names lead to once."""

    def __init__(self, pattern: Pattern, allowed: Sequence[Path]) -> None:
        self._pattern, self._allowed = pattern, allowed
        self._seen: set[Path | tuple[Path, frozenset[int]]] = set()
        self._logs: dict[Path, str | None] = {}

    def files(self, folder: Path, name: PurePosixPath, states: frozenset[int]) -> Iterator[LocalFile]:
        for file in self._within(folder, name, states):
            if not self._pattern.spells_out(file.name) and (log := self._log(folder)):
                raise logged_table(str(name), log)
            yield file

    def _log(self, folder: Path) -> str | None:
        if folder not in self._logs:
            self._logs[folder] = next((log for log in TABLE_LOGS if _is_log(folder / log)), None)
        return self._logs[folder]

    def _within(self, folder: Path, name: PurePosixPath, states: frozenset[int]) -> Iterator[LocalFile]:
        self._seen.add((folder, states))
        try:
            for entry in sorted(os.listdir(folder)):
                if inner := self._pattern.enter(states, entry):
                    path = self._followed(folder / entry, name / entry)
                    status = path.lstat()
                    if stat.S_ISDIR(status.st_mode) and (path, inner) not in self._seen:
                        yield from self.files(path, name / entry, inner)
                    elif stat.S_ISREG(status.st_mode) and self._pattern.takes(states, entry) and path not in self._seen:
                        self._seen.add(path)
                        yield LocalFile(str(name / entry), path, _version(status))
        except OSError as error:
            raise bad_source(f"The source's folder {str(name)!r} cannot be read: {error.strerror}.") from None

    def _followed(self, path: Path, name: PurePosixPath) -> Path:
        """A link that leads out is refused in the same words, whether or not anything is there."""
        target = Path(os.path.realpath(path))
        if not any(map(target.is_relative_to, self._allowed)):
            raise bad_source(
                f"The source includes {str(name)!r}, a link out of the locations that this service may read. "
                "Remove it, or use a pattern that leaves it out."
            )
        return target
