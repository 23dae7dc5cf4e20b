"""Taking in a JSON export. It is input like any other: all that scoring relies on is checked first."""

import binascii
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise
from math import prod

import numpy as np
from pydantic import ValidationError

from oddsmith.cells import level_key
from oddsmith.errors import Fault, InvalidModel, TooLarge
from oddsmith.features.encoder import Encoder
from oddsmith.features.kinds import LARGEST
from oddsmith.features.slots import slot_count
from oddsmith.messages import excerpt
from oddsmith.schemas.limits import Limits
from oddsmith.schemas.model import Model
from oddsmith.schemas.scoring import Axis, Lookup, ModelFile, Scoring
from oddsmith.scoring.intervals import unpack_triangle
from oddsmith.store import migrations
from oddsmith.tables import name_key
from oddsmith.tables.formats.charset import as_utf8

MAX_WEIGHT = 1e20
MAX_PLACES = 2**61
"""Scoring numbers the places of all sparse lookups together, in 64 bits."""
UNKNOWN_WORDS = ("literal_error", "union_tag_invalid")
"""An export with no other fault names a kind or a choice that a later version has added."""
ADVICE = "Send the reply of GET /models/{id}/export?format=json unchanged."
SLOTS_PER_COEFFICIENT = 100
"""Lookups also hold slots that had no rows, and proxies hold more."""


def import_model(content: bytes, model_id: str, limits: Limits) -> ModelFile:
    file = _parse(content, limits)
    scoring = file.scoring
    size = len(scoring.slopes) + sum(len(lookup.effects) for lookup in scoring.lookups)
    stored = len(scoring.slopes) + sum(len(lookup.effects) for lookup in _all_lookups(scoring))
    if len(scoring.encodings) > limits.max_columns or stored > SLOTS_PER_COEFFICIENT * limits.max_coefficients:
        raise TooLarge("The model has more features or coefficients than this service allows.")
    encoder = Encoder(scoring.encodings)
    if flaws := [
        *_model_flaws(file.model, encoder),
        *_term_flaws(scoring, encoder),
        *_group_flaws(scoring, encoder),
        *_statistics_flaws(scoring, encoder, size),
    ]:
        raise InvalidModel(
            f"The model does not hold together: {flaws[0]}. {ADVICE}", (Fault(detail=each) for each in flaws)
        )

    model, renamed = file.model, {"model": model_id}
    update = {
        "id": model_id,
        "created_at": datetime.now(UTC).replace(microsecond=0),
        "training": model.training.model_copy(update=renamed),
        "validation": model.validation and model.validation.model_copy(update=renamed),
    }
    return ModelFile(model=model.model_copy(update=update), scoring=scoring)


def _parse(content: bytes, limits: Limits) -> ModelFile:
    content = as_utf8(content, "utf-8", limits)[:]
    with suppress(ValueError, RecursionError):  # Validation says what is wrong.
        content = migrations.upgraded(content, migrations.MODELS, "This export")
    try:
        return ModelFile.model_validate_json(content, strict=True)
    except ValidationError as failure:
        problems = failure.errors(include_url=False, include_input=False)
    if all(each["type"] in UNKNOWN_WORDS and each["loc"] != ("format",) for each in problems):
        raise migrations.newer_format("This export")
    details = [f"{'.'.join(map(str, each['loc']))[:200] or 'The body'}: {each['msg']}" for each in problems[:20]]
    raise InvalidModel(f"This is not a model export. {details[0]}. {ADVICE}", (Fault(detail=each) for each in details))


def _model_flaws(model: Model, encoder: Encoder) -> Iterator[str]:
    described = [(each.name, each.kind, each.columns) for each in model.features]
    encoded = [(name, reader.kind, reader.columns) for name, reader in encoder.readers.items()]
    if not encoded or sorted(described) != sorted(encoded):
        yield "its features and its encodings differ"
    if len({name_key(each.name) for each in encoder.encodings}) < len(encoder.encodings):
        yield "two encodings have one name"
    labels = (model.positive, model.negative)
    if level_key(labels[0]) == level_key(labels[1]) or any(
        isinstance(each, int) and abs(each) >= 2**63 for each in labels
    ):
        yield "it needs two different labels"
    if any(each.bins is None or each.effect is None or each.correlations is None for each in model.features):
        yield "a feature lacks its details"
    if any(
        each and not (each.thresholds and each.lift and each.calibration) for each in (model.training, model.validation)
    ):
        yield "an evaluation lacks its tables"


def _term_flaws(scoring: Scoring, encoder: Encoder) -> Iterator[str]:
    numbers = [scoring.intercept]
    for slope in scoring.slopes:
        numbers += [slope.centre, slope.fill / 2, slope.slope / LARGEST, slope.mean, slope.low or 0, slope.high or 0]
        if slope.feature not in encoder.number_rows:
            yield f"a slope reads {excerpt(slope.feature)}, which is not a number"
    estimates = [estimate for group in scoring.groups for estimate in group.estimates]
    numbers += [each.constant for each in estimates]
    for lookup in _all_lookups(scoring):
        numbers += [*lookup.effects, lookup.mean]
        yield from filter(None, (_axis_flaw(axis, encoder) for axis in lookup.axes))
        if len(lookup.effects) != slot_count(lookup.axes, lookup.cells):
            yield f"a lookup on {excerpt(lookup.axes[0].feature)} has the wrong number of effects"
        if lookup.cells is not None:
            bounds = [*lookup.cells, prod(axis.size for axis in lookup.axes), MAX_PLACES // len(scoring.lookups or [0])]
            if len(lookup.axes) == 1 or not all(low < high for low, high in pairwise(bounds)):
                yield f"a lookup on {excerpt(lookup.axes[0].feature)} has cells that do not fit its axes"
        if lookup.unknown and (len(lookup.axes) > 1 or max(lookup.unknown) >= len(lookup.effects)):
            yield f"a lookup on {excerpt(lookup.axes[0].feature)} marks a position that it lacks"
    if max(map(abs, numbers)) > LARGEST:
        yield "a term holds a number too large to score with"


def _all_lookups(scoring: Scoring) -> list[Lookup]:
    return scoring.lookups + [
        each for group in scoring.groups for estimate in group.estimates for each in estimate.proxies
    ]


def _group_flaws(scoring: Scoring, encoder: Encoder) -> Iterator[str]:
    grouped = [name for group in scoring.groups for name in group.features]
    read = {each.feature for each in scoring.slopes} | {each.axes[0].feature for each in scoring.lookups}
    marked = any(each.unknown for each in scoring.slopes) or any(each.unknown for each in scoring.lookups)
    if (grouped or marked) and not (
        len(set(grouped)) == len(grouped) and read <= set(grouped) <= encoder.readers.keys()
    ):
        yield "its groups do not hold each feature once"
    for group in scoring.groups:
        size, reach = len(group.features), len(group.neighbours)
        fitting = len(group.estimates) == 2**size - 1 and all(each < len(scoring.groups) for each in group.neighbours)
        for pattern, each in enumerate(group.estimates if fitting else (), start=1):
            fitting &= (len(each.alone), len(each.weights)) == (size, size + reach)
            fitting &= not any(
                own[bit] for own in (each.alone, each.weights) for bit in range(size) if fitting and pattern >> bit & 1
            )
            fitting &= max(map(abs, each.alone + each.weights), default=0) < MAX_WEIGHT and not any(
                proxy.unknown or proxy.cells is not None for proxy in each.proxies
            )
        if not fitting:
            yield f"the estimates for {excerpt(group.features[0])} do not fit its group"


def _statistics_flaws(scoring: Scoring, encoder: Encoder, size: int) -> Iterator[str]:
    for baseline in scoring.baselines:
        yield from filter(None, [_axis_flaw(baseline.axis, encoder)])
        if len(baseline.counts) != baseline.axis.size or not 1 / LARGEST < sum(baseline.counts) < LARGEST:
            yield f"the baseline of {excerpt(baseline.axis.feature)} does not count its rows"
    if {baseline.axis.feature for baseline in scoring.baselines} != encoder.readers.keys():
        yield "a feature lacks its baseline"
    counts, edges = scoring.score_counts, scoring.score_edges
    if len(counts) != len(edges) + 1 or edges != sorted(edges) or not 1 / LARGEST < sum(counts) < LARGEST:
        yield "its score counts do not fit their edges"
    if scoring.covariance is not None:
        try:
            triangle = unpack_triangle(scoring.covariance)
        except (binascii.Error, ValueError):
            triangle = np.zeros(0)
        if len(triangle) != (size + 1) * (size + 2) // 2 or not np.isfinite(triangle).all():
            yield "its covariance does not fit its terms"


def _axis_flaw(axis: Axis, encoder: Encoder) -> str | None:
    if axis.part == "number":
        edges = axis.edges or []
        rising = all(low < high for low, high in pairwise(edges))
        sound = axis.feature in encoder.number_rows and rising and axis.size == len(edges) + 2 and axis.groups is None
    elif (row := encoder.code_rows.get((axis.feature, axis.part))) is None or axis.edges is not None:
        sound = False
    elif axis.groups is None:
        sound = axis.size == encoder.code_sizes[row]
    else:
        sound = len(axis.groups) == encoder.code_sizes[row] and max(axis.groups) < axis.size
    return None if sound else f"an axis does not fit the encoding of {excerpt(axis.feature)}"
