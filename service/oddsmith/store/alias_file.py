"""The one file that holds every alias, the latest deletions and the latest event."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from oddsmith import errors
from oddsmith.schemas.base import ErrorItem
from oddsmith.schemas.history import Action, AliasEvent
from oddsmith.schemas.service import Alias
from oddsmith.store import migrations
from oddsmith.store.blobs import Blob
from oddsmith.store.history import Entry, next_number

KEY = "aliases.json"
UNFINISHED = b"This backup is unfinished. Run the same `oddsmith backup` again to complete it.\n"
"""What a copy has in that file until it is whole."""
DELETION_SECONDS = 120
"""How long a deletion stays on record."""


class StoredAlias(Alias):
    model_config = ConfigDict(extra="allow")

    chosen: str | None = None
    """An id made when the request for its latest move arrived. Ids sort by time."""
    lapsed: dict[str, str] = Field(default_factory=dict)
    """By key, the columns that callers send although its model could not use them, and the last model that did."""
    negatives: list[str] = Field(default_factory=list)
    """The keys of the labels that the ledger under this name has taken as negative."""


class AliasFile(BaseModel, extra="allow"):
    format: int = migrations.current_format(migrations.ALIASES)
    aliases: dict[str, StoredAlias] = Field(default_factory=dict)
    deleted: dict[str, float] = Field(default_factory=dict)
    """When each recently deleted model went."""
    last: Entry | None = None

    @classmethod
    def parse(cls, blob: Blob | None) -> Self:
        if blob and blob.content == UNFINISHED:
            raise errors.Unavailable(
                "The store is a backup that was not finished. Run the same `oddsmith backup` again to complete it."
            )
        try:
            document = migrations.upgraded(blob.content, migrations.ALIASES, f"The store's {KEY}") if blob else b"{}"
            file = cls.model_validate_json(document)
        except ValueError as error:
            raise errors.Unavailable(
                f"The store's {KEY} is damaged. Restore it from a backup, or remove it and set the aliases again."
            ) from error
        since = time.time() - DELETION_SECONDS
        file.deleted = {model_id: when for model_id, when in file.deleted.items() if when > since}
        return file

    def record(
        self,
        name: str,
        action: Action,
        model_id: str,
        before: StoredAlias | None,
        by: str | None,
        note: str | None,
        reasons: Sequence[errors.Fault] = (),
    ) -> None:
        """Notes what has just been done to this file."""
        after = self.aliases.get(name)
        event = AliasEvent(
            at=datetime.now(UTC),
            by=by,
            action=action,
            model=model_id,
            previous=before.model if before else None,
            threshold=after.threshold if after else None,
            note=note or None,
            reasons=[ErrorItem.model_validate(reason) for reason in reasons[: errors.MAX_LISTED]],
        )
        state = after.model_dump() if after else None
        self.last = Entry(number=next_number(self.last), alias=name, event=event, state=state)

    def model_id(self, reference: str) -> str:
        """The id that an id or an alias stands for."""
        alias = self.aliases.get(reference)
        return alias.model if alias else reference

    def alias(self, name: str) -> Alias:
        if name not in self.aliases:
            raise errors.AliasNotFound(f"There is no alias {name[:80]!r}. GET /aliases lists them.")
        return Alias.model_validate(self.aliases[name].model_dump())
