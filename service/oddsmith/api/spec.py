"""The OpenAPI description. Routes read their own bodies and queries, so these functions declare them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from fastapi import FastAPI, Response
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from oddsmith.api.http.problems import MEDIA_TYPE as PROBLEM
from oddsmith.api.http.problems import status_of
from oddsmith.api.http.uploads import FORM, JSON
from oddsmith.errors import error_types
from oddsmith.schemas import service
from oddsmith.schemas.columns import ColumnsOptions
from oddsmith.schemas.comparison import CompareOptions
from oddsmith.schemas.ledger import OutcomesOptions
from oddsmith.schemas.options import DriftOptions, EvaluateOptions, PredictOptions, TrainOptions
from oddsmith.tables import MEDIA_TYPES

Json = dict[str, Any]

EXAMPLES = Path(__file__).with_name("examples.json")
"""Real requests and replies, recorded by scripts/openapi: by schema, by error status and by operation."""
POOLED = (404, 409, 413, 429)
"""The errors of work on a model in a pool."""
REQUESTS: dict[type[BaseModel], type[BaseModel]] = {
    TrainOptions: service.TrainRequest,
    ColumnsOptions: service.ColumnsRequest,
    PredictOptions: service.PredictRequest,
    EvaluateOptions: service.EvaluateRequest,
    CompareOptions: service.CompareRequest,
    DriftOptions: service.DriftRequest,
    OutcomesOptions: service.OutcomesRequest,
}

_REFERENCE = "#/components/schemas/{model}"
_TEXT = {"type": "string"}
_BINARY = {"type": "string", "format": "binary"}
_LOCATION = {"Location": {"description": "Where it can be fetched.", "schema": _TEXT}}


def operation(
    tag: str,
    reply: type[BaseModel] | str | None,
    *errors: int,
    status: int = 200,
    options: type[BaseModel] | None = None,
    body: dict[str, str | Json] | None = None,
    also: str | None = None,
    binary: str | None = None,
    public: bool = False,
) -> Json:
    """A route's arguments. `reply` is a schema, a type of text or nothing. It may `also` give text, or `binary`."""
    status = status if reply else 204
    success: Json = {"description": {200: "Done.", 201: "Stored.", 204: "Deleted."}[status]}
    if text_type := (reply if isinstance(reply, str) else also):
        success["content"] = {text_type: {"schema": _TEXT}}
    if binary:
        success["content"][binary] = {"schema": _BINARY}
    if status == 201:
        success["headers"] = _LOCATION

    statuses = {400, 403} if public else {400, 401, 403, 422, 503, *errors}
    extra: Json = {"security": []} if public else {}
    if options:
        extra["parameters"] = list(_parameters(options))
    if body:
        statuses |= {408, 413, 415}
        content = {kind: {"schema": _schema(schema)} for kind, schema in body.items()}
        extra["requestBody"] = {"required": True, "content": content}
    extra["responses"] = {str(code): {"$ref": f"#/components/responses/Error{code}"} for code in sorted(statuses)}

    arguments = {"tags": [tag], "status_code": status, "responses": {status: success}, "openapi_extra": extra}
    if isinstance(reply, type):
        return arguments | {"response_model": reply}
    return arguments | {"response_class": Response}


def on_table(tag: str, reply: type[BaseModel], options: type[BaseModel], *errors: int, also: str | None = None) -> Json:
    return operation(tag, reply, *errors, 429, 507, options=options, body=_table(options), also=also)


def importing(reply: type[BaseModel]) -> Json:
    return operation("Models", reply, 409, 429, 507, status=201, body={JSON: "ModelFile", FORM: _form(None)})


def training(reply: type[BaseModel], options: type[BaseModel]) -> Json:
    arguments = operation("Training", reply, *POOLED, 507, status=201, options=options, body=_table(options))
    arguments["responses"][202] = {"model": service.Job, "description": "Accepted as a job.", "headers": _LOCATION}
    arguments["openapi_extra"]["parameters"] += [
        _header("Prefer", "`respond-async` answers at once with a job.", _TEXT),
        _header(
            "Idempotency-Key",
            "A retry with the same key gets the first result, and does not train again.",
            _TEXT | {"minLength": 1, "maxLength": 255},
        ),
    ]
    return arguments


def describe(app: FastAPI) -> Json:
    document = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    examples = orjson.loads(EXAMPLES.read_bytes())
    components = document["components"]
    schemas = components["schemas"] | _request_schemas()
    for name in ("HTTPValidationError", "ValidationError"):  # FastAPI's own errors, which are never sent.
        schemas.pop(name, None)
    components["schemas"] = dict(sorted(schemas.items()))
    components["responses"] = _error_responses(examples["errors"])
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"key": []}, {}]
    for path in document["paths"].values():
        for described in path.values():
            _finish(described, examples["operations"].get(described["operationId"], {}))
    return document


def _finish(described: Json, examples: Json) -> None:
    responses = described["responses"]
    if "$ref" not in responses.get("422", {"$ref": ""}):
        del responses["422"]
    described["responses"] = {
        status: {"$ref": response["$ref"]} if "$ref" in response else response
        for status, response in sorted(responses.items())
    }
    for place, holder in {"request": described.get("requestBody", {}), **described["responses"]}.items():
        for media_type, content in holder.get("content", {}).items():
            if media_type in examples.get(place, {}):
                content["example"] = examples[place][media_type]


def _request_schemas() -> Json:
    requests: list[type[BaseModel]] = [*REQUESTS.values(), service.AliasUpdate]
    _, found = models_json_schema([(model, "validation") for model in requests], ref_template=_REFERENCE)
    schemas: Json = found["$defs"]
    for schema in schemas.values():
        schema["properties"] = {name: _optional(field) for name, field in schema["properties"].items()}
    return schemas


def _optional(field: Json) -> Json:
    """States a default in words, since code generators take a property with a `default` to be always present."""
    field = {key: value for key, value in field.items() if key != "title"}
    if (default := field.pop("default", None)) is not None:
        field["description"] = f"{field.get('description', '')} The default is `{orjson.dumps(default).decode()}`."
    return field


def _as_text(options: type[BaseModel]) -> dict[str, Json]:
    """The options as a query or form has them, where there is no null."""
    fields = {}
    for name, field in options.model_json_schema()["properties"].items():
        field = _optional(field)
        choices = [choice for choice in field.pop("anyOf", [{}]) if choice.get("type") != "null"]
        fields[name] = (choices[0] if len(choices) == 1 else {"anyOf": choices}) | field
    return fields


def _parameters(options: type[BaseModel]) -> Iterator[Json]:
    for name, schema in _as_text(options).items():
        yield {"name": name, "in": "query", "description": schema.pop("description"), "schema": schema}


def _header(name: str, description: str, schema: Json) -> Json:
    return {"name": name, "in": "header", "description": description, "schema": schema}


def _table(options: type[BaseModel]) -> dict[str, str | Json]:
    files = {kind: _TEXT if kind.startswith("text/") else _BINARY for kind in sorted(MEDIA_TYPES)}
    return {JSON: REQUESTS[options].__name__, FORM: _form(options), **files}


def _form(options: type[BaseModel] | None) -> Json:
    """The options are one level down, where /docs does not offer them: it would fill each with a made-up value.

    It offers them as query parameters, which it leaves empty.
    """
    file: Json = {"type": "object", "properties": {"file": _BINARY}, "required": ["file"]}
    whole: Json = file | {"properties": {"file": _BINARY, **(_as_text(options) if options else {})}}
    whole["additionalProperties"] = False
    return file | {"oneOf": [whole]} if options else whole


def _schema(schema: str | Json) -> Json:
    return {"$ref": _REFERENCE.format(model=schema)} if isinstance(schema, str) else schema


def _error_responses(examples: Json) -> Json:
    codes: dict[int, list[str]] = {}
    for code, kind in sorted(error_types().items()):
        codes.setdefault(status_of(kind), []).append(code)
    responses = {}
    for status in sorted(codes.keys() - {405, 500}):
        content = {"schema": _schema("Problem"), "example": examples.get(str(status))}
        responses[f"Error{status}"] = {
            "description": f"`code` is {' or '.join(f'`{code}`' for code in codes[status])}.",
            "content": {PROBLEM: content},
        }
    responses["Error429"]["headers"] = {"Retry-After": {"description": "Seconds.", "schema": {"type": "integer"}}}
    return responses
