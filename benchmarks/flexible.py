"""The accuracy of terms=flexible: log loss on held-out rows, through the HTTP API, beside three kinds of boosting."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any
from zlib import crc32

import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.business_tables import FOUR, NINE, OTHERS, TARGET, BusinessTable
from benchmarks.harness.environments import NUMERICS, Environment
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.tables import kept
from benchmarks.harness.timing import Mode

INTERPRET = Environment("interpret", (*NUMERICS, "pyarrow==27.0.0", "interpret-core==0.7.8"))
CATBOOST = Environment("catboost", (*NUMERICS, "pyarrow==27.0.0", "catboost==1.2.10"))
SPLITS = 5
EBM_SECONDS = 300
HEADINGS = ["Table", "Linear", "Flexible", "Boosting", "÷ linear", "÷ boosting", "Flexible, split 0", "EBM", "÷ EBM"]
NOTE = f"""Log loss on a stratified 25% holdout, averaged over {SPLITS} splits; lower is better. Boosting is
scikit-learn's HistGradientBoosting (learning rate 0.05, 12 leaves, up to 600 trees, early stopping). EBM is
InterpretML's Explainable Boosting Machine with its defaults, on the first split, stopped after {EBM_SECONDS} s of
CPU. The aims are a geometric mean of 1.00 or less against boosting, and no table above 1.02 against the linear
model."""
CATBOOST_NOTE = """Log loss on a stratified 25% holdout. Times are of the CPU, on one core: the whole POST /train of a
Parquet file with folds=0, against the bare fit of CatBoost with its defaults. The aims are a geometric mean of 0.99 or
less, no table above 1.05, and 10 times the speed."""


def run(mode: Mode) -> Iterator[Results]:
    with oddsmith(core=0) as server:
        tables, splits = (NINE[5:7], 1) if mode.quick else (NINE + FOUR, SPLITS)
        yield _against_catboost(f"13 tables, over {SPLITS} splits", tables, splits, server, mode)
        yield _against_catboost("other tables, on one split", OTHERS[:1] if mode.quick else OTHERS, 1, server, mode)
    with oddsmith() as server:
        yield _results("Flexible terms on nine tables", NINE[5:7] if mode.quick else NINE, server, mode, ebm=True)
        yield _results("Flexible terms on other tables", OTHERS[:1] if mode.quick else OTHERS, server, mode, ebm=False)


def train(server: Server, file: Path, terms: str, **options: object) -> Any:
    return server.post("/train", file, target=TARGET, terms=terms, folds=0, **options)


def _against_catboost(title: str, tables: Sequence[BusinessTable], count: int, server: Server, mode: Mode) -> Results:
    train(server, tables[0].split(0)[0], "flexible")  # so that its imports are off the clock
    rows, ratios = [], []
    for table in tables:
        splits = [table.split(seed) for seed in range(count)]
        loss, seconds = _means([flexible_fit(server, table, *split) for split in splits])
        if mode.ours:
            rows.append([table.name, _shown(loss), ABSENT, ABSENT, duration(seconds), ABSENT, ABSENT])
            continue
        their_loss, their_seconds = _means([catboost_fit(*split) for split in splits])
        ratios.append((loss / their_loss, their_seconds / seconds))
        times = [duration(seconds), duration(their_seconds), ratio(their_seconds, seconds)]
        rows.append([table.name, *map(_shown, (loss, their_loss, loss / their_loss)), *times])
    if ratios:
        losses, speeds = map(geometric_mean, zip(*ratios, strict=True))
        rows.append(["geometric mean", "", "", _shown(losses), "", "", ratio(speeds, 1)])
    headings = ["Table", "Flexible", "CatBoost", "÷ CatBoost", "Flexible, time", "CatBoost, time", "Speed"]
    return Results(f"Flexible terms beside CatBoost on {title}", headings, rows, CATBOOST_NOTE)


def _means(fits: Sequence[dict[str, float]]) -> tuple[float, float]:
    return fmean(each["loss"] for each in fits), fmean(each["seconds"] for each in fits)


def flexible_fit(server: Server, table: BusinessTable, known: Path, unseen: Path) -> dict[str, float]:
    codes = list(pd.read_parquet(unseen).columns.drop(TARGET)) if table.codes else []
    start = server.cpu_seconds()
    model = train(server, known, "flexible", categorical=codes)
    seconds = server.cpu_seconds() - start
    return {"loss": _loss(server, model, unseen), "seconds": seconds}


def _results(title: str, tables: Sequence[BusinessTable], server: Server, mode: Mode, *, ebm: bool) -> Results:
    rows, ratios = [], []
    for table in tables:
        splits = [table.split(seed) for seed in range(1 if mode.quick else SPLITS)]
        linear, flexible = ([_our_loss(server, *split, terms) for split in splits] for terms in ("linear", "flexible"))
        boosting = None if mode.ours else fmean(boosting_losses(splits))
        explainable = ebm_loss(*splits[0]) if ebm and not (mode.ours or mode.quick) else None
        ours = fmean(flexible)
        against = [ours / fmean(linear), boosting and ours / boosting, explainable and flexible[0] / explainable]
        figures = [fmean(linear), ours, boosting, *against[:2], flexible[0], explainable, against[2]]
        rows.append([table.name, *map(_shown, figures)])
        ratios.append(against)
    means = [_shown(geometric_mean(filter(None, each)) if any(each) else None) for each in zip(*ratios, strict=True)]
    rows.append(["geometric mean", "", "", "", *means[:2], "", "", means[2]])
    width = len(HEADINGS) if ebm else -3
    return Results(title, HEADINGS[:width], [row[:width] for row in rows], NOTE if ebm else "")


def _shown(figure: float | None) -> str:
    return ABSENT if figure is None else f"{figure:.3f}"


def _our_loss(server: Server, known: Path, unseen: Path, terms: str) -> float:
    return _loss(server, train(server, known, terms), unseen)


def _loss(server: Server, model: Any, unseen: Path) -> float:
    answer = server.post(f"/models/{model['id']}/predict", unseen)
    return float(log_loss(pd.read_parquet(unseen)[TARGET], answer["probabilities"]))


def boosting_losses(splits: Sequence[tuple[Path, Path]]) -> Any:
    call = "benchmarks.peers.boosting.boosting_losses"
    return _remembered(
        "boostings", INTERPRET, splits[-1][0], lambda: INTERPRET.call(call, splits=splits, target=TARGET)
    )


def catboost_fit(known: Path, unseen: Path) -> Any:
    call = partial(CATBOOST.call, "benchmarks.peers.boosting.catboost", train=known, test=unseen, target=TARGET)
    return _remembered("catboost", CATBOOST, known, call)


def ebm_loss(known: Path, unseen: Path) -> float | None:
    found = _remembered("ebm", INTERPRET, known, lambda: race_ebm(known, unseen, jobs=1, limit=EBM_SECONDS))
    return found and found["loss"]


def race_ebm(known: Path, unseen: Path, jobs: int, limit: float) -> Any:
    call = "benchmarks.peers.boosting.explainable"
    return INTERPRET.call(call, train=known, test=unseen, target=TARGET, jobs=jobs, limit=limit)


def _remembered(peer: str, environment: Environment, known: Path, measure: Callable[[], Any]) -> Any:
    """A peer's loss depends only on its version and the split, so it is measured once."""
    name = f"{known.stem}-{peer}-{crc32(' '.join(environment.pins).encode()):x}.json"
    return json.loads(kept(name, lambda path: path.write_text(json.dumps(measure()))).read_text())
