"""The routes that bring a table to a model."""

from fastapi import Response

from oddsmith.api import spec
from oddsmith.api.http.exchange import Reply
from oddsmith.api.pool import tasks
from oddsmith.api.routes.common import Answer, ExchangeParam, Reference, ServiceParam, new_router
from oddsmith.api.scorer import task_model
from oddsmith.schemas.evaluation import Drift, Evaluation
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions
from oddsmith.schemas.prediction import Prediction

router = new_router()


@router.post("/models/{id}/predict", **spec.on_table("Scoring", Prediction, PredictOptions, 404, 409, also="text/csv"))
async def predict(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Gives each row's probability and label. With `Accept: text/csv`, the answer is CSV."""
    return Answer(await service.scorer.predict(exchange, reference))  # The gateway makes this call ahead of the router.


@router.post("/models/{id}/evaluate", **spec.on_table("Scoring", Evaluation, EvaluateOptions, 404, 409))
async def evaluate(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Compares the model's predictions with the outcomes in the table."""
    model = task_model(await service.model_cache.find(reference))
    return Answer(Reply(await service.scorer.in_pool(exchange, EvaluateOptions, tasks.evaluate, model)))


@router.post("/models/{id}/drift", **spec.on_table("Scoring", Drift, DriftOptions, 404, 409))
async def drift(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Measures how far a table, which needs no target, has moved from the training rows."""
    model = task_model(await service.model_cache.find(reference))
    return Answer(Reply(await service.scorer.in_pool(exchange, DriftOptions, tasks.measure_drift, model)))
