"""A column of free text, beside scikit-learn's TF-IDF with a tuned ridge."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.pipeline import Pipeline, make_pipeline

from benchmarks.business_tables import DATA
from benchmarks.harness.report import ABSENT, Results, duration, ratio
from benchmarks.harness.servers import oddsmith
from benchmarks.harness.timing import Mode, best_time

TEXT, TARGET = "reviewText", "Positive"
NOTE = """Amazon app reviews: a random 80% are trained on, and the rest scored. Both are timed from the file to a
model, Oddsmith through POST /train with its default validation. The peer has words and pairs seen five times or more,
and LogisticRegressionCV over five penalties and five folds. The aims are no more log loss, and 2× the speed."""


def run(mode: Mode) -> Iterator[Results]:
    table = pd.read_csv(DATA / "app_reviews.csv", nrows=2000 if mode.quick else None)
    with TemporaryDirectory() as folder:
        rows = [_split(table, seed, Path(folder), mode) for seed in range(1 if mode.quick else 3)]
    yield Results("Text", ["Split", "Log loss", "scikit-learn's", "Time", "scikit-learn's", "Against it"], rows, NOTE)


def _split(table: pd.DataFrame, seed: int, folder: Path, mode: Mode) -> list[str]:
    known, unseen = folder / "known.csv", folder / "unseen.csv"
    (training := table.sample(frac=0.8, random_state=seed)).to_csv(known, index=False)
    (rest := table.drop(training.index)).to_csv(unseen, index=False)
    losses = {}
    with oddsmith() as server:

        def score(model: dict[str, str]) -> None:
            probabilities = server.post(f"/models/{model['id']}/predict", unseen)["probabilities"]
            losses["ours"] = log_loss(rest[TARGET], probabilities)

        ours = best_time(lambda: server.post("/train", known, target=TARGET, text=TEXT), mode.runs, score)
    if mode.ours:
        return [str(seed), f"{losses['ours']:.3f}", ABSENT, duration(ours), ABSENT, ABSENT]

    def score_peer(pipeline: Pipeline) -> None:
        losses["theirs"] = log_loss(rest[TARGET], pipeline.predict_proba(rest[TEXT]))

    theirs = best_time(lambda: _peer(known), mode.runs, score_peer)
    shown = (f"{losses[each]:.3f}" for each in ("ours", "theirs"))
    return [str(seed), *shown, duration(ours), duration(theirs), ratio(theirs, ours)]


def _peer(file: Path) -> Pipeline:
    frame = pd.read_csv(file)
    ridge = LogisticRegressionCV(Cs=[1, 3, 10, 30, 100], scoring="neg_log_loss", max_iter=1000)
    return make_pipeline(TfidfVectorizer(ngram_range=(1, 2), min_df=5), ridge).fit(frame[TEXT], frame[TARGET])
