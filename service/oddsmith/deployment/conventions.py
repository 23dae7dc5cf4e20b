"""How an alias's callers write their cells. A new model takes these conventions over from the one that it replaces."""

import time
from collections.abc import Callable, Iterator
from itertools import product
from math import hypot
from typing import Any

from oddsmith.cells import level_key
from oddsmith.cells.clocks import offset_at
from oddsmith.messages import excerpt, in_words
from oddsmith.schemas.encodings import (
    CategoryEncoding,
    ColumnEncoding,
    LeadTimeEncoding,
    columns_of,
)
from oddsmith.schemas.model import Feature
from oddsmith.schemas.notices import Notice, in_order
from oddsmith.schemas.scoring import ModelFile
from oddsmith.store.aliases import Deployment
from oddsmith.tables import name_key

Conventions = dict[str, Any]
"""One column's, by name: its allowances and every field of its format."""

ALLOWANCES = {"key": "a row without it", "column": "a file without it", "words": "text in place of a value"}
"""What a model accepts in a column only because its training table had some, or an earlier model accepted it."""
SPELLINGS = ("decimal", "day_first", "minutes_first", "minus", "placeholders", "last_short_year")
"""How a value is written, which the fitted terms know nothing of."""
DESCRIPTIONS = ("rules", "first_year", "last_year", "offsets")
"""These describe the training table, and promise callers nothing. Any field of a format that is not listed here is
taken to change what a value means, so that a move which changes it is refused."""
HARMLESS = {("decimal", None, ".")}
"""Changes that no caller should meet: whole numbers showed no mark, and JSON has this one."""
SAME_SCALE = 1.35
"""Magnitudes within this factor are taken to be in one unit."""


def conventions_of(file: ModelFile) -> dict[str, Conventions]:
    """By the key of each column that the model reads."""
    return {name_key(column.name): _conventions(column) for column in columns_of(file.scoring.encodings)}


def rewritten(file: ModelFile, conventions: Callable[[str, Conventions], Conventions]) -> ModelFile:
    """The same terms, with each column read by what `conventions` gives for its key and its present ones."""

    def rewrite(column: Any) -> Any:
        if isinstance(column, LeadTimeEncoding):
            return column.model_copy(update={"start": rewrite(column.start), "end": rewrite(column.end)})
        own = _conventions(column)
        if (wanted := conventions(name_key(column.name), own)) == own:
            return column
        if format := vars(column).get("format"):
            wanted = wanted | {"format": _with(format, wanted)}
        optional = "column" if wanted["column"] else "key" if wanted["key"] and not column.gaps else None
        return _with(column, wanted | {"optional": optional})

    encodings = {encoding.name: rewrite(encoding) for encoding in file.scoring.encodings}
    features = [_showing(each, encodings[each.name]) for each in file.model.features]
    model = file.model.model_copy(update={"features": features})
    return ModelFile(model=model, scoring=file.scoring.model_copy(update={"encodings": list(encodings.values())}))


def carried_over(old: Deployment, new: ModelFile) -> ModelFile:
    """The new model, reading requests as the alias does now wherever that leaves its values as they are."""
    promised, notices = _promised(old), []
    names = {name_key(name): name for feature in new.model.features for name in feature.columns}

    def keep(key: str, own: Conventions) -> Conventions:
        if key not in promised:
            return own
        theirs, earlier = promised[key], old.lapsed.get(key, old.serving)
        wanted = {field: theirs[field] for field in _breaches(theirs, own)}
        kept = {
            field: value for field, value in wanted.items() if _can_adopt(field, value, own[field], key, earlier, new)
        }
        if shown := [field for field in kept if own[field] is not None and theirs[field] is not None]:
            ways = in_words([_way(field, theirs[field]) for field in shown])
            message = f"{excerpt(names[key])} is still read as the alias's callers send it, unlike this table: {ways}."
            notices.append(Notice(code="conventions_kept", message=message, column=names[key]))
        return own | kept

    file = rewritten(new, keep)
    options = file.model.options
    if lost := _lost_markers(old.serving, new):
        options = options.model_copy(update={"missing": [*(options.missing or ()), *lost]})
        message = f"For the alias's callers, {in_words(list(map(excerpt, lost)))} can still stand for no value."
        notices.append(Notice(code="conventions_kept", message=message))
    unique = list({notice.message: notice for notice in notices}.values())
    model = file.model.model_copy(update={"options": options, "notices": in_order([*file.model.notices, *unique])})
    return file.model_copy(update={"model": model})


def broken_conventions(old: Deployment, new: ModelFile) -> Iterator[str]:
    promised, own = _promised(old), conventions_of(new)
    for key, name in {name_key(name): name for each in new.model.features for name in each.columns}.items():
        for field in _breaches(promised.get(key, {}), own[key]):
            before, after = promised[key][field], own[key][field]
            if field in ALLOWANCES:
                yield f"for {excerpt(name)}, it refuses {ALLOWANCES[field]}"
            elif (field, before, after) not in HARMLESS and not _names_the_clock(new, field, before):
                yield f"it reads {excerpt(name)} with {_way(field, after)}, not with {_way(field, before)}"
        if key in promised and (pair := _repadded(_levels(old.lapsed.get(key, old.serving), key), _levels(new, key))):
            yield (
                f"it knows {excerpt(name)} as {excerpt(pair[1])} where callers send {excerpt(pair[0])} "
                "(a spreadsheet drops leading zeros unless the column is text)"
            )
    for marker in _lost_markers(old.serving, new):
        yield f"it does not read {excerpt(marker)} as no value"


def _levels(file: ModelFile, key: str) -> list[str]:
    encoding = next((each for each in file.scoring.encodings if name_key(each.name) == key), None)
    return encoding.named_levels if isinstance(encoding, CategoryEncoding) else []


def _repadded(before: list[str], after: list[str]) -> tuple[str, str] | None:
    """A code that is gone, and the new one that differs from it only in its leading zeros."""
    old, new = set(before), set(after)
    added = {level.lstrip("0"): level for level in after if level.isdigit() and level not in old}
    gone = (level for level in before if level.isdigit() and level not in new)
    return next(((level, added[level.lstrip("0")]) for level in gone if level.lstrip("0") in added), None)


def _names_the_clock(new: ModelFile, field: str, before: object) -> bool:
    """Saying which zone the times were always in changes none of them."""
    return field == "timezone" and before is None and new.model.options.timezone is not None


def _conventions(column: ColumnEncoding) -> Conventions:
    fields = vars(column)
    own = {field: fields[field] for field in (*ALLOWANCES, *SPELLINGS) if field in fields}
    own |= {"key": column.gaps or column.optional is not None, "column": column.optional == "column"}
    return own | vars(fields["format"]) if "format" in fields else own


def _with(schema: Any, values: Conventions) -> Any:
    return schema.model_copy(update={name: values[name] for name in values.keys() & type(schema).model_fields.keys()})


def _showing(feature: Feature, encoding: Any) -> Feature:
    shown = next((name for name in ("number_format", "date_format") if getattr(feature, name)), None)
    return feature.model_copy(update={shown: encoding.format}) if shown else feature


def _promised(old: Deployment) -> dict[str, Conventions]:
    """A column that the serving model does without may have been left out of requests meanwhile."""
    lapsed = {key: conventions_of(file)[key] | {"key": True, "column": True} for key, file in old.lapsed.items()}
    return lapsed | conventions_of(old.serving)


def _breaches(promised: Conventions, own: Conventions) -> list[str]:
    """The fields by which a request that works now would fail, or mean something else."""
    differing = [field for field in own if field in promised and own[field] != promised[field]]
    return [field for field in differing if field not in DESCRIPTIONS and not _is_kept(field, promised, own)]


def _is_kept(field: str, promised: Conventions, own: Conventions) -> bool:
    """Whether a field that differs keeps its promise all the same."""
    if field == "timezone":  # A short table shows only its summer or its winter offset. Format 1 recorded no clock.
        pairs = product(_offsets(promised), _offsets(own))
        return promised["rules"] == 1 or any(abs(one - other) <= 60 for one, other in pairs)
    if field == "last_short_year":  # It moves on with the years.
        return bool(abs(own[field] - promised[field]) <= 10)
    # What these govern was refused until now, or was far out of range.
    return field in (*ALLOWANCES, "minus", "placeholders") and not promised[field]


def _offsets(conventions: Conventions) -> list[float]:
    """In minutes from UTC."""
    zone = conventions["timezone"]
    return list(conventions["offsets"]) if zone is None else [offset_at(time.time(), zone) / 60]


def _can_adopt(field: str, theirs: Any, own: Any, key: str, earlier: ModelFile, new: ModelFile) -> bool:
    if field == "unit":  # A sign may come and go with the kind of file. 0.35 may also have become 35%.
        sizes = zip(_magnitudes(earlier, key), _magnitudes(new, key), strict=True)
        return None in (theirs, own) and any(max(pair) <= SAME_SCALE * min(pair) for pair in sizes)
    if field == "decimal":  # Levels that are numbers are stored as text, which the other mark must read alike.
        return all(level_key(level, theirs) == level_key(level, own) for level in _levels(new, key))
    return field in ALLOWANCES or field in SPELLINGS


def _magnitudes(file: ModelFile, key: str) -> tuple[float, float]:
    """The size of a number's mean, and its root mean square."""
    summary = next(each.summary for each in file.model.features if name_key(each.name) == key)
    classes = [(each.count, each.mean or 0, each.std or 0) for each in (summary.positive, summary.negative)]
    total = sum(count for count, _, _ in classes)
    mean = sum(count * mean for count, mean, _ in classes) / total
    return abs(mean), hypot(*((count / total) ** 0.5 * hypot(mean, std) for count, mean, std in classes))


def _lost_markers(serving: ModelFile, new: ModelFile) -> list[str]:
    known = set(map(level_key, new.model.options.missing or ()))
    return [marker for marker in serving.model.options.missing or () if level_key(marker) not in known]


def _way(field: str, value: object) -> str:
    if field in ALLOWANCES:
        return f"{ALLOWANCES[field]} is accepted"
    if isinstance(value, tuple):
        return f"{in_words([f'{each:.15g}' for each in value]) or 'no number'} standing for no value"
    if field == "day_first" and value is not None:
        return "the day first" if value else "the month first"
    name = {"decimal": "decimal mark", "day_first": "order of day and month"}.get(field, field.replace("_", " "))
    return f"no set {name}" if value is None else f"the {name} {excerpt(value)}"
