"""What goes wrong with exports. Each damage changes a copy of a sound table, by an amount drawn at random."""

from collections.abc import Callable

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


DAMAGES: dict[str, Callable[[pd.DataFrame, Model, Random], pd.DataFrame]] = {
    "labels flipped": flipped,
    "labels shuffled": shuffled,
    "a column blank": blank,
    "a column constant": constant,
    "a column partly zero": zeroed,
    "a unit changed": rescaled,
    "cut short": cut_short,
    "a class mostly lost": class_lost,
    "the main columns shuffled": misaligned,
}
