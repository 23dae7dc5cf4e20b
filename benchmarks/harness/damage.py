"""What goes wrong with exports. Each damage changes a copy of a sound table, by an amount drawn at random."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from oddsmith.schemas.model import Model

Random = np.random.Generator
FACTORS = (1.609, 2.205, 100, 1000)
CALENDAR = ("month", "day")
"""A short table rightly has one of each, so these are not made constant or rescaled."""


class CannotDamage(Exception):
    """The table has no column of the kind that this damage needs."""


def _column(frame: pd.DataFrame, model: Model, random: Random, fits: Callable[[pd.Series], bool]) -> str:
    names = [each.name for each in model.features if each.name in frame and fits(frame[each.name])]
    if not names:
        raise CannotDamage
    frame.attrs["column"] = name = str(random.choice(names))
    return name


def _amount(frame: pd.DataFrame, random: Random, choices: tuple[float, ...]) -> float:
    frame.attrs["amount"] = amount = float(random.choice(choices))
    return amount


def _varies(cells: pd.Series) -> bool:
    return cells.nunique() > 1 and cells.name not in CALENDAR


def _is_measurement(cells: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(cells) and cells.nunique() > 10 and cells.name not in CALENDAR


def flipped(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    return frame.assign(**{model.target: 1 - frame[model.target]})


def shuffled(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    return frame.assign(**{model.target: random.permutation(frame[model.target])})


def blank(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name = _column(frame, model, random, lambda cells: True)
    frame[name] = frame[name].mask(random.random(len(frame)) < _amount(frame, random, (0.3, 0.6, 1, 1)))
    return frame


def constant(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name = _column(frame, model, random, _varies)
    frame[name] = frame[name].dropna().iloc[0]
    return frame


def zeroed(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name = _column(frame, model, random, lambda cells: _is_measurement(cells) and (cells == 0).mean() < 0.5)
    frame[name] = frame[name].mask(random.random(len(frame)) < _amount(frame, random, (0.5, 0.8)), 0)
    return frame


def rescaled(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name = _column(frame, model, random, _is_measurement)
    frame[name] = (frame[name] * _amount(frame, random, (*FACTORS, *(1 / each for each in FACTORS)))).round(6)
    return frame


def cut_short(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    return frame.head(int(len(frame) * _amount(frame, random, (0.1, 0.3, 0.5))))


def class_lost(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    frame.attrs["class"] = label = int(random.integers(2))
    kept = random.random(len(frame)) < _amount(frame, random, (0.05, 0.1, 0.25))
    return frame[kept | (frame[model.target] != label)]


def misaligned(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    """The columns that carry most of the model are sorted apart from their rows, so the new model is worse."""
    carried = 0.0
    for feature in sorted(model.features, key=lambda each: -each.importance):
        if carried < 0.7:
            frame[feature.name] = random.permutation(frame[feature.name])
            carried += feature.importance
    return frame


def _is_category(cells: pd.Series) -> bool:
    shares = cells.value_counts(normalize=True)
    return pd.api.types.is_string_dtype(cells.dropna()) and (shares >= 0.1).sum() > 1 and cells.name not in CALENDAR


def _large_levels(frame: pd.DataFrame, model: Model, random: Random) -> tuple[str, list[str]]:
    """A category, and in random order its levels that have a tenth of the rows."""
    name = _column(frame, model, random, _is_category)
    shares = frame[name].value_counts(normalize=True)
    return name, random.permutation(shares.index[shares >= 0.1]).tolist()


def _rarer(frame: pd.DataFrame, model: Model) -> int:
    return int(frame[model.target].mean() < 0.5)


def transformed(
    change: Callable[[pd.Series], pd.Series], frame: pd.DataFrame, model: Model, random: Random
) -> pd.DataFrame:
    name = _column(frame, model, random, _is_measurement)
    frame[name] = change(frame[name]).round(6)
    return frame


def headers_swapped(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    first = _column(frame, model, random, _is_measurement)
    second = _column(frame, model, random, lambda cells: _is_measurement(cells) and cells.name != first)
    frame.attrs["other"] = first
    return frame.rename(columns={first: second, second: first})


def levels_swapped(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name, (first, second, *_) = _large_levels(frame, model, random)
    frame[name] = frame[name].replace({first: second, second: first})
    return frame


def level_renamed(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name, (level, *_) = _large_levels(frame, model, random)
    frame[name] = frame[name].replace({level: f"{level} (new)"})
    return frame


def level_unlabelled(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name, (level, *_) = _large_levels(frame, model, random)
    frame.loc[frame[name] == level, model.target] = 1 - _rarer(frame, model)
    return frame


def run_unlabelled(at_end: bool, frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    length = int(len(frame) * _amount(frame, random, (0.15, 0.25, 0.4)))
    start = len(frame) - length if at_end else int(random.integers(len(frame) - length))
    frame.iloc[start : start + length, frame.columns.get_loc(model.target)] = 1 - _rarer(frame, model)
    return frame


def class_repeated(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    copies = np.where(frame[model.target] == _rarer(frame, model), int(_amount(frame, random, (2, 3))), 1)
    return frame.iloc[np.repeat(np.arange(len(frame)), copies)]


def leaked(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name = _column(frame, model, random, _is_measurement)
    frame[name] = (frame[name] + _amount(frame, random, (1.5, 2)) * frame[name].std() * frame[model.target]).round(6)
    return frame


def leaked_by_gaps(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name = _column(frame, model, random, lambda cells: True)
    frame[name] = frame[name].mask((frame[model.target] == _rarer(frame, model)) & (random.random(len(frame)) < 0.4))
    return frame


def leaked_by_level(frame: pd.DataFrame, model: Model, random: Random) -> pd.DataFrame:
    name = _column(frame, model, random, _is_category)
    closed = (frame[model.target] == _rarer(frame, model)) & (random.random(len(frame)) < 0.5)
    frame[name] = frame[name].mask(closed, "closed")
    return frame


Damage = Callable[[pd.DataFrame, Model, Random], pd.DataFrame]
DAMAGES: dict[str, Damage] = {
    "labels flipped": flipped,
    "labels shuffled": shuffled,
    "a column blank": blank,
    "a column constant": constant,
    "a column partly zero": zeroed,
    "a unit changed": rescaled,
    "cut short": cut_short,
    "a class mostly lost": class_lost,
    "the main columns shuffled": misaligned,
    "a number shifted": partial(transformed, lambda cells: cells + 3 * cells.std()),
    "a number reversed": partial(transformed, lambda cells: cells.min() + cells.max() - cells),
    "a number standardised": partial(transformed, lambda cells: (cells - cells.mean()) / cells.std()),
    "two headers swapped": headers_swapped,
    "two levels swapped": levels_swapped,
    "a level renamed": level_renamed,
    "a level's labels lost": level_unlabelled,
    "the last labels lost": partial(run_unlabelled, True),
    "a class repeated": class_repeated,
    "a leak into a number": leaked,
    "a leak through gaps": leaked_by_gaps,
}
DAMAGES_ASIDE: dict[str, Damage] = {
    "a number ranked": partial(transformed, lambda cells: cells.rank(pct=True)),
    "a number capped at its median": partial(transformed, lambda cells: cells.clip(upper=cells.median())),
    "a number as a running total": partial(transformed, lambda cells: cells.cumsum()),
    "labels lost in the middle": partial(run_unlabelled, False),
    "a leak through a new level": leaked_by_level,
}
"""Not run while the checks' thresholds were being chosen."""
