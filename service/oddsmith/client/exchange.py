"""Sending one request: retries where they are safe, and the service's refusals as typed errors."""

import random
from typing import TypeVar, cast

import httpx
from pydantic import BaseModel, ValidationError

from oddsmith.client.steps import Steps
from oddsmith.errors import Busy, Fault, InProgress, OddsmithError, Unavailable, error_types
from oddsmith.schemas.service import Problem

Reply = TypeVar("Reply", bound=BaseModel)

FIRST_PAUSE = 0.25
MAX_PAUSE = 60.0
NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def exchange(request: httpx.Request, retries: int, repeatable: bool) -> Steps[httpx.Response]:
    """The successful response.

    A request that the service never took up is always retried. One that it may have carried out is retried only if it
    is `repeatable`: if carrying it out twice is the same as once.
    """
    failures = 0
    while True:
        asked_pause = ""
        try:
            response: httpx.Response = yield request
        except httpx.TransportError as cause:
            error: OddsmithError = Unavailable(f"No answer from {request.url.netloc.decode()}: {cause!r}")
            error.__cause__ = cause
            untouched = isinstance(cause, NEVER_SENT)
        else:
            if response.is_success:
                return response
            error = _refusal(response)
            untouched = isinstance(error, Busy | InProgress)
            asked_pause = response.headers.get("Retry-After", "")
        if failures >= retries or not (untouched or (repeatable and isinstance(error, Unavailable))):
            raise error
        backoff = FIRST_PAUSE * 2**failures * random.uniform(0.75, 1.25)
        yield min(float(asked_pause) if asked_pause.isdecimal() else backoff, MAX_PAUSE)
        if not isinstance(error, InProgress):  # waiting for our own first attempt to finish is no failure
            failures += 1


def parse(response: httpx.Response, reply: type[Reply]) -> Reply:
    """Fields that a newer service has added are ignored, among a model's options too."""
    try:
        return reply.model_validate_json(response.content, extra="ignore")
    except ValidationError as cause:
        raise OddsmithError(f"{response.url} did not answer as an Oddsmith service does. Check the URL.") from cause


def error_of(problem: Problem) -> OddsmithError:
    faults = [cast(Fault, item.model_dump(exclude_none=True)) for item in problem.errors]
    error = error_types().get(problem.code, OddsmithError)(problem.detail, faults)
    error.model = problem.model
    if problem.model:
        error.add_note(f"The model was stored all the same, as {problem.model}.")
    if problem.request_id:
        error.add_note(f"Request id: {problem.request_id}")
    return error


def _refusal(response: httpx.Response) -> OddsmithError:
    try:
        return error_of(Problem.model_validate_json(response.content))
    except ValidationError:  # a proxy's answer, not the service's
        kind = {429: Busy, 502: Unavailable, 503: Unavailable, 504: Unavailable}.get(
            response.status_code, OddsmithError
        )
        return kind(f"{response.url} answered {response.status_code} {response.reason_phrase}: {response.text[:200]}")
