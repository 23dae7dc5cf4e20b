"""The routes that bring a table to a model."""

from contextlib import ExitStack

from fastapi import Response

from oddsmith.api import spec
from oddsmith.api.http.options import query_pairs, typed
from oddsmith.api.http.uploads import TABLE_TYPES, AcceptedBody
from oddsmith.api.pool import tasks
from oddsmith.api.pool.options import options_of
from oddsmith.api.routes.common import Answer, ExchangeParam, Reference, ServiceParam, about_model, new_router
from oddsmith.api.scorer import task_model
from oddsmith.schemas.comparison import CompareOptions, Comparison
from oddsmith.schemas.evaluation import Drift, Evaluation
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions
from oddsmith.schemas.prediction import Prediction

COMPARED_BODY = AcceptedBody(TABLE_TYPES, "-F file=@orders.csv -F models=ID -F models=late-shipments")
router = new_router()


@router.post("/models/{id}/predict", **spec.on_table("Scoring", Prediction, PredictOptions, 404, 409, also="text/csv"))
async def predict(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Gives each row's probability and label. With `Accept: text/csv`, the answer is CSV."""
    return Answer(await service.scorer.predict(exchange, reference))  # The gateway makes this call ahead of the router.


@router.post("/models/{id}/evaluate", **spec.on_table("Scoring", Evaluation, EvaluateOptions, 404, 409))
async def evaluate(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Compares the model's predictions with the outcomes in the table."""
    model = task_model(await service.model_cache.find(reference))
    return about_model(await service.scorer.in_pool(exchange, EvaluateOptions, tasks.evaluate, model), model.id)


@router.post("/models/{id}/drift", **spec.on_table("Scoring", Drift, DriftOptions, 404, 409))
async def drift(service: ServiceParam, exchange: ExchangeParam, reference: Reference) -> Response:
    """Measures how far a table, which needs no target, has moved from the training rows."""
    model = task_model(await service.model_cache.find(reference))
    return about_model(await service.scorer.in_pool(exchange, DriftOptions, tasks.measure_drift, model), model.id)


@router.post("/compare", **spec.on_table("Scoring", Comparison, CompareOptions, 404, 409))
async def compare(service: ServiceParam, exchange: ExchangeParam) -> Response:
    """Scores several models on the same rows, whose outcomes are known, and says whether one is better."""
    pool, query = service.scoring_pool, exchange.query
    typed(CompareOptions, query_pairs(query))  # A misspelt option is refused before the upload.
    pool.check_room()
    with ExitStack() as held:
        upload = await service.uploads.receive(exchange, COMPARED_BODY, held)
        options = await options_of(CompareOptions, query, upload, pool, service.settings.limits())
        models = [task_model(await service.model_cache.find(reference)) for reference in options.models or ()]
        content = await exchange.unless_hung_up(pool.run(tasks.compare, query, upload, models))
    return about_model(content, *(model.id for model in models))
