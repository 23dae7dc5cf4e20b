"""Aliases, and the deletion of models, which must not race with them.

Each change is a conditional write of one file, so a move and a deletion cannot both win, and a worker learns of all
changes by one read.
"""

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from oddsmith import errors
from oddsmith.cells import level_key
from oddsmith.schemas.history import Action, HistoryPage
from oddsmith.schemas.scoring import ModelFile
from oddsmith.schemas.service import Alias, AliasUpdate
from oddsmith.store.alias_file import KEY, AliasFile, StoredAlias
from oddsmith.store.blobs import Blob, Blobs, WriteInDoubt
from oddsmith.store.history import Entry, History
from oddsmith.store.ids import is_id, new_id
from oddsmith.store.models import Models, model_not_found
from oddsmith.tables import name_key

NAME_PATTERN = "^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
SETTINGS = {"threshold", "row_id"}
"""What an alias has of its own, and keeps when it moves."""


class Deployment(NamedTuple):
    """What an alias's callers rely on."""

    serving: ModelFile
    lapsed: dict[str, ModelFile]

    def lapsed_after(self, new: ModelFile) -> dict[str, str]:
        sent = {key: file.model.id for key, file in self.lapsed.items()}
        sent |= {name_key(name): self.serving.model.id for each in self.serving.model.features for name in each.columns}
        unusable = {name_key(each.name) for each in new.model.excluded if each.reason != "requested"}
        unusable -= {name_key(name) for each in new.model.features for name in each.columns}
        return {key: model_id for key, model_id in sent.items() if key in unusable}


class Training(NamedTuple):
    """A training that wants to move an alias."""

    sent: str
    """An id made when its request arrived."""
    found: str | None
    """The model that was serving when its work began."""

    def is_overtaken(self, alias: StoredAlias | None) -> bool:
        if alias and alias.chosen:
            return self.sent < alias.chosen <= new_id()  # A time still to come is a wrong clock's.
        return self.found is not None and self.found != (alias and alias.model)


def is_name(name: str) -> bool:
    return re.fullmatch(NAME_PATTERN, name) is not None and not is_id(name)


def check_name(name: str) -> None:
    if not is_name(name):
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


def _turned_round(name: str) -> errors.IncompatibleModel:
    return errors.IncompatibleModel(
        f"The ledger of {name!r} holds outcomes as positive or not, and this model would turn their meaning round. "
        f"To predict the other class, use another alias. Or delete this one, if it exists, and erase its records: "
        f"DELETE /aliases/{name}/predictions?to=2999-12-31."
    )


def not_recording(name: str) -> errors.InvalidOption:
    return errors.InvalidOption.about(
        f"The alias {name!r} has no row_id, so it records nothing.",
        f'PUT /aliases/{name} with {{"model": "{name}", "row_id": "COLUMN"}}, or train with row_id.',
        option="row_id",
    )


class Aliases:
    """`by` is the name of the caller's key."""

    def __init__(self, blobs: Blobs, models: Models, has_cases: Callable[[str], bool]) -> None:
        self._has_cases = has_cases
        self._blobs = blobs
        self._models = models
        self._history = History(blobs)
        self._restored: tuple[Blob | None, dict[str, StoredAlias]] = None, {}

    def read(self) -> AliasFile:
        """With the fields that an earlier release has dropped. They are looked for once in each version of the file."""
        blob = self._blobs.read(KEY)
        file, (seen, aliases) = AliasFile.parse(blob), self._restored
        if blob != seen:
            aliases = {name: alias for name in list(file.aliases) if (alias := self._current(file, name))}
            self._restored = blob, aliases
        file.aliases = dict(aliases)
        return file

    def deployed(self, name: str) -> Deployment | None:
        """None if there is no such alias, or its model is lost or damaged."""
        return self._deployment(self._current(self.read(), name))

    def history(self, name: str, limit: int, cursor: str | None = None) -> HistoryPage:
        """It outlasts the alias."""
        file = self.read()
        page = self._history.page(name, file.last, limit, cursor) if is_name(name) else None
        if page is None or not (page.events or cursor):
            file.alias(name)
        return page or HistoryPage(events=[], next=None)

    def has_moved_to(self, name: str, model_id: str) -> bool:
        """At any time, whatever has happened to the alias since."""
        return self._history.has_moved_to(name, self.read().last, model_id)

    def move(
        self,
        name: str,
        update: AliasUpdate,
        incompatibilities: Callable[[Deployment, ModelFile], list[str]],
        by: str | None = None,
        training: Training | None = None,
    ) -> Alias:
        """Going back to a model that the alias has served needs no `force`."""
        check_name(name)

        def change(file: AliasFile) -> None:
            current = self._current(file, name)
            if update.expected is not None and (current is None or current.model != update.expected):
                raise errors.AliasMoved(
                    f"The alias {name!r} {_state(current)}, which is not what `expected` says. Nothing was changed."
                )
            model_id = file.model_id(update.model)
            if model_id in file.deleted:
                raise model_not_found(update.model)
            new = self._models.load(model_id).file
            alias = _updated(name, current, update, model_id)
            if update.row_id and name_key(update.row_id) == name_key(new.model.target):
                raise errors.InvalidOption.about("The target cannot also be row_id.", option="row_id")
            if current is None or current.model != model_id:
                if training and training.is_overtaken(current):
                    raise errors.AliasMoved(
                        f"The alias {name!r} was set after this training was sent, and now {_state(current)}. "
                        f"To use this model all the same, PUT it to /aliases/{name}."
                    )
                old = None if update.force else self._deployment(current)
                if old and (reasons := incompatibilities(old, new)) and not self._has_served(file, name, model_id):
                    raise incompatible(name, reasons)
                chosen = training.sent if training else new_id()
                alias = alias.model_copy(update={"chosen": chosen, "lapsed": old.lapsed_after(new) if old else {}})
                action: Action = "moved"
            elif alias != current or (update.note and not training):
                action = "changed"
            else:
                return
            negatives = self._negatives_after(file, current, alias, new)
            file.aliases[name] = alias.model_copy(update={"negatives": negatives})
            file.record(name, action, model_id, current, by, update.note)

        return self._change(change).alias(name)

    def _negatives_after(
        self, file: AliasFile, current: StoredAlias | None, alias: StoredAlias, new: ModelFile
    ) -> list[str]:
        """The ledger holds an outcome as positive or not, and outlasts the alias. No move may turn them round."""
        earlier = current or self._last_state(file, alias.name)
        negatives = set(earlier.negatives if earlier else ())
        if earlier and earlier.row_id and not negatives:  # An earlier release wrote it.
            with suppress(errors.ModelDamaged, errors.ModelNotFound):
                negatives = {level_key(self._models.load(earlier.model).file.model.negative)}
        if level_key(new.model.positive) in negatives and not (current and current.model == alias.model):
            if (current and current.row_id and alias.row_id) or self._has_cases(alias.name):
                raise _turned_round(alias.name)
            negatives = set()
        return sorted(negatives | ({level_key(new.model.negative)} if alias.row_id else set()))

    def _last_state(self, file: AliasFile, name: str) -> StoredAlias | None:
        """What a deleted alias was."""
        state = next((entry.state for entry in self._history.entries(name, file.last) if entry.state), None)
        return StoredAlias.model_validate(state) if state else None

    def hold_back(
        self, name: str, model_id: str, reasons: Sequence[errors.Fault], by: str | None, note: str | None
    ) -> None:
        self._change(
            lambda file: file.record(name, "held_back", model_id, self._current(file, name), by, note, reasons)
        )

    def readable_model(self, model_id: str) -> ModelFile | None:
        """None if its file is lost or damaged: it then serves no callers, and a move is the repair."""
        try:
            return self._models.load(model_id).file
        except errors.NewerFormat:  # It does serve callers, on the replicas that can read it.
            raise
        except (errors.ModelDamaged, errors.ModelNotFound):
            return None

    def delete(self, name: str, by: str | None = None, note: str | None = None) -> None:
        def change(file: AliasFile) -> None:
            alias = file.aliases.pop(file.alias(name).name)
            file.record(name, "deleted", alias.model, alias, by, note)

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

    def _current(self, file: AliasFile, name: str) -> StoredAlias | None:
        """Release 1 drops the fields that it does not know whenever it writes the file. The history still has them."""
        alias = file.aliases.get(name)
        if alias and alias.chosen is None:
            newest = self._history.newest(name, file.last)
            if newest and newest.state and newest.state["model"] == alias.model:
                alias = StoredAlias.model_validate(newest.state | alias.model_dump(exclude_defaults=True))
                file.aliases[name] = alias
        return alias

    def _deployment(self, alias: StoredAlias | None) -> Deployment | None:
        serving = self.readable_model(alias.model) if alias else None
        if alias is None or serving is None:
            return None
        files = {model_id: self.readable_model(model_id) for model_id in set(alias.lapsed.values())}
        return Deployment(serving, {key: file for key, model_id in alias.lapsed.items() if (file := files[model_id])})

    def _has_served(self, file: AliasFile, name: str, model_id: str) -> bool:
        return model_id == file.aliases[name].previous or self._history.has_served(name, file.last, model_id)

    def _change(self, change: Callable[[AliasFile], None]) -> AliasFile:
        while True:
            blob = self._blobs.read(KEY)
            file = AliasFile.parse(blob)
            earlier = file.last
            change(file)
            recorded = None if file.last is earlier else file.last
            if recorded and earlier:
                self._history.keep(earlier)
            if self._commit(file.model_dump_json(indent=1).encode(), blob, recorded):
                if recorded:
                    with suppress(errors.Unavailable, errors.DiskFull):  # It is committed: the next change copies it.
                        self._history.keep(recorded)
                return file

    def _commit(self, content: bytes, replacing: Blob | None, entry: Entry | None) -> bool:
        """False if another change came first. Where the write's own answer was lost, the history tells."""
        if entry is None or entry.event.action == "held_back":  # No alias depends on the answer.
            return self._blobs.write(KEY, content, replacing)
        doubt: errors.Unavailable | None = None
        try:
            if self._blobs.write(KEY, content, replacing):
                return True
        except WriteInDoubt as error:
            doubt = error
        try:
            blob = self._blobs.read(KEY)
            if doubt is None or blob != replacing:  # Otherwise the write may still be on its way.
                return self._history.holds(entry, AliasFile.parse(blob).last)
        except errors.Unavailable as error:
            doubt = error
        raise _unconfirmed(entry, doubt) from doubt


def _unconfirmed(entry: Entry, cause: errors.Unavailable) -> errors.Unconfirmed:
    name, event = entry.alias, entry.event
    change = f"moved to {event.model}" if event.action == "moved" else event.action
    error = errors.Unconfirmed(
        f"The alias {name!r} may or may not have been {change}: the store failed while that was being written. "
        f"Once it is back, GET /aliases/{name} tells. A PUT that names the model by its id, a DELETE, "
        "or a training with the same Idempotency-Key is safe to send again."
    )
    error.cause = cause.cause or cause.detail
    return error


def _state(alias: StoredAlias | None) -> str:
    return f"points at {alias.model}" if alias else "does not exist"


def _updated(name: str, current: StoredAlias | None, update: AliasUpdate, model_id: str) -> StoredAlias:
    changes = update.model_dump(include=SETTINGS, exclude_unset=True)
    alias = current or StoredAlias(name=name, model=model_id, previous=None, threshold=None)
    if alias.model != model_id:
        changes |= {"model": model_id, "previous": alias.model}
    return alias.model_copy(update=changes)
