"""The stored models. Each is one immutable file."""

from bisect import bisect_left
from contextlib import suppress
from itertools import islice

from oddsmith.errors import ModelDamaged, ModelNotFound
from oddsmith.schemas.scoring import ModelFile
from oddsmith.schemas.service import ModelPage, ModelSummary
from oddsmith.store.blobs import Blobs, read_each
from oddsmith.store.ids import is_id
from oddsmith.store.packing import StoredModel, pack, unpack, unpack_summary

SUFFIX = ".joblib"
SUMMARY_BYTES = 16 * 1024
"""The start of a file holds its summary, unless the model has very many features."""


def model_not_found(reference: str) -> ModelNotFound:
    return ModelNotFound(f"There is no model or alias {reference[:80]!r}. GET /models and GET /aliases list them.")


class Models:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    def save(self, file: ModelFile) -> bool:
        """Durable on return. False if the id is taken: a model is never overwritten."""
        return self._blobs.write(_key(file.model.id), pack(file), replacing=None)

    def load(self, model_id: str) -> StoredModel:
        blob = self._blobs.read(_key(model_id))
        if blob is None:
            raise model_not_found(model_id)
        return unpack(model_id, blob.content)

    def exists(self, model_id: str) -> bool:
        return is_id(model_id) and self._blobs.read_start(_key(model_id), 1) is not None

    def remove(self, model_id: str) -> None:
        """Removes the file, whatever points at it. `Aliases.delete_model` is the safe way."""
        self._blobs.delete(_key(model_id))

    def page(self, limit: int, cursor: str | None = None) -> ModelPage:
        """The newest models that are older than `cursor`. Only their own files are read."""
        names = sorted(self._blobs.names("models"))
        before = names if cursor is None else names[: bisect_left(names, cursor)]
        stems = (name.removesuffix(SUFFIX) for name in reversed(before) if name.endswith(SUFFIX))
        older = list(islice(filter(is_id, stems), limit + 1))
        ids = older[:limit]
        entries = read_each(self._blobs, self._entry, ids)
        return ModelPage(
            models=[entry for entry in entries if isinstance(entry, ModelSummary)],
            damaged=[entry for entry in entries if isinstance(entry, str)],
            next=ids[-1] if len(older) > limit else None,
        )

    def _entry(self, model_id: str) -> ModelSummary | str | None:
        """The summary; the id, if the file is damaged; None, if it has just been deleted."""
        size = SUMMARY_BYTES
        while (start := self._blobs.read_start(_key(model_id), size)) is not None:
            with suppress(ModelDamaged):
                return unpack_summary(model_id, start)
            if len(start) < size:
                return model_id
            size *= 16
        return None


def _key(model_id: str) -> str:
    if not is_id(model_id):
        raise model_not_found(model_id)
    return f"models/{model_id}{SUFFIX}"
