"""The models that the ledger names. Any of them may have been deleted since."""

from functools import lru_cache

from oddsmith.errors import ModelDamaged, ModelNotFound
from oddsmith.scoring.predictor import Predictor
from oddsmith.store.models import Models

KEPT = 8


class Shelf:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._load = lru_cache(KEPT)(self._read)

    def get(self, model_id: str) -> Predictor | None:
        try:
            return self._load(model_id)
        except (ModelNotFound, ModelDamaged):
            return None

    def _read(self, model_id: str) -> Predictor:
        return Predictor(self._models.load(model_id).file)
