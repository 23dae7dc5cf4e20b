"""Each alias's events, one immutable file apiece.

An event is committed inside aliases.json, by the same write as its change, and is then copied here. No later change
replaces it there before the copy exists, so aliases.json holds just one event and a crash loses none.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

from pydantic import BaseModel

from oddsmith.schemas.history import AliasEvent, HistoryPage
from oddsmith.store.blobs import Blobs, read_each

DIGITS = 17
CURSOR_PATTERN = f"^[0-9]{{{DIGITS}}}$"


class Entry(BaseModel, frozen=True, extra="allow"):
    number: int
    """Microseconds since 1970, or more where that keeps the entries in order."""
    alias: str
    event: AliasEvent
    state: dict[str, Any] | None
    """The stored alias, as the event left it."""

    @property
    def file_name(self) -> str:
        """It names the models, so that a listing alone tells which have served."""
        event = self.event
        return f"{self.number:0{DIGITS}}-{event.action}-{event.model}-{event.previous or ''}.json"


def next_number(last: Entry | None) -> int:
    return max(time.time_ns() // 1000, last.number + 1 if last else 0)


class History:
    """`last` is the entry in aliases.json, which must have been read first. It may have no file yet."""

    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def keep(self, entry: Entry) -> None:
        if self._blobs.read_start(_key(entry), 1) is None:
            self._blobs.write(_key(entry), entry.model_dump_json().encode(), replacing=None)

    def holds(self, entry: Entry, last: Entry | None) -> bool:
        return (last is not None and _key(last) == _key(entry)) or self._blobs.read_start(_key(entry), 1) is not None

    def page(self, alias: str, last: Entry | None, limit: int, cursor: str | None) -> HistoryPage:
        names = [name for name in self._names(alias, last) if cursor is None or name < cursor]
        entries = read_each(self._blobs, lambda name: self._read(alias, name, last), names[:limit])
        following = names[limit - 1][:DIGITS] if len(names) > limit else None
        return HistoryPage(events=[entry.event for entry in entries if entry], next=following)

    def newest(self, alias: str, last: Entry | None) -> Entry | None:
        return next((self._read(alias, name, last) for name in self._names(alias, last)), None)

    def entries(self, alias: str, last: Entry | None) -> Iterator[Entry]:
        """Newest first, each read when it is asked for."""
        return filter(None, (self._read(alias, name, last) for name in self._names(alias, last)))

    def has_served(self, alias: str, last: Entry | None, model_id: str) -> bool:
        """Since the alias was last deleted: one of the same name before that had other callers."""
        names = takewhile(lambda name: "-deleted-" not in name, self._names(alias, last))
        return any(model_id in name for name in names if "-held_back-" not in name)

    def has_moved_to(self, alias: str, last: Entry | None, model_id: str) -> bool:
        return any(f"-moved-{model_id}-" in name for name in self._names(alias, last))

    def _names(self, alias: str, last: Entry | None) -> list[str]:
        """Newest first."""
        names = {name for name in self._blobs.names(_folder(alias)) if name[:DIGITS].isdigit()}
        return sorted(names | ({last.file_name} if last and last.alias == alias else set()), reverse=True)

    def _read(self, alias: str, name: str, last: Entry | None) -> Entry | None:
        """A damaged file costs only its own event."""
        if last and last.file_name == name:
            return last
        if blob := self._blobs.read(f"{_folder(alias)}/{name}"):
            with suppress(ValueError):
                return Entry.model_validate_json(blob.content)
        return None


def _key(entry: Entry) -> str:
    return f"{_folder(entry.alias)}/{entry.file_name}"


def _folder(alias: str) -> str:
    """Capitals are marked, since aliases that differ only in case must not share a folder on any disk."""
    return "history/" + "".join(f"_{each.lower()}" if each.isupper() or each == "_" else each for each in alias)
