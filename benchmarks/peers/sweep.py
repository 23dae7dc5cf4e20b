"""What the sweep's calls are compared with. Each job starts from the file."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from firthmodels import FirthLogisticRegression
from glum import GeneralizedLinearRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import cross_validate

from benchmarks.harness.timing import best_time
from benchmarks.peers.fitters import as_dense, as_tabmat
from benchmarks.peers.reading import TARGET, read


def _dates(frame: pd.DataFrame) -> object:
    return pd.to_datetime(frame["promised_on"]) - pd.to_datetime(frame["ordered_at"], format="%d/%m/%Y %H:%M")


def _cross_validated(frame: pd.DataFrame) -> object:
    model, matrix = LogisticRegression(C=np.inf, solver="newton-cholesky"), as_dense(frame)
    return cross_validate(model, matrix, frame[TARGET], cv=5), model.fit(matrix, frame[TARGET])


def _tuned_ridge(frame: pd.DataFrame) -> object:
    return LogisticRegressionCV(solver="newton-cholesky", scoring="neg_log_loss").fit(as_dense(frame), frame[TARGET])


def _lasso(frame: pd.DataFrame) -> object:
    model = GeneralizedLinearRegressor(family="binomial", alpha=1 / len(frame), l1_ratio=1)
    return model.fit(as_tabmat(frame), frame[TARGET])


def _boosting(frame: pd.DataFrame) -> object:
    model = HistGradientBoostingClassifier(learning_rate=0.05, max_leaf_nodes=12, max_iter=600, early_stopping=True)
    return model.fit(frame.drop(columns=TARGET), frame[TARGET])


JOBS: dict[str, Callable[[pd.DataFrame], object]] = {
    "reading": lambda frame: frame,
    "reading_dates": _dates,
    "cross_validated": _cross_validated,
    "firth": lambda frame: FirthLogisticRegression().fit(as_dense(frame), frame[TARGET]),
    "tuned_ridge": _tuned_ridge,
    "lasso": _lasso,
    "boosting": _boosting,
}


def time_jobs(
    jobs: Sequence[tuple[str, str, dict[str, Any]]], categories: Sequence[str], runs: int, budget: float
) -> list[float]:
    """The seconds of each job, given by its name, its file and the options for reading that."""
    warnings.simplefilter("ignore")

    def carry_out(name: str, file: str, options: dict[str, Any]) -> object:
        return JOBS[name](read(file, categories, **options))

    return [best_time(partial(carry_out, *job), runs, lambda _: None, budget) for job in jobs]
