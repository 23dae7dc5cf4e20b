"""Errors as HTTP: the one place that knows their statuses."""

import asyncio
import logging
import math
from collections.abc import Sequence
from http import HTTPStatus

from oddsmith import errors
from oddsmith.api.http.reply import Header, Reply, model_header
from oddsmith.api.telemetry.logs import event
from oddsmith.schemas.base import ErrorItem
from oddsmith.schemas.service import Problem

MEDIA_TYPE = "application/problem+json"

STATUSES: dict[type[errors.OddsmithError], int] = {
    errors.BadRequest: 400,
    errors.Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.MethodNotAllowed: 405,
    errors.UploadStalled: 408,
    errors.Conflict: 409,
    errors.ModelDamaged: 409,
    errors.TooLarge: 413,
    errors.UnsupportedMediaType: 415,
    errors.InvalidInput: 422,
    errors.Busy: 429,
    errors.OddsmithError: 500,
    errors.Unavailable: 503,
    errors.ProcessDied: 503,
    errors.DiskFull: 507,
}

_RETRY = (b"retry-after", b"1")
_HEADERS: dict[str, Header] = {
    errors.Unauthorized.code: (b"www-authenticate", b"Bearer"),
    errors.UploadStalled.code: (b"connection", b"close"),
    errors.InProgress.code: _RETRY,
    errors.Busy.code: _RETRY,
    errors.Unavailable.code: _RETRY,
    errors.Interrupted.code: _RETRY,
}


def status_of(kind: type[errors.OddsmithError]) -> int:
    return next(STATUSES[parent] for parent in kind.__mro__ if parent in STATUSES)


def problem_from(error: errors.OddsmithError, request_id: str | None = None, model: str | None = None) -> Problem:
    status = status_of(type(error))
    return Problem(
        title=HTTPStatus(status).phrase,
        status=status,
        code=error.code,
        detail=error.detail,
        errors=[_item(fault) for fault in error.errors],
        model=model,
        request_id=request_id,
    )


def problem_reply(problem: Problem, headers: Sequence[Header] = ()) -> Reply:
    if problem.code in _HEADERS:
        headers = [*headers, _HEADERS[problem.code]]
    if problem.model:
        headers = [*headers, model_header(problem.model)]
    return Reply(problem.model_dump_json().encode(), problem.status, MEDIA_TYPE.encode(), headers, problem.code)


def problem_for(error: BaseException, request_id: str | None, model: str | None = None) -> Problem:
    """Any exception as a problem. One that was not meant for the caller goes to the log instead."""
    if isinstance(error, asyncio.CancelledError):
        error = interrupted()
    elif not isinstance(error, errors.OddsmithError):
        event("fault", logging.ERROR, error, request_id=request_id)
        error = errors.OddsmithError("The service met a fault of its own. Its log has it, under this request's id.")
    elif error.cause:
        event("store error", logging.WARNING, request_id=request_id, detail=error.detail, cause=error.cause)
    return problem_from(error, request_id, model)


def interrupted() -> errors.Interrupted:
    return errors.Interrupted("The work was cut off: the service stopped, or its caller hung up. Send it again.")


def _item(fault: errors.Fault) -> ErrorItem:
    value = fault.get("value")
    if isinstance(value, float) and not math.isfinite(value):
        value = str(value)
    return ErrorItem.model_validate({**fault, "value": value})
