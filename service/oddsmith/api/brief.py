"""A model's default reply, which should read well in a terminal."""

from typing import Any

import orjson

from oddsmith.schemas.evaluation import Evaluation
from oddsmith.schemas.model import Model

ONE_PER_LINE = frozenset({"features", "coefficients", "interactions", "training", "validation", "notices"})


def brief_json(model: Model) -> bytes:
    """Without the tables and curves that only a report needs, and with a line for each feature, term and notice."""
    details = dict.fromkeys(("levels", "bins", "effect", "correlations"))
    update = {
        "features": [feature.model_copy(update=details) for feature in model.features],
        "training": _without_tables(model.training),
        "validation": model.validation and _without_tables(model.validation),
    }
    fields = model.model_copy(update=update).model_dump(mode="json")
    lines = [
        _entry(key, _lines(value) if key in ONE_PER_LINE and value else orjson.dumps(value))
        for key, value in fields.items()
    ]
    return b"{\n  %b\n}\n" % b",\n  ".join(lines)


def _without_tables(evaluation: Evaluation) -> Evaluation:
    return evaluation.model_copy(update=dict.fromkeys(("thresholds", "lift", "calibration")))


def _lines(value: list[Any] | dict[str, Any]) -> bytes:
    if isinstance(value, list):
        return b"[\n    %b\n  ]" % b",\n    ".join(map(orjson.dumps, value))
    return b"{\n    %b\n  }" % b",\n    ".join(_entry(key, orjson.dumps(each)) for key, each in value.items())


def _entry(key: str, value: bytes) -> bytes:
    return b"%b: %b" % (orjson.dumps(key), value)
