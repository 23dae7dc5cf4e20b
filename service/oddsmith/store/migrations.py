"""Reading what other versions stored. This is the one place that knows earlier formats.

Each kind of document has a format number. A field that an older version may safely ignore needs no new number: readers
pass over what they do not know, and keep it when they write. Any other change takes the next number, and a migration
here that rewrites the document of the number before. Files are migrated as they are read, and never on disk.
"""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import orjson

from oddsmith.errors import NewerFormat

Migration = Callable[[dict[str, Any]], None]
"""Changes a document in place. The first of a kind's migrations leads from format 1 to format 2."""


def _model_2(document: dict[str, Any]) -> None:
    """Format 2 reads some cells otherwise, such as durations and placeholder dates. Earlier models keep their rules.

    It also counts the pooled levels in place of naming them. An earlier model tells them from new ones by name.
    """
    for encoding in document["scoring"]["encodings"]:
        if encoding["kind"] == "categorical":
            encoding.update(pooled=len(encoding["pooled"]), pooled_names=encoding["pooled"])
        for column in (encoding["start"], encoding["end"]) if encoding["kind"] == "lead_time" else (encoding,):
            column.get("format", column)["rules"] = 1
    for feature in document["model"]["features"]:
        for shown in filter(None, map(feature.get, ("number_format", "date_format"))):
            shown["rules"] = 1


MODELS: Sequence[Migration] = (_model_2,)
ALIASES: Sequence[Migration] = ()
JOBS: Sequence[Migration] = ()


class _Numbered(msgspec.Struct):
    format: int = 1


def current_format(migrations: Sequence[Migration]) -> int:
    return len(migrations) + 1


def newer_format(subject: str) -> NewerFormat:
    return NewerFormat(f"{subject} was stored by a later version of Oddsmith. Nothing is damaged: upgrade this one.")


def upgraded(document: bytes, migrations: Sequence[Migration], subject: str) -> bytes:
    """The JSON document in the current format. Raises NewerFormat, or ValueError for what is no such document."""
    number, current = msgspec.json.decode(document, type=_Numbered).format, current_format(migrations)
    if number == current:
        return document
    if number > current:
        raise newer_format(subject)
    if number < 1:
        raise ValueError("no such format")
    fields = orjson.loads(document)
    try:
        for migrate in migrations[number - 1 :]:
            migrate(fields)
    except (AttributeError, LookupError, TypeError) as error:
        raise ValueError(f"not a document of format {number}") from error
    return orjson.dumps(fields | {"format": current})
