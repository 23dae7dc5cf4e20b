"""Which files a `source` names. Nothing outside the operator's locations is listed or opened."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import Protocol
from urllib.parse import unquote

import pyarrow as pa

from oddsmith.cells.text import excerpt
from oddsmith.errors import Fault, InvalidOption, Unavailable

S3 = "s3://"
SUFFIXES = frozenset({".parquet", ".parq", ".pq", ""})
"""Of the files taken from a folder. Hive, Trino and Athena write none."""
LONGEST_SOURCE = 1024


class SourceFile(Protocol):
    """A file as it was when it was listed. It can be pickled, and opened on another machine."""

    @property
    def name(self) -> str:
        """Its path under the location."""

    def open(self) -> pa.NativeFile:
        """Raises Unavailable if the file has changed since."""


def bad_source(detail: str) -> InvalidOption:
    return InvalidOption(detail, [Fault(detail=detail, option="source")])


def changed(name: str) -> Unavailable:
    return Unavailable(
        f"The source's file {name!r} changed while it was in use, or cannot be opened. Try again once it is written. "
        "On a cluster, every worker must see it at the same path."
    )


class Pattern:
    """Matches a path name by name. A state is how many of the pattern's steps are behind."""

    def __init__(self, steps: Sequence[str]) -> None:
        self._steps = steps
        self.start = self._with_skips({0})
        self.fixed = steps[: next((at for at, step in enumerate(steps) if set(step) & set("*?[")), len(steps))]
        """The steps before the first wildcard."""

    def enter(self, states: frozenset[int], name: str) -> frozenset[int]:
        """Names that start with . or _ are bookkeeping, such as _SUCCESS, and only match when spelled out."""
        reached = set()
        for state in states:
            step = self._steps[state] if state < len(self._steps) else "**"  # a folder stands for all that is in it
            if name == step != "**":
                reached.add(state + 1)
            elif not name.startswith((".", "_")) and fnmatchcase(name, step):
                reached.add(state if step == "**" else state + 1)
        return self._with_skips(reached)

    def takes(self, states: frozenset[int], name: str) -> bool:
        """Whether a file with this name, in a folder reached with these states, belongs to the source."""
        last = len(self._steps) - 1
        named = last in states and not self._steps[last].endswith("*")
        return last + 1 in self.enter(states, name) and (named or PurePosixPath(name).suffix.lower() in SUFFIXES)

    def _with_skips(self, states: set[int]) -> frozenset[int]:
        for state, step in enumerate(self._steps):
            if step == "**" and state in states:
                states.add(state + 1)
        return frozenset(states)


def locate(source: str, locations: Sequence[str]) -> tuple[str, Pattern]:
    """The location that a source is under, by its spelling alone. A relative one is under the first."""
    if not locations:
        raise bad_source(
            "`source` is not allowed on this service. Send the table as the request's body, or have the operator "
            "list its location in ODDSMITH_SOURCES."
        )
    roots = [each.rstrip("/") if "://" in each else os.path.abspath(each).rstrip("/") for each in locations]
    full = source if source.startswith("/") or "://" in source else f"{roots[0]}/{source}"
    root = next((root for root in roots if f"{full}/".startswith(f"{root}/")), None)
    if root is not None and 0 < len(source) <= LONGEST_SOURCE and ("://" not in root or root.startswith(S3)):
        steps = [step for step in full.removeprefix(root).split("/") if step not in ("", ".")]
        if all(map(is_plain, steps)):
            return root or "/", Pattern(steps)
    raise bad_source(
        f"The source {excerpt(source)} is not in a location that this service may read. Name a file, folder or "
        "pattern under one of those in ODDSMITH_SOURCES, without `..`."
    )


def is_plain(name: str) -> bool:
    """Whether a name stays where it is, even for a server that decodes it once more."""
    return "\0" not in name and ".." not in unquote(name).replace("\\", "/").split("/")


def find_files(source: str, locations: Sequence[str]) -> tuple[list[SourceFile], int]:
    """The files in order of name, and how many steps of their names the source spells out."""
    root, pattern = locate(source, locations)
    files: Iterator[SourceFile]
    if root.startswith(S3):
        try:
            from oddsmith.tables.bucket_files import bucket_files
        except ImportError as error:
            raise Unavailable("An s3:// source needs the s3 extra: pip install 'oddsmith[s3]'.") from error
        files = bucket_files(root, pattern)
    else:
        allowed = [Path(os.path.realpath(each)) for each in locations if "://" not in each]
        files = _Walk(pattern, allowed).files(Path(os.path.realpath(root)), PurePosixPath(), pattern.start)
    found: list[SourceFile] = sorted(files, key=lambda file: file.name)
    if not found:
        raise bad_source(f"The source {excerpt(source)} has no Parquet file. Check its spelling.")
    return found, len(pattern.fixed)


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


class _Walk:
    """Follows a link only if it ends inside a location, and takes what several names lead to once."""

    def __init__(self, pattern: Pattern, allowed: Sequence[Path]) -> None:
        self._pattern, self._allowed = pattern, allowed
        self._seen: set[Path | tuple[Path, frozenset[int]]] = set()

    def files(self, folder: Path, name: PurePosixPath, states: frozenset[int]) -> Iterator[LocalFile]:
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
