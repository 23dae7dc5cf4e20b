"""Aliases, and the deletion of models, which must not race with them.

One file holds every alias and the latest deletions. Each change is a conditional write of that file, so a move and a
deletion cannot both win, and a worker learns of all changes by one read.
"""

import re
import time
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, Field, ValidationError

from oddsmith.errors import (
    AliasMoved,
    AliasNotFound,
    DiskFull,
    IncompatibleModel,
    InvalidOption,
    ModelDamaged,
    ModelInUse,
    ModelNotFound,
    Unavailable,
)
from oddsmith.schemas.model import Model
from oddsmith.schemas.service import Alias, AliasUpdate
from oddsmith.store.blobs import Blob, Blobs
from oddsmith.store.ids import is_id
from oddsmith.store.models import Models, model_not_found

KEY = "aliases.json"
NAME_PATTERN = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
DELETION_SECONDS = 120
"""How long a deletion stays on record."""


class Directory(BaseModel):
    aliases: dict[str, Alias] = Field(default_factory=dict)
    deleted: dict[str, float] = Field(default_factory=dict)
    """When each recently deleted model went."""

    def model_id(self, reference: str) -> str:
        """The id that an id or an alias stands for."""
        alias = self.aliases.get(reference)
        return alias.model if alias else reference

    def alias(self, name: str) -> Alias:
        if name not in self.aliases:
            raise AliasNotFound(f"There is no alias {name[:80]!r}. GET /aliases lists them.")
        return self.aliases[name]


def check_name(name: str) -> None:
    if not re.fullmatch(NAME_PATTERN, name) or is_id(name):
        detail = (
            f"{name[:80]!r} cannot name an alias. Use up to 64 letters, digits, dots, dashes and underscores, "
            "starting with a letter or digit and unlike a model's id: late-shipments, say."
        )
        raise InvalidOption(detail, [{"detail": detail, "option": "alias"}])


def incompatible(name: str, reasons: list[str]) -> IncompatibleModel:
    return IncompatibleModel(
        f"Moving the alias {name!r} would break its callers: {'; '.join(reason.rstrip('.') for reason in reasons)}. "
        f'Use another alias, or PUT /aliases/{name} with "force": true once the callers are ready.',
        [{"detail": reason} for reason in reasons],
    )


class Aliases:
    def __init__(self, blobs: Blobs, models: Models) -> None:
        self._blobs = blobs
        self._models = models

    def read(self) -> Directory:
        return _parse(self._blobs.read(KEY))

    def move(self, name: str, update: AliasUpdate, incompatibilities: Callable[[Model, Model], list[str]]) -> Alias:
        check_name(name)

        def change(directory: Directory) -> None:
            current = directory.aliases.get(name)
            if update.expected is not None and (current is None or current.model != update.expected):
                state = f"points at {current.model}" if current else "does not exist"
                raise AliasMoved(f"The alias {name!r} {state}, which is not what `expected` says. Nothing was changed.")
            model_id = directory.model_id(update.model)
            if model_id in directory.deleted:
                raise model_not_found(update.model)
            new = self._models.load(model_id).file.model
            if current and current.model != model_id and not update.force:
                serving = self.readable_model(current.model)
                if serving and (reasons := incompatibilities(serving, new)):
                    raise incompatible(name, reasons)
            directory.aliases[name] = _moved(name, current, model_id, update)

        return self._change(change).aliases[name]

    def readable_model(self, model_id: str) -> Model | None:
        """None if its file is lost or damaged: it then serves no callers, and a move is the repair."""
        with suppress(ModelDamaged, ModelNotFound):
            return self._models.load(model_id).file.model
        return None

    def delete(self, name: str) -> None:
        def change(directory: Directory) -> None:
            del directory.aliases[directory.alias(name).name]

        self._change(change)

    def delete_model(self, model_id: str) -> None:
        def change(directory: Directory) -> None:
            if users := [a.name for a in directory.aliases.values() if model_id in (a.model, a.previous)]:
                raise ModelInUse(
                    f"Model {model_id} is the `model` or `previous` of the alias {', '.join(users)}. "
                    "Move the alias on, or delete it, first."
                )
            directory.deleted[model_id] = time.time()

        if not self._models.exists(model_id):
            if model_id in self.read().aliases:
                raise ModelNotFound(
                    f"{model_id!r} is an alias. Delete a model by its id, and an alias by DELETE /aliases/{model_id}."
                )
            raise model_not_found(model_id)
        try:
            self._change(change)
        except DiskFull:
            # Deleting is how a full disk is mended. No alias uses the model, and none can move while the disk is full.
            self._models.remove(model_id)
            with suppress(DiskFull):
                self._change(change)
        else:
            self._models.remove(model_id)

    def _change(self, change: Callable[[Directory], None]) -> Directory:
        while True:
            blob = self._blobs.read(KEY)
            directory = _parse(blob)
            change(directory)
            if self._blobs.write(KEY, directory.model_dump_json(indent=1).encode(), replacing=blob):
                return directory


def _moved(name: str, current: Alias | None, model_id: str, update: AliasUpdate) -> Alias:
    if current is None:
        return Alias(name=name, model=model_id, previous=None, threshold=update.threshold)
    return Alias(
        name=name,
        model=model_id,
        previous=current.previous if current.model == model_id else current.model,
        threshold=update.threshold if "threshold" in update.model_fields_set else current.threshold,
    )


def _parse(blob: Blob | None) -> Directory:
    try:
        directory = Directory.model_validate_json(blob.content) if blob else Directory()
    except ValidationError as error:
        raise Unavailable(
            f"The store's {KEY} is damaged. Restore it from a backup, or remove it and set the aliases again."
        ) from error
    since = time.time() - DELETION_SECONDS
    directory.deleted = {model_id: when for model_id, when in directory.deleted.items() if when > since}
    return directory
