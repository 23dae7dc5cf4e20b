"""Scores together the small requests that are under way at once. No timer waits for a batch to fill.

Scoring one row costs nearly as much as scoring twenty, and a row's answer never depends on the rows beside it.
"""

import asyncio
import logging
from dataclasses import dataclass, field
from typing import Any

from oddsmith.api.loop_budget import LoopBudget, OverBudget
from oddsmith.api.telemetry.logs import event
from oddsmith.api.typed_request import TypedRequest
from oddsmith.errors import OddsmithError
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.replies import PredictReply
from oddsmith.scoring.together import score_together

Answer = asyncio.Future[PredictReply | None]

MAX_CELLS = 500
"""A larger request is a batch already."""
MAX_REQUESTS = 64
MAX_TURNS = 3
"""Of the event loop, for as long as each brings another request."""


@dataclass(slots=True)
class _Batch:
    first: TypedRequest
    cells: list[list[Any]] = field(default_factory=list)
    thresholds: list[float] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)


class Coalescer:
    def __init__(self, budget: LoopBudget) -> None:
        self._loop, self._budget = asyncio.get_running_loop(), budget
        self._waiting: dict[object, _Batch] = {}

    def score(self, predictor: Predictor, request: TypedRequest, threshold: float) -> Answer:
        """The reply, or None if the request must be scored on its own."""
        key = request.form, request.kin
        batch = self._waiting.get(key)
        if batch is None or len(batch.cells) == MAX_REQUESTS:
            batch = self._waiting[key] = _Batch(request)
            self._loop.call_soon(self._gather, predictor, batch, 0, 0)
        answer: Answer = self._loop.create_future()
        batch.cells.append(request.cells)
        batch.thresholds.append(threshold)
        batch.answers.append(answer)
        return answer

    def _gather(self, predictor: Predictor, batch: _Batch, seen: int, turns: int) -> None:
        if len(batch.cells) > seen and turns < MAX_TURNS:
            self._loop.call_soon(self._gather, predictor, batch, len(batch.cells), turns + 1)
        else:
            self._answer(predictor, batch)

    def _answer(self, predictor: Predictor, batch: _Batch) -> None:
        form, _, options, kin = batch.first
        self._waiting.pop((form, kin), None)
        replies: list[PredictReply | None]
        try:
            replies = self._budget.run(score_together, predictor, form, options, batch.cells, batch.thresholds)
        except (Exception, OverBudget) as error:  # Scored on its own, only the request at fault will fail.
            if not isinstance(error, OddsmithError | OverBudget):
                event("fault", logging.ERROR, error)
            replies = [None] * len(batch.answers)
        for answer, reply in zip(batch.answers, replies, strict=True):
            if not answer.cancelled():
                answer.set_result(reply)
