"""The features that are a place in the calendar or on the clock. A short table has only part of their range."""

import re

from oddsmith.deployment.evidence import follows_the_calendar
from oddsmith.features.dates import LABELS
from oddsmith.schemas.model import Feature, Model

_NAMES = [{name.lower()[:length] for name in LABELS[part] for length in (3, None)} for part in ("weekday", "month")]
_WEEKDAY = re.compile(r"week_?day|weekend|day_?of_?week|(?<![a-z])[dw]ow(?![a-z])|wday", re.IGNORECASE)
_CLOCK = re.compile(r"(?<![a-z])(?:hour|minute|time|shift)(?![a-z])|Hour|Minute|Time")


def calendar_features(model: Model) -> set[str]:
    return {each.name for each in model.features if follows_the_calendar(each) or _names_days_or_months(each)}


def clock_features(model: Model) -> set[str]:
    return {each.name for each in model.features if each.kind != "date" and _CLOCK.search(each.name)}


def _names_days_or_months(feature: Feature) -> bool:
    if feature.kind == "date":
        return False
    if levels := {level.lower() for level in feature.levels or () if not level.startswith("(")}:
        return any(levels <= names for names in _NAMES) or (len(levels) <= 7 and bool(_WEEKDAY.search(feature.name)))
    return bool(_WEEKDAY.search(feature.name)) and 0 <= (feature.minimum or 0) <= (feature.maximum or 0) <= 7
