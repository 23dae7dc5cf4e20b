"""The accuracy of terms=flexible: log loss on held-out rows, through the HTTP API, beside two kinds of boosting."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any
from zlib import crc32

import pandas as pd
from sklearn.metrics import log_loss

from benchmarks.business_tables import NINE, OTHERS, TARGET, BusinessTable
from benchmarks.harness.environments import NUMERICS, Environment
from benchmarks.harness.report import ABSENT, Results
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.tables import kept
from benchmarks.harness.timing import Mode

INTERPRET = Environment("interpret", (*NUMERICS, "pyarrow==27.0.0", "interpret-core==0.7.8"))
SPLITS = 5
EBM_SECONDS = 300
HEADINGS = ["Table", "Linear", "Flexible", "Boosting", "÷ linear", "÷ boosting", "Flexible, split 0", "EBM", "÷ EBM"]
NOTE = f"""Log loss on a stratified 25% holdout, averaged over {SPLITS} splits; lower is better. Boosting is
scikit-learn's HistGradientBoosting (learning rate 0.05, 12 leaves, up to 600 trees, early stopping). EBM is
InterpretML's Explainable Boosting Machine with its defaults, on the first split, stopped after {EBM_SECONDS} s of
CPU. The aims are a geometric mean of 1.00 or less against boosting, and no table above 1.02 against the linear
model."""


def run(mode: Mode) -> Iterator[Results]:
    with oddsmith() as server:
        yield _results("Flexible terms on nine tables", NINE[5:7] if mode.quick else NINE, server, mode, ebm=True)
        yield _results("Flexible terms on other tables", OTHERS[:1] if mode.quick else OTHERS, server, mode, ebm=False)


def train(server: Server, file: Path, terms: str) -> Any:
    return server.post("/train", file, target=TARGET, terms=terms, folds=0)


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
    answer = server.post(f"/models/{train(server, known, terms)['id']}/predict", unseen)
    return float(log_loss(pd.read_parquet(unseen)[TARGET], answer["probabilities"]))


def boosting_losses(splits: Sequence[tuple[Path, Path]]) -> Any:
    call = "benchmarks.peers.boosting.boosting_losses"
    return _remembered("boostings", splits[-1][0], lambda: INTERPRET.call(call, splits=splits, target=TARGET))


def ebm_loss(known: Path, unseen: Path) -> float | None:
    found = _remembered("ebm", known, lambda: race_ebm(known, unseen, jobs=1, limit=EBM_SECONDS))
    return found and found["loss"]


def race_ebm(known: Path, unseen: Path, jobs: int, limit: float) -> Any:
    call = "benchmarks.peers.boosting.explainable"
    return INTERPRET.call(call, train=known, test=unseen, target=TARGET, jobs=jobs, limit=limit)


def _remembered(peer: str, known: Path, measure: Callable[[], Any]) -> Any:
    """A peer's loss depends only on its version and the split, so it is measured once."""
    name = f"{known.stem}-{peer}-{crc32(' '.join(INTERPRET.pins).encode()):x}.json"
    return json.loads(kept(name, lambda path: path.write_text(json.dumps(measure()))).read_text())
