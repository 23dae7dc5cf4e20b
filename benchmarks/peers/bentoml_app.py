"""The pipeline behind BentoML."""

import os
import pickle
from pathlib import Path
from typing import Any

import bentoml
import pandas as pd


@bentoml.service(workers=1, metrics={"enabled": False}, logging={"access": {"enabled": False}})
class Late:
    def __init__(self) -> None:
        self.pipeline = pickle.loads(Path(os.environ["MODEL"]).read_bytes())

    @bentoml.api
    async def predict(self, rows: list[dict[str, Any]]) -> dict[str, list[float]]:
        return {"probabilities": self.pipeline.predict_proba(pd.DataFrame(rows))[:, 1].tolist()}
