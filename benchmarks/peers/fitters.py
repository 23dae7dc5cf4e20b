"""The peers' solvers, each on the input that suits it, and the search for their fastest accurate settings."""

import multiprocessing
import signal
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Literal

import numpy as np
import pandas as pd
import tabmat
from glum import GeneralizedLinearRegressor
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from statsmodels.discrete.discrete_model import Logit

from benchmarks.harness.timing import ACCURACY, best_time, largest_error, require_close
from benchmarks.peers.reading import TARGET, read

TOLERANCES = [10.0**-power for power in range(2, 13)]
MOST_DENSE_BYTES = 2e9
PATIENCE = 2.5
"""A solver is stopped once it has taken this many times as long as the fastest so far."""
SHORTEST_LIMIT, LONGEST_LIMIT = 2.0, 30.0

Probabilities = Callable[[], np.ndarray]


def raw(frame: pd.DataFrame) -> np.ndarray:
    return frame.drop(columns=TARGET).select_dtypes("number").to_numpy(float)


def standardised(frame: pd.DataFrame, order: Literal["C", "F"] = "F") -> np.ndarray:
    numbers = raw(frame)
    numbers = np.subtract(numbers, numbers.mean(axis=0), order=order)
    numbers /= np.sqrt(np.einsum("ij,ij->j", numbers, numbers) / len(numbers))
    return numbers


def as_sparse(frame: pd.DataFrame) -> sparse.csr_array:
    """One-hot, without each category's commonest level."""
    blocks = [sparse.csr_array(standardised(frame))]
    for _, column in frame.select_dtypes("category").items():
        codes = column.cat.codes.to_numpy(np.int32)
        counts = np.bincount(codes)
        one_hot = sparse.csr_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1, dtype=np.int32)))
        blocks.append(one_hot[:, np.flatnonzero(np.arange(len(counts)) != counts.argmax())])
    return sparse.hstack(blocks, format="csr")


def as_dense(frame: pd.DataFrame) -> np.ndarray:
    """By rows, or scikit-learn would copy it."""
    return as_sparse(frame).toarray() if _level_count(frame) else standardised(frame, "C")


def as_dense_with_ones(frame: pd.DataFrame) -> np.ndarray:
    return np.column_stack([np.ones(len(frame)), as_dense(frame) if _level_count(frame) else standardised(frame)])


def as_tabmat(frame: pd.DataFrame, numbers: Callable[[pd.DataFrame], np.ndarray] = standardised) -> tabmat.MatrixBase:
    """glum's own matrix, in which categories stay codes."""
    dense = tabmat.DenseMatrix(numbers(frame))
    coded = [tabmat.CategoricalMatrix(column, drop_first=True) for _, column in frame.select_dtypes("category").items()]
    return tabmat.SplitMatrix([dense, *coded]) if coded else dense


def _level_count(frame: pd.DataFrame) -> int:
    return sum(len(column.cat.categories) for _, column in frame.select_dtypes("category").items())


def _scikit_learn(solver: str) -> Callable[[Any, np.ndarray, float], Probabilities]:
    def fit(matrix: Any, outcome: np.ndarray, tolerance: float) -> Probabilities:
        model = LogisticRegression(C=np.inf, solver=solver, tol=tolerance, max_iter=100_000).fit(matrix, outcome)
        return lambda: model.predict_proba(matrix)[:, 1]

    return fit


def _glum(matrix: Any, outcome: np.ndarray, tolerance: float) -> Probabilities:
    model = GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=tolerance).fit(matrix, outcome)
    return lambda: model.predict(matrix)


def _statsmodels(matrix: Any, outcome: np.ndarray, tolerance: float) -> Probabilities:
    estimates = Logit(outcome, matrix, hasconst=True, check_rank=False).fit(tol=tolerance, disp=False).params
    return lambda: expit(matrix @ estimates)


@dataclass(frozen=True)
class Solver:
    peer: str
    form: Callable[[pd.DataFrame], Any]
    fit: Callable[[Any, np.ndarray, float], Probabilities]

    def suits(self, frame: pd.DataFrame) -> bool:
        levels = _level_count(frame)
        if self.form is as_sparse:
            return levels > 0
        return self.peer == "glum" or 8 * len(frame) * (levels + frame.shape[1]) < MOST_DENSE_BYTES


SOLVERS = {
    "glum": Solver("glum", as_tabmat, _glum),
    "glum, unscaled": Solver("glum", partial(as_tabmat, numbers=raw), _glum),
    "newton-cholesky, sparse": Solver("newton-cholesky", as_sparse, _scikit_learn("newton-cholesky")),
    "newton-cholesky, dense": Solver("newton-cholesky", as_dense, _scikit_learn("newton-cholesky")),
    "lbfgs, sparse": Solver("lbfgs", as_sparse, _scikit_learn("lbfgs")),
    "lbfgs, dense": Solver("lbfgs", as_dense, _scikit_learn("lbfgs")),
    "statsmodels": Solver("statsmodels", as_dense_with_ones, _statsmodels),
}


def write_optimum(file: str, categories: Sequence[str], path: str) -> None:
    frame = read(file, categories)
    matrix, outcome = as_sparse(frame) if categories else as_dense(frame), frame[TARGET].to_numpy(float)
    probabilities = _scikit_learn("newton-cholesky")(matrix, outcome, 1e-13)()
    require_close(matrix.T @ (outcome - probabilities), np.zeros(matrix.shape[1]), "The gradient at the optimum")
    np.save(path, probabilities)


def race(file: str, categories: Sequence[str], optimum: str, known: dict[str, Any], runs: int) -> dict[str, Any]:
    """For each solver that suits the table: its `peer`, its `tolerance`, and its `seconds` or why there are `none`.

    `known` is an earlier result. Its fastest solver goes first, and the tolerances that it found too loose are skipped.
    """
    frame, expected = read(file, categories), np.load(optimum)
    results: dict[str, Any] = {}
    fastest = np.inf
    for name in sorted(SOLVERS, key=lambda name: known.get(name, {}).get("seconds", np.inf)):
        solver = SOLVERS[name]
        if not solver.suits(frame):
            continue
        limit = float(np.clip(PATIENCE * fastest, SHORTEST_LIMIT, LONGEST_LIMIT))
        result = {"peer": solver.peer, "tolerance": known.get(name, {}).get("tolerance", TOLERANCES[0])}
        # In a child process, because an alarm is the only way to stop compiled code.
        receiver, sender = multiprocessing.Pipe(duplex=False)
        arguments = (solver, frame, expected, result["tolerance"], limit, fastest, runs, sender)
        child = multiprocessing.get_context("fork").Process(target=_attempt, args=arguments)
        child.start()
        child.join()
        while receiver.poll():
            result |= receiver.recv()
        if child.exitcode not in (0, -signal.SIGALRM):
            raise RuntimeError(f"{name} failed with exit code {child.exitcode}")
        if "seconds" not in result:
            result["none"] = f"over {limit:.1f} s" if child.exitcode else "never accurate"
        results[name], fastest = result, min(fastest, result.get("seconds", np.inf))
    return results


def _attempt(
    solver: Solver,
    frame: pd.DataFrame,
    expected: np.ndarray,
    loosest: float,
    limit: float,
    fastest: float,
    runs: int,
    sender: Connection,
) -> None:
    warnings.simplefilter("ignore")
    matrix, outcome = solver.form(frame), frame[TARGET].to_numpy(float)
    errors: list[float] = []

    def timed(tolerance: float) -> float:
        def check(probabilities: Probabilities) -> None:
            signal.setitimer(signal.ITIMER_REAL, 0)
            errors.append(largest_error(probabilities(), expected))

        signal.setitimer(signal.ITIMER_REAL, limit)
        return best_time(lambda: solver.fit(matrix, outcome, tolerance), 1, check)

    for tolerance in (tolerance for tolerance in TOLERANCES if tolerance <= loosest):
        sender.send({"tolerance": tolerance})
        seconds = timed(tolerance)
        if errors[-1] <= ACCURACY:
            sender.send({"seconds": seconds})
            for _ in range(runs - 1 if seconds < 1.5 * fastest else 0):  # only a contender is worth more runs
                seconds = min(seconds, timed(tolerance))
                sender.send({"seconds": seconds})
            return


def script(file: str, categories: Sequence[str], optimum: str, tolerances: dict[str, float], runs: int) -> Any:
    """The seconds that each of these solvers takes from the file to a fit, with its libraries loaded."""
    expected = np.load(optimum)

    def seconds(name: str) -> float:
        def read_and_fit() -> Probabilities:
            frame = read(file, categories)
            return SOLVERS[name].fit(SOLVERS[name].form(frame), frame[TARGET].to_numpy(float), tolerances[name])

        return best_time(read_and_fit, runs, lambda probabilities: require_close(probabilities(), expected, name))

    return {name: seconds(name) for name in tolerances}
