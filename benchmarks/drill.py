"""Weekly retrains, each preceded by a damaged export: how many of those are held back, and how many sound ones pass."""

import gc
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.business_tables import DATA, NINE, OTHERS, TARGET
from benchmarks.harness.damage import DAMAGES, DAMAGES_ASIDE, CannotDamage, Damage
from benchmarks.harness.report import ABSENT, Results
from benchmarks.harness.tables import all_flights
from benchmarks.harness.timing import Mode
from oddsmith.api.http.uploads import Upload
from oddsmith.api.planning import plan_training
from oddsmith.api.pool import tasks
from oddsmith.api.settings import Settings
from oddsmith.cells import Column
from oddsmith.deployment.compatibility import incompatibilities
from oddsmith.errors import InvalidInput
from oddsmith.schemas.model import Model
from oddsmith.schemas.options import TrainOptions
from oddsmith.schemas.service import AliasUpdate
from oddsmith.scoring.predictor import Predictor
from oddsmith.store import open_blobs
from oddsmith.store.ids import new_id
from oddsmith.tables import Body, Table

ALIAS = "drill"
WEEKS = 24
"""For a table that has no dates."""
DEVELOPMENT = ("ecommerce_shipping", "telco_churn", "bank_marketing", "credit_default", "german_credit")
ASIDE = ("adult", "hr_attrition", "bank_personal_loan", "titanic", "scms_delivery", "dataco")
"""Not run while the checks' thresholds were being chosen."""
CHANGES: list[dict[str, Any]] = [
    {"fp_cost": 1, "fn_cost": 4},
    {"maximize": "f1"},
    {"threshold": 0.3},
    {"method": "penalized"},
    {"folds": 3},
]
"""Every fifth week, the retrain takes the next of these."""

HARMLESS = 0.02
"""A damaged export's model does no harm if its probabilities are on average this near those of the sound export's."""
FATES = ("stopped", "harmless", "harmful")

Exports = Iterator[pd.DataFrame]


@dataclass
class Tally:
    sound: Counter[bool] = field(default_factory=Counter)
    """By whether it went live."""
    damaged: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By kind, and fate."""
    mistakes: list[str] = field(default_factory=list)
    seconds: Counter[str] = field(default_factory=Counter)


def flight_exports(window: int | None) -> Exports:
    """The flights of the last `window` weeks, or of the year so far. From July, a new carrier flies a tenth of them."""
    raw = all_flights().dropna(subset="arr_delay")
    departure = pd.to_datetime(raw[["year", "month", "day", "hour", "minute"]])
    flights = raw[["month", "carrier", "origin", "dest", "distance", "air_time"]].assign(
        departure=departure, **{TARGET: (raw.arr_delay > 15).astype(int)}
    )
    flights.loc[(raw.month >= 7) & (raw.flight % 10 == 0), "carrier"] = "NEW"
    flights = flights.sort_values("departure")
    week = (flights.departure.dt.dayofyear - 1) // 7
    for last in range(window or 4, 53):
        yield flights[(week < last) & (week >= last - (window or last))]


def table_exports(make: Callable[[], pd.DataFrame], growing: bool, seed: int) -> Exports:
    """Half of the shuffled rows to begin with. Each week adds some and, unless the window grows, drops as many."""
    frame = make().sample(frac=1, random_state=seed)
    half = len(frame) // 2
    for week in range(WEEKS + 1):
        added = half * week // WEEKS
        yield frame.iloc[0 if growing else added : half + added]


def seasonal_exports(make: Callable[[], pd.DataFrame], seed: int) -> Exports:
    """With columns that come and go over a year, and have no effect on the outcome."""
    random = np.random.default_rng(seed)
    for week, export in enumerate(table_exports(make, False, seed)):
        count, release = len(export), week // 3
        temperature = random.normal(12 - 10 * np.cos(2 * np.pi * week / WEEKS), 6, count)
        yield export.assign(
            temperature=temperature.round(1),
            snow=np.where(temperature < 3, random.gamma(2, 2, count), 0).round(1),
            campaign=random.choice([f"{name} {week // 2}" for name in ("mail", "search", "video")], count),
            promotion=(random.random(count) < 0.15 * (week % 6 < 3)).astype(int),
            version=random.choice([f"v{release}", f"v{release + 1}"], count, p=[0.2, 0.8]),
        )


def shopper_exports() -> Exports:
    """A shop's sessions in the order of the year, 4,000 at a time."""
    frame = pd.read_csv(DATA / "online_shoppers.csv").rename(columns={"Revenue": TARGET, "Month": "month"})
    for start in range(0, len(frame) - 4000, 340):
        yield frame.iloc[start : start + 4000].astype({TARGET: int})


def replay(exports: Exports, seed: int, damages: dict[str, Damage]) -> Tally:
    """A damaged export that passes is counted and not deployed. A sound one that is held back stays so."""
    random, tally = np.random.default_rng(seed), Tally()
    with tempfile.TemporaryDirectory() as folder:
        open_blobs(folder, create=True)
        context = tasks.Context(Settings(store=folder), lambda _: None)

        def train(frame: pd.DataFrame, clock: str = "", **options: Any) -> tasks.TrainedReply:
            upload = Upload(Body(frame.to_csv(index=False).encode(), "text/csv"), [], "")
            gc.freeze()  # As in a pool's process, collections skip what was there before the task.
            start = time.process_time()
            reply = tasks.train(context, plan_training(context.store, TrainOptions(**options), ()), upload, new_id())
            tally.seconds[clock] += time.process_time() - start
            return reply

        def deploy(model_id: str) -> Model:
            context.store.aliases.move(ALIAS, AliasUpdate(model=model_id), incompatibilities)
            return context.store.models.load(model_id).file.model

        def answers(model_id: str, frame: pd.DataFrame) -> np.ndarray:
            predictor = Predictor(context.store.models.load(model_id).file)
            cells = pa.Table.from_pandas(frame)
            table = Table([Column(name, cells[name]) for name in frame], len(frame))
            return predictor.probabilities(predictor.checked_table(table, predictor.file.model.options))

        serving = deploy(train(next(exports), target=TARGET).id)
        for week, export in enumerate(exports, 1):
            kind, damaged = _damaged(export, serving, random, damages)
            fate = "stopped"
            with suppress(InvalidInput):
                if not _objections(passed := train(damaged, like=ALIAS, alias=ALIAS)):
                    harm = np.abs(answers(passed.id, export) - answers(train(export, like=ALIAS).id, export)).mean()
                    fate = "harmless" if harm < HARMLESS else "harmful"
                    mistake = f"week {week}: passed with {kind} {damaged.attrs}, and moved answers by {harm:.3f}"
                    tally.mistakes += [mistake] * (fate == "harmful")
            tally.damaged[kind, fate] += 1

            change = {} if week % 5 else CHANGES[week // 5 % len(CHANGES)]
            if timed := week % 4 == 0:
                train(export, "without an alias", like=ALIAS, **change)
            reply = train(export, "checked" if timed else "", like=ALIAS, alias=ALIAS, **change)
            tally.sound[not _objections(reply)] += 1
            tally.mistakes += [f"week {week}: {objection}" for objection in _objections(reply)]
            serving = serving if _objections(reply) else deploy(reply.id)
    return tally


def _damaged(
    export: pd.DataFrame, serving: Model, random: np.random.Generator, damages: dict[str, Damage]
) -> tuple[str, pd.DataFrame]:
    while True:
        kind = str(random.choice(list(damages)))
        try:
            return kind, damages[kind](export.copy(), serving, random)
        except CannotDamage:
            continue


def _objections(reply: tasks.TrainedReply) -> list[str]:
    return [*reply.conflicts, *(fault["detail"] for fault in reply.faults)]


def scenarios(names: tuple[str, ...], seed: int) -> dict[str, Callable[[], Exports]]:
    tables = {table.name: table for table in (*NINE, *OTHERS)}
    return {
        f"{name}, {('sliding', 'growing')[at % 2]}": partial(table_exports, tables[name].make, at % 2 == 1, seed)
        for at, name in enumerate(names)
    }


FLIGHTS = {
    "flights, the year so far": partial(flight_exports, None),
    "flights, four weeks": partial(flight_exports, 4),
    "flights, one week": partial(flight_exports, 1),
}


SEASONS = {
    "online_shoppers, in order": shopper_exports,
    "telco_churn, with seasons": partial(seasonal_exports, NINE[1].make, 0),
}


def run(mode: Mode) -> Iterator[Results]:
    chosen = scenarios(DEVELOPMENT[:2], 0) if mode.quick else FLIGHTS | SEASONS | scenarios(DEVELOPMENT + ASIDE, 0)
    damages = DAMAGES | DAMAGES_ASIDE
    yield from results(
        {title: replay(exports(), seed, damages) for seed, (title, exports) in enumerate(chosen.items())}
    )


def results(tallies: dict[str, Tally]) -> Iterator[Results]:
    total = Tally()
    for tally in tallies.values():
        total = Tally(total.sound + tally.sound, total.damaged + tally.damaged, [], total.seconds + tally.seconds)

    def fates(tally: Tally, kinds: Collection[str]) -> list[str]:
        return [str(sum(tally.damaged[kind, fate] for kind in kinds)) for fate in FATES]

    rows = [
        (
            title,
            *fates(tally, DAMAGES | DAMAGES_ASIDE),
            _share(tally.sound[True], tally.sound[False]),
            f"{tally.seconds['checked'] / tally.seconds['without an alias'] - 1:+.0%}",
        )
        for title, tally in (tallies | {"All": total}).items()
    ]
    note = "CPU time is that of a checked retrain over the same training without an alias, every fourth week."
    headings = ("Damaged, stopped", "Passed, harmless", "Passed, harmful")
    yield Results("The retrain drill", ("Table", *headings, "Sound, went live", "CPU time"), rows, note)
    for title, kinds in (("By kind of damage", DAMAGES), ("By kind of damage that was set aside", DAMAGES_ASIDE)):
        by_kind = [*((kind, *fates(total, [kind])) for kind in kinds), ("All", *fates(total, kinds))]
        yield Results(title, ("Damage", *headings), by_kind)
    if mistakes := [(title, mistake) for title, tally in tallies.items() for mistake in tally.mistakes]:
        yield Results("Each mistake", ("Table", "What happened"), mistakes)


def _share(right: int, wrong: int) -> str:
    return f"{right} of {right + wrong} ({right / (right + wrong):.1%})" if right + wrong else ABSENT
