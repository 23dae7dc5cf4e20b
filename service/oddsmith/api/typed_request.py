"""A prediction's body in the form that apps mostly send, which is read without building a dict for each row."""

from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from oddsmith.api.http.options import REMEMBERED_BYTES, from_query
from oddsmith.deployment.monitoring.recording import Recording
from oddsmith.schemas.options import PredictOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.scoring.together import SHARED_OPTIONS
from oddsmith.tables.formats.typed_json import TypedRows


class TypedRequest(NamedTuple):
    form: TypedRows
    cells: list[Any]
    options: PredictOptions
    kin: str | None
    """The same for requests that can be scored together, and None for one that cannot."""


def typed_request(
    predictor: Predictor, recording: Recording | None, query: bytes, content: bytes
) -> TypedRequest | None:
    """None for a body of any other form."""
    row_id = (recording.row_id,) if recording else ()
    form = predictor.typed_rows(row_id)
    keys, cells = form.split(content)
    if not cells or len(query) + len(keys) > REMEMBERED_BYTES:
        return None
    options, kin, keep = _read_options(query, keys)
    if keep:
        form = predictor.typed_rows(row_id + keep)
        cells = form.split(content)[1]
    return TypedRequest(form, cells, options, kin) if cells else None


@lru_cache(maxsize=256)
def _read_options(query: bytes, keys: bytes) -> tuple[PredictOptions, str | None, tuple[str, ...]]:
    options = from_query(PredictOptions, query, orjson.loads(keys) if keys else None)
    kin = options.model_dump_json(exclude={"threshold"}) if options.model_fields_set <= SHARED_OPTIONS else None
    return options, kin, tuple(options.keep or ())
