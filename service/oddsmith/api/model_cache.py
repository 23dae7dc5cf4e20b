"""A worker's view of the store: the aliases, and a bounded cache of models ready to score.

Predict reads only this. A periodic refresh brings in what other workers have moved or deleted.
"""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from time import monotonic
from typing import NamedTuple

from oddsmith.api.telemetry.logs import event
from oddsmith.deployment.monitoring.recording import Recording
from oddsmith.errors import ModelDamaged, ModelNotFound, NewerFormat, Unavailable
from oddsmith.schemas.service import Alias
from oddsmith.scoring.predictor import Predictor
from oddsmith.store import Store
from oddsmith.store.alias_file import DELETION_SECONDS, AliasFile
from oddsmith.store.ids import is_id

DEGRADED_SECONDS = 3
SIZE_FACTOR = 8
"""A model in memory, as objects, over its size as JSON. The covariance is one string, and counts for less."""


class CachedModel(NamedTuple):
    predictor: Predictor
    document: bytes
    """The ModelFile as JSON, for export and for the pools."""
    size: int
    width: int
    """How many features it has."""


class ResolvedModel(NamedTuple):
    """What an id or an alias stands for."""

    model: CachedModel
    alias_name: str = ""
    threshold: float | None = None
    """The alias's."""
    recording: Recording | None = None

    @classmethod
    def of(cls, model: CachedModel, alias: Alias | None) -> "ResolvedModel":
        if alias is None:
            return cls(model)
        return cls(model, alias.name, alias.threshold, Recording(alias.name, alias.row_id) if alias.row_id else None)


class ModelCache:
    def __init__(self, store: Store, capacity: int) -> None:
        self._store = store
        self._capacity = capacity
        self._aliases: Mapping[str, Alias] = {}
        self._loading: dict[str, asyncio.Task[CachedModel]] = {}
        self._as_of = monotonic()
        self._failing = False
        self.models: OrderedDict[str, CachedModel] = OrderedDict()
        self.size = 0

    @property
    def degraded(self) -> bool:
        return self._failing or monotonic() - self._as_of > DEGRADED_SECONDS

    @property
    def recording(self) -> list[str]:
        """The aliases that record."""
        return [name for name, alias in self._aliases.items() if alias.row_id]

    def cached(self, reference: str) -> ResolvedModel | None:
        alias = self._aliases.get(reference)
        model_id = alias.model if alias else reference
        model = self.models.get(model_id)
        if model is None:
            return None
        self.models.move_to_end(model_id)
        return ResolvedModel.of(model, alias)

    async def find(self, reference: str) -> ResolvedModel:
        """The model that an id or an alias stands for."""
        if found := self.cached(reference):
            return found
        if is_id(reference):
            return ResolvedModel(await self._load(reference))
        await self.refresh()
        alias = self._aliases.get(reference)
        return ResolvedModel.of(await self._load(alias.model if alias else reference), alias)

    async def refresh(self) -> None:
        started = monotonic()
        alias_file = await asyncio.to_thread(self._store.aliases.read)
        gone = set(alias_file.deleted)
        if started - self._as_of > DELETION_SECONDS / 2:  # Deletions may have come and gone from the record.
            gone |= await asyncio.to_thread(self._missing, list(self.models))
        await self._load_successors(alias_file)
        if started >= self._as_of:  # Otherwise a later refresh has overtaken this one.
            self._as_of = started
            self._aliases = alias_file.aliases
            for model_id in gone:
                self.forget(model_id)

    async def keep_fresh(self) -> None:
        """A refresh that outlasts a store that is down."""
        try:
            await self.refresh()
        except (Unavailable, NewerFormat) as error:
            if not self._failing:
                event("store unavailable", logging.WARNING, detail=error.detail, cause=error.cause)
            self._failing = True
        else:
            if self._failing:
                event("store available")
            self._failing = False

    def forget(self, model_id: str) -> None:
        if model := self.models.pop(model_id, None):
            self.size -= model.size

    async def _load_successors(self, alias_file: AliasFile) -> None:
        """An alias in use moves only once its new model is ready, so that no prediction waits for the store."""
        for name, alias in alias_file.aliases.items():
            old = self._aliases.get(name)
            if old and old.model != alias.model and old.model in self.models:
                with suppress(ModelNotFound, ModelDamaged):
                    await self._load(alias.model)

    async def _load(self, model_id: str) -> CachedModel:
        """Requests that miss together share one read."""
        if model_id in self.models:
            return self.models[model_id]
        if model_id not in self._loading:
            self._loading[model_id] = asyncio.create_task(self._admit(model_id))
        return await asyncio.shield(self._loading[model_id])

    async def _admit(self, model_id: str) -> CachedModel:
        try:
            model = await asyncio.to_thread(self._read, model_id)
        finally:
            del self._loading[model_id]
        self.models[model_id] = model
        self.size += model.size
        while self.size > self._capacity and len(self.models) > 1:
            self.forget(next(iter(self.models)))
        return model

    def _read(self, model_id: str) -> CachedModel:
        file, document = self._store.models.load(model_id)
        covariance = len(file.scoring.covariance or "")
        size = SIZE_FACTOR * (len(document) - covariance) + 4 * covariance
        return CachedModel(Predictor(file), document, size, len(file.scoring.encodings))

    def _missing(self, model_ids: list[str]) -> set[str]:
        return {model_id for model_id in model_ids if not self._store.models.exists(model_id)}
