"""Training, its jobs, and the look at a table that comes before it."""

import asyncio
from typing import Annotated

from fastapi import Path, Response

from oddsmith.api import spec
from oddsmith.api.http.reply import Reply
from oddsmith.api.pool import tasks
from oddsmith.api.routes.common import NO_OPTIONS, Answer, ExchangeParam, ServiceParam, new_router
from oddsmith.api.trainer import CUT_OFF
from oddsmith.schemas.columns import Columns, ColumnsOptions
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.service import Job

JobId = Annotated[str, Path(alias="id", description="A job's id.", examples=["01JGZ8X3V6H8N2P4S7Y5E3A9FG"])]
router = new_router()


@router.post("/train", **spec.training(Model, TrainOptions))
async def train(service: ServiceParam, exchange: ExchangeParam) -> Response:
    """Learns to predict a yes/no column from the others, and stores the model before answering."""
    return Answer(await service.trainer.train(exchange))


@router.post("/columns", **spec.on_table("Training", Columns, ColumnsOptions))
async def list_columns(service: ServiceParam, exchange: ExchangeParam) -> Response:
    """Shows how a table's columns are read, to help in choosing the target. Nothing is stored."""
    return Answer(Reply(await service.scorer.in_pool(exchange, ColumnsOptions, tasks.list_columns)))


@router.get("/jobs/{id}", dependencies=NO_OPTIONS, **spec.operation("Jobs", Job, 404, 409))
async def get_job(service: ServiceParam, job_id: JobId) -> Response:
    """Gives a job's state and progress."""
    return Answer(Reply.of(await asyncio.to_thread(service.store.jobs.get, job_id, CUT_OFF)))


@router.delete("/jobs/{id}", dependencies=NO_OPTIONS, **spec.operation("Jobs", Job, 404, 409, 507))
async def cancel_job(service: ServiceParam, job_id: JobId) -> Response:
    """Cancels a job, and gives its state. One that has ended stays as it is."""
    return Answer(Reply.of(await asyncio.to_thread(service.store.jobs.cancel, job_id, CUT_OFF)))
