"""Gradient boosting and the Explainable Boosting Machine, trained on one file and scored on another."""

import signal
import time
import warnings
from typing import Any

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss


def boosting_loss(train: str, test: str, target: str) -> float:
    model = HistGradientBoostingClassifier(
        learning_rate=0.05, max_leaf_nodes=12, max_iter=600, early_stopping=True, random_state=0
    )
    return _fit_and_score(model, train, test, target)["loss"]


def explainable(train: str, test: str, target: str, jobs: int, limit: float) -> dict[str, float] | None:
    """With its default settings. None if it has not finished within `limit` seconds."""
    from interpret.glassbox import ExplainableBoostingClassifier  # only its own environment has it

    def stop(*_: object) -> None:
        raise TimeoutError

    warnings.simplefilter("ignore")
    signal.signal(signal.SIGALRM, stop)
    try:
        return _fit_and_score(ExplainableBoostingClassifier(n_jobs=jobs), train, test, target, limit)
    except TimeoutError:
        return None


def _fit_and_score(model: Any, train: str, test: str, target: str, limit: float = 0) -> dict[str, float]:
    known, unseen = pd.read_parquet(train), pd.read_parquet(test)
    for name in known.select_dtypes(exclude="number"):
        known[name] = known[name].astype("category")
        unseen[name] = unseen[name].where(unseen[name].isin(known[name])).astype(known[name].dtype)
    outcome, start = known.pop(target), time.perf_counter()
    signal.setitimer(signal.ITIMER_REAL, limit)
    model.fit(known, outcome)
    signal.setitimer(signal.ITIMER_REAL, 0)
    seconds, outcome = time.perf_counter() - start, unseen.pop(target)
    return {"loss": float(log_loss(outcome, model.predict_proba(unseen)[:, 1])), "seconds": seconds}
