"""The service itself: its health, its metrics and its page."""

import asyncio
from importlib.metadata import version

from fastapi import Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from oddsmith.api import spec
from oddsmith.api.http.reply import Reply
from oddsmith.api.routes.common import Answer, ServiceParam, html, new_router
from oddsmith.schemas.service import Health
from oddsmith.web import STATIC, page_policy

VERSION = version("oddsmith")
router = new_router()


@router.get("/health", **spec.operation("Service", Health, public=True))
async def get_health(service: ServiceParam) -> Response:
    """Answers once the service is ready."""
    failing = service.recorder.failure is not None
    health = Health(
        status="degraded" if service.model_cache.degraded or failing else "ok",
        ledger="failing" if failing else "ok" if service.model_cache.recording else "unused",
        version=VERSION,
        keys_required=service.settings.keys_required,
    )
    return Answer(Reply.of(health))


@router.get("/metrics", **spec.operation("Service", "text/plain"))
async def get_metrics(service: ServiceParam) -> Response:
    """Gives the metrics of all workers, as Prometheus text."""
    service.publish_metrics()
    return Answer(Reply(await asyncio.to_thread(service.metrics.scrape), 200, CONTENT_TYPE_PLAIN_0_0_4.encode()))


@router.get("/", include_in_schema=False)
def get_page() -> Response:
    return html((STATIC / "index.html").read_bytes(), page_policy())
