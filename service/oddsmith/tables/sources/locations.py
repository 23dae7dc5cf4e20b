"""Which paths a `source` names. Nothing outside the operator's locations is listed or opened."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Protocol
from urllib.parse import unquote

import pyarrow as pa

from oddsmith.errors import InvalidOption, Unavailable
from oddsmith.messages import excerpt

S3 = "s3://"
SUFFIXES = frozenset({".parquet", ".parq", ".pq", ""})
"""Of the files taken from a folder. Hive, Trino and Athena write none."""
MAX_SOURCE_LENGTH = 1024


class Pattern:
    """Matches a path name by name. A state is how many of the pattern's steps are behind."""

    def __init__(self, steps: Sequence[str]) -> None:
        self._steps = steps
        self.start = self._with_skips({0})
        self.fixed = steps[: next((at for at, step in enumerate(steps) if set(step) & set("*?[")), len(steps))]
        """The steps before the first wildcard."""

    def spells_out(self, name: str) -> bool:
        """Whether the source is this one file."""
        return "/".join(self._steps) == name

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
    if root is not None and 0 < len(source) <= MAX_SOURCE_LENGTH and ("://" not in root or root.startswith(S3)):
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


class SourceFile(Protocol):
    """A file as it was when it was listed. It can be pickled, and opened on another machine."""

    @property
    def name(self) -> str:
        """Its path under the location."""

    def open(self) -> pa.NativeFile:
        """Raises Unavailable if the file has changed since."""


def changed(name: str) -> Unavailable:
    return Unavailable(
        f"The source's file {name!r} changed while it was in use, or cannot be opened. Try again once it is written. "
        "On a cluster, every worker must see it at the same path."
    )


def bad_source(detail: str) -> InvalidOption:
    return InvalidOption.about(detail, option="source")


TABLE_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi", "metadata": "Iceberg"}
"""The folders in which table formats record which of their files are live."""


def is_log_entry(log: str, name: str) -> bool:
    """Whether a file of this name, in one of those folders, shows it to be a log."""
    return log != "metadata" or ".metadata.json" in name or (name.startswith("snap-") and name.endswith(".avro"))


def logged_table(folder: str, log: str) -> InvalidOption:
    return bad_source(
        f"The source's folder {folder or '.'!r} holds a table in the {TABLE_LOGS[log]} format, whose files also keep "
        "rows that were deleted or replaced. Write its current rows to a folder of plain Parquet files, and name that."
    )
