"""dask-ml on the same cluster and files, and the optimum by scikit-learn."""

import time
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import pyarrow.parquet as pq
from dask_ml.linear_model import LogisticRegression
from distributed import wait
from scipy.special import expit
from sklearn import linear_model

from benchmarks.harness.clusters import cluster
from benchmarks.harness.sources import design_matrix, outcomes, width
from benchmarks.harness.timing import ACCURACY, largest_error

TOLERANCES = {"newton": (1e-1, 1e-2, 1e-3, 1e-4, 1e-6), "lbfgs": (1e-12,)}
"""lbfgs stops on the change in the loss before it reaches any useful tolerance, so only a tight one is tried."""
MALLOC = {"MALLOC_TRIM_THRESHOLD_": 32 << 20, "MALLOC_MMAP_THRESHOLD_": 16 << 20}
"""What Oddsmith sets on its workers, in place of Dask's slower default."""


def _files(folder: str) -> list[Path]:
    return sorted(Path(folder).glob("*.parquet"))


def write_optimum(folder: str, categories: bool, path: str) -> None:
    """The maximum-likelihood probabilities of the first file's rows."""
    files = _files(folder)
    matrix = np.concatenate([design_matrix(file, categories) for file in files])
    model = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12, fit_intercept=False)
    model.fit(matrix, np.concatenate(list(map(outcomes, files))))
    np.save(path, model.predict_proba(design_matrix(files[0], categories))[:, 1])


def race(folder: str, categories: bool, optimum: str, known: list[Any] | None, runs: int) -> dict[str, Any]:
    """The fastest accurate solver and tolerance, unless they are `known`, with its seconds in all and for the fit."""
    files = _files(folder)
    first, expected = design_matrix(files[0], categories), np.load(optimum)
    results = []
    variables = "distributed.nanny.pre-spawn-environ"
    with dask.config.set({variables: dask.config.get(variables) | MALLOC}), cluster():
        _fit(files[:2], categories, "newton", 1e3)  # the workers import and compile
        for solver, tolerances in ({known[0]: known[1:] * runs} if known else TOLERANCES).items():
            for tolerance in tolerances:
                coefficients, seconds, fitting = _fit(files, categories, solver, tolerance)
                if largest_error(expit(first @ coefficients), expected) <= ACCURACY:
                    results.append({"settings": [solver, tolerance], "seconds": seconds, "fitting": fitting})
                    if not known:
                        break
    return min(results, key=lambda result: result["seconds"])


def _fit(files: list[Path], categories: bool, solver: str, tolerance: float) -> tuple[np.ndarray, float, float]:
    start = time.perf_counter()
    blocks, targets = [], []
    for file in files:
        rows = pq.read_metadata(file).num_rows
        blocks.append(da.from_delayed(dask.delayed(design_matrix)(file, categories), (rows, width(categories)), float))
        targets.append(da.from_delayed(dask.delayed(outcomes)(file), (rows,), float))
    matrix, outcome = dask.persist(da.concatenate(blocks), da.concatenate(targets))
    wait([matrix, outcome])
    loaded = time.perf_counter()
    model = LogisticRegression(
        C=1e30, solver=solver, tol=tolerance, fit_intercept=False, solver_kwargs={"normalize": False}
    ).fit(matrix, outcome)
    end = time.perf_counter()
    return model.coef_, end - start, end - loaded
