"""The FastAPI application, which the gateway wraps."""

from functools import cache
from typing import NoReturn

from fastapi import FastAPI, Request, Response
from fastapi.routing import APIRoute
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.types import Scope

from oddsmith.api.http.problems import problem_from, problem_reply
from oddsmith.api.routes import ROUTES
from oddsmith.api.routes.common import Answer
from oddsmith.api.routes.service import VERSION
from oddsmith.api.spec import describe
from oddsmith.errors import MethodNotAllowed, NotFound
from oddsmith.web import STATIC

DESCRIPTION = (
    "Turns a business table into a yes/no predictor. Train, predict, evaluate, compare and drift take a table as "
    "JSON, delimited text, Parquet, JSON Lines, xlsx or a form's `file`, and their options as JSON keys, query "
    "parameters or form fields. Every error is `application/problem+json`, with a stable `code`."
)


class _Revalidated(StaticFiles):
    """A browser asks again for each of the page's modules, so that it never mixes two versions."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"
        return response


def create_routes() -> FastAPI:
    app = FastAPIOffline(
        title="Oddsmith",
        version=VERSION,
        description=DESCRIPTION,
        routes=list(ROUTES),
        redoc_url=None,
        static_url="/docs/static",
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={HTTPException: _no_route, Exception: _leave_to_gateway},
    )
    app.mount("/static", _Revalidated(directory=STATIC), name="static")
    app.openapi = cache(lambda: describe(app))  # type: ignore[method-assign]
    return app


async def _no_route(request: Request, error: HTTPException) -> Response:
    request_id = request.state.exchange.id.decode()
    if error.status_code != 405:
        missing = NotFound("There is no such route. /docs lists them.")
        return Answer(problem_reply(problem_from(missing, request_id)))
    routes = [route for route in ROUTES if isinstance(route, APIRoute)]
    matching = [route for route in routes if route.path_regex.match(request.state.exchange.path)]
    allowed = ", ".join(sorted(method for route in matching for method in route.methods or ())) or "GET"
    wrong = MethodNotAllowed(f"This route takes {allowed}.")
    return Answer(problem_reply(problem_from(wrong, request_id), [(b"allow", allowed.encode())]))


async def _leave_to_gateway(request: Request, error: Exception) -> NoReturn:
    raise error
