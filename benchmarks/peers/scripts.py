"""What a data scientist would run in place of a call, timed with the libraries already loaded."""

import pickle
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from statsmodels.discrete.discrete_model import Logit

from benchmarks.harness.timing import best_time, require_close
from benchmarks.peers.reading import TARGET, read


def admissions(file: str, runs: int) -> float:
    def job() -> float:
        frame = pd.read_csv(file)
        outcome, matrix = frame.pop("admit").to_numpy(), frame.to_numpy()
        cross_validate(LogisticRegression(C=np.inf, solver="newton-cholesky"), matrix, outcome, cv=5)
        return float(Logit(outcome, np.column_stack([np.ones(len(matrix)), matrix])).fit(disp=False).llf)

    return best_time(job, runs, lambda found: require_close(found, -229.72, "statsmodels's log-likelihood", 0.005))


def tuned_ridge(file: str, runs: int) -> float:
    """On a table of categories, with scikit-learn's defaults: ten penalties and five folds."""
    warnings.simplefilter("ignore")

    def job() -> object:
        frame = pd.read_csv(file)
        outcome = frame.pop(TARGET)
        return LogisticRegressionCV(scoring="neg_log_loss").fit(OneHotEncoder().fit_transform(frame), outcome)

    return best_time(job, runs, lambda _: None)


def write_pipeline(file: str, categories: Sequence[str], path: str) -> None:
    """The maximum-likelihood model as a pickled pipeline, which every serving peer starts from."""
    frame = pd.read_parquet(file)
    outcome = frame.pop(TARGET)
    numbers = [name for name in frame if name not in categories]
    encoder = make_column_transformer((OneHotEncoder(drop="first"), categories), (StandardScaler(), numbers))
    pipeline = make_pipeline(encoder, LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12))
    Path(path).write_bytes(pickle.dumps(pipeline.fit(frame, outcome)))


def predict(pipeline: str, file: str, categories: Sequence[str], optimum: str, runs: int) -> float:
    """From the file to probabilities in memory. The file repeats the rows of `optimum`."""
    model, expected = pickle.loads(Path(pipeline).read_bytes()), np.load(optimum)
    return best_time(
        lambda: model.predict_proba(read(file, categories))[:, 1],
        runs,
        lambda found: require_close(found, np.resize(expected, len(found)), "scikit-learn's probabilities"),
    )


def evaluate(pipeline: str, file: str, categories: Sequence[str], auc: float, runs: int) -> float:
    """From a table that is in memory already to the confusion matrix and the AUC."""
    model, frame = pickle.loads(Path(pipeline).read_bytes()), read(file, categories)

    def job() -> float:
        probabilities = model.predict_proba(frame)[:, 1]
        confusion_matrix(frame[TARGET], probabilities >= 0.5)
        return float(roc_auc_score(frame[TARGET], probabilities))

    return best_time(job, runs, lambda found: require_close(found, auc, "scikit-learn's AUC"))
