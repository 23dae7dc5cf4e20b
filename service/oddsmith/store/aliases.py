"""Aliases, and the deletion of models, which must not race with them.

One file holds every alias and the latest deletions. Each change is a conditional write of that file, so a move and a
deletion cannot both win, and a worker learns of all changes by one read.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, ConfigDict, Field

from oddsmith import errors
from oddsmith.schemas.model import Model
from oddsmith.schemas.service import Alias, AliasUpdate
from oddsmith.store import migrations
from oddsmith.store.blobs import Blob, Blobs
from oddsmith.store.ids import is_id
from oddsmith.store.models import Models, model_not_found

KEY = "aliases.json"
NAME_PATTERN = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
DELETION_SECONDS = 120
"""How long a deletion stays on record."""


class StoredAlias(Alias):
    model_config = ConfigDict(extra="allow")


class AliasFile(BaseModel, extra="allow"):
    format: int = migrations.current_format(migrations.ALIASES)
    aliases: dict[str, StoredAlias] = Field(default_factory=dict)
    deleted: dict[str, float] = Field(default_factory=dict)
    """When each recently deleted model went."""

    def model_id(self, reference: str) -> str:
        """The id that an id or an alias stands for."""
        alias = self.aliases.get(reference)
        return alias.model if alias else reference

    def alias(self, name: str) -> Alias:
        if name not in self.aliases:
            raise errors.AliasNotFound(f"There is no alias {name[:80]!r}. GET /aliases lists them.")
        return Alias.model_validate(self.aliases[name].model_dump())


def check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name) or is_id(name):
        detail = (
            f"{name[:80]!r} cannot name an alias. Use up to 64 letters, digits, dots, dashes and underscores, "
            "starting with a letter or digit and unlike a model's id: late-shipments, say."
        )
        raise errors.InvalidOption.about(detail, option="alias")


def incompatible(name: str, reasons: list[str]) -> errors.IncompatibleModel:
    return errors.IncompatibleModel(
        f"Moving the alias {name!r} would break its callers: {'; '.join(reason.rstrip('.') for reason in reasons)}. "
        f'Use another alias, or PUT /aliases/{name} with "force": true once the callers are ready.',
        [{"detail": reason} for reason in reasons],
    )


class Aliases:
    def __init__(self, blobs: Blobs, models: Models) -> None:
        self._blobs = blobs
        self._models = models

    def read(self) -> AliasFile:
        return _parse(self._blobs.read(KEY))

    def move(self, name: str, update: AliasUpdate, incompatibilities: Callable[[Model, Model], list[str]]) -> Alias:
        check_name(name)

        def change(file: AliasFile) -> None:
            current = file.aliases.get(name)
            if update.expected is not None and (current is None or current.model != update.expected):
                state = f"points at {current.model}" if current else "does not exist"
                raise errors.AliasMoved(
                    f"The alias {name!r} {state}, which is not what `expected` says. Nothing was changed."
                )
            model_id = file.model_id(update.model)
            if model_id in file.deleted:
                raise model_not_found(update.model)
            new = self._models.load(model_id).file.model
            if current and current.model != model_id and not update.force:
                serving = self.readable_model(current.model)
                if serving and (reasons := incompatibilities(serving, new)):
                    raise incompatible(name, reasons)
            file.aliases[name] = _moved(name, current, model_id, update)

        return self._change(change).alias(name)

    def readable_model(self, model_id: str) -> Model | None:
        """None if its file is lost or damaged: it then serves no callers, and a move is the repair."""
        try:
            return self._models.load(model_id).file.model
        except errors.NewerFormat:  # It does serve callers, on the replicas that can read it.
            raise
        except (errors.ModelDamaged, errors.ModelNotFound):
            return None

    def delete(self, name: str) -> None:
        def change(file: AliasFile) -> None:
            del file.aliases[file.alias(name).name]

        self._change(change)

    def delete_model(self, model_id: str) -> None:
        def change(file: AliasFile) -> None:
            if users := [a.name for a in file.aliases.values() if model_id in (a.model, a.previous)]:
                raise errors.ModelInUse(
                    f"Model {model_id} is the `model` or `previous` of the alias {', '.join(users)}. "
                    "Move the alias on, or delete it, first."
                )
            file.deleted[model_id] = time.time()

        if not self._models.exists(model_id):
            if model_id in self.read().aliases:
                raise errors.ModelNotFound(
                    f"{model_id!r} is an alias. Delete a model by its id, and an alias by DELETE /aliases/{model_id}."
                )
            raise model_not_found(model_id)
        try:
            self._change(change)
        except errors.DiskFull:
            # Deleting is how a full disk is mended. No alias uses the model, and none can move while the disk is full.
            self._models.remove(model_id)
            with suppress(errors.DiskFull):
                self._change(change)
        else:
            self._models.remove(model_id)

    def _change(self, change: Callable[[AliasFile], None]) -> AliasFile:
        while True:
            blob = self._blobs.read(KEY)
            file = _parse(blob)
            change(file)
            if self._blobs.write(KEY, file.model_dump_json(indent=1).encode(), replacing=blob):
                return file


def _moved(name: str, current: StoredAlias | None, model_id: str, update: AliasUpdate) -> StoredAlias:
    if current is None:
        return StoredAlias(name=name, model=model_id, previous=None, threshold=update.threshold)
    changes = update.model_dump(include={"threshold"}, exclude_unset=True)
    if current.model != model_id:
        changes |= {"model": model_id, "previous": current.model}
    return current.model_copy(update=changes)


def _parse(blob: Blob | None) -> AliasFile:
    try:
        document = migrations.upgraded(blob.content, migrations.ALIASES, f"The store's {KEY}") if blob else b"{}"
        file = AliasFile.model_validate_json(document)
    except ValueError as error:
        raise errors.Unavailable(
            f"The store's {KEY} is damaged. Restore it from a backup, or remove it and set the aliases again."
        ) from error
    since = time.time() - DELETION_SECONDS
    file.deleted = {model_id: when for model_id, when in file.deleted.items() if when > since}
    return file
