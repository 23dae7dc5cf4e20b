"""Gradient boosting and the Explainable Boosting Machine, trained on one file and scored on another."""

import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss


class OutOfTime(BaseException):
    """Not an Exception, which the EBM would catch and go on."""


def boosting_losses(splits: list[list[str]], target: str) -> list[float]:
    model = HistGradientBoostingClassifier(
        learning_rate=0.05, max_leaf_nodes=12, max_iter=600, early_stopping=True, random_state=0
    )
    return [_fit_and_score(model, train, test, target)["loss"] for train, test in splits]


def catboost(train: str, test: str, target: str) -> dict[str, float]:
    """With its default settings, on one thread. The seconds are those of the CPU, for the bare fit."""
    from catboost import CatBoostClassifier  # only its own environment has it

    known, unseen = pd.read_parquet(train), pd.read_parquet(test)
    words = list(known.select_dtypes(exclude="number"))
    known, unseen = (each.fillna(dict.fromkeys(words, "")) for each in (known, unseen))
    model = CatBoostClassifier(cat_features=words, thread_count=1, verbose=False, allow_writing_files=False)
    outcome, start = known.pop(target), time.process_time()
    model.fit(known, outcome)
    seconds, outcome = time.process_time() - start, unseen.pop(target)
    return {"loss": float(log_loss(outcome, model.predict_proba(unseen)[:, 1])), "seconds": seconds}


def explainable(train: str, test: str, target: str, jobs: int, limit: float) -> dict[str, float] | None:
    """With its default settings. None if it has not finished within `limit` seconds: of CPU, for one job."""
    from interpret.glassbox import ExplainableBoostingClassifier  # only its own environment has it

    def stop(*_: object) -> None:
        raise OutOfTime

    warnings.simplefilter("ignore")
    timer, alarm = (signal.ITIMER_PROF, signal.SIGPROF) if jobs == 1 else (signal.ITIMER_REAL, signal.SIGALRM)
    signal.signal(alarm, stop)
    if jobs > 1:  # starts its workers and their imports, off the clock
        ExplainableBoostingClassifier(n_jobs=jobs, max_rounds=1).fit([[row] for row in range(40)], [0, 1] * 20)
    try:
        model = ExplainableBoostingClassifier(n_jobs=jobs)
        return _fit_and_score(model, train, test, target, partial(_limited, timer, limit))
    except OutOfTime:
        return None


@contextmanager
def _limited(timer: int, seconds: float) -> Iterator[None]:
    signal.setitimer(timer, seconds)
    yield
    signal.setitimer(timer, 0)


def _fit_and_score(model: Any, train: str, test: str, target: str, limit: Any = nullcontext) -> dict[str, float]:
    known, unseen = pd.read_parquet(train), pd.read_parquet(test)
    for name in known.select_dtypes(exclude="number"):
        known[name] = known[name].astype("category")
        unseen[name] = unseen[name].where(unseen[name].isin(known[name])).astype(known[name].dtype)
    outcome, start = known.pop(target), time.perf_counter()
    with limit():
        model.fit(known, outcome)
    seconds, outcome = time.perf_counter() - start, unseen.pop(target)
    return {"loss": float(log_loss(outcome, model.predict_proba(unseen)[:, 1])), "seconds": seconds}
