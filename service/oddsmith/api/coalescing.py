"""Scores together the small requests that arrive in one turn of the event loop. Nobody waits for a batch to fill.

Scoring one row costs nearly as much as scoring twenty, and a row's probability never depends on the rows beside it.
"""

import asyncio
import logging
from typing import Any

from oddsmith.api.telemetry.logs import event
from oddsmith.core.arrays import Floats
from oddsmith.errors import OddsmithError
from oddsmith.scoring.predict import score_together
from oddsmith.scoring.predictor import Predictor

Answer = asyncio.Future[Floats | None]

MAX_CELLS = 500
"""A larger request is a batch already."""


class Coalescer:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiting: dict[Predictor, tuple[list[list[Any]], list[Answer]]] = {}

    def score(self, predictor: Predictor, cells: list[Any]) -> Answer:
        """The rows' probabilities, or None if they earn a notice or an error and must be scored on their own."""
        waiting = self._waiting.get(predictor)
        if waiting is None:
            waiting = self._waiting[predictor] = [], []
            self._loop.call_soon(self._answer, predictor)
        answer: Answer = self._loop.create_future()
        waiting[0].append(cells)
        waiting[1].append(answer)
        return answer

    def _answer(self, predictor: Predictor) -> None:
        requests, answers = self._waiting.pop(predictor)
        results: list[Floats | None]
        try:
            results = score_together(predictor, requests)
        except Exception as error:  # Scored on its own, only the request at fault will fail.
            if not isinstance(error, OddsmithError):
                event("fault", logging.ERROR, error)
            results = [None] * len(requests)
        for answer, result in zip(answers, results, strict=True):
            if not answer.cancelled():
                answer.set_result(result)
