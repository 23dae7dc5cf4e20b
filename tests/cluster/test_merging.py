"""Each summary, merged over parts as on a cluster, against the same table whole."""

import pickle

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit
from sklearn import metrics as sklearn

from oddsmith.core import metrics, thresholds
from oddsmith.core.parts import LocalParts
from oddsmith.core.score_grid import ScoreGrid
from oddsmith.core.scores import ScoredRows
from oddsmith.errors import AmbiguousFormat, InvalidOption, TargetNotBinary
from oddsmith.evaluation.evaluate import evaluate
from oddsmith.features.distinct_sketch import DistinctSketch, hashes_of
from oddsmith.schemas.options import EvaluateOptions
from oddsmith.scoring.predictor import Predictor
from oddsmith.training.blocks import encode_blocks
from tests.cluster.parts import ONE_GROUP, Apart, assert_same_fit, source_in, train_apart, train_on, train_whole, write
from tests.support.in_process import table_from_arrow
from tests.support.synthetic import dated_orders

ROWS = 1200
ROW = np.arange(ROWS)
FIRST = ROW < 200
"""The rows of the first of six parts."""
RANDOM = np.random.default_rng(0)
DIGITS = RANDOM.integers(1, 4, ROWS).astype(str)


def table_with(**columns):
    table = dated_orders(ROWS).select(["distance_km", "late"])
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)


def exact_notices(result):
    return [each for each in result.notices if each.code != "approximate"]


def assert_same_model(table, folder, **options):
    found, expected = train_apart(write(table, folder), folds=0, **options), train_whole(table, folds=0, **options)
    assert_same_fit(found.model.model_dump(), expected.model.model_dump())
    assert found.scoring.encodings == expected.scoring.encodings
    assert exact_notices(found.model) == expected.model.notices
    return found.model


COLUMNS = {
    "row numbers": ("x", ROW, "identifier"),
    "numbers that are distinct only within a part": ("x", ROW % 200, "numeric"),
    "text that never repeats": ("x", [f"t{row}" for row in ROW], "identifier"),
    "sentences": ("x", [f"call me on {row}" for row in ROW], "free_text"),
    "levels that repeat only across parts": ("x", [f"t{row % 200}" for row in ROW[:-600]] + ["a"] * 600, "categorical"),
    "keys that are rare in each part": ("store_id", ROW % 60, "categorical"),
    "few numbers among words": ("x", np.where(ROW % 5, (ROW % 12).astype(str), "12+"), "categorical"),
    "a spelling that is commonest in one part": ("x", np.where(ROW % 2, "UPS", np.where(FIRST, "dhl", "DHL")), None),
    "NA that other parts show to be a level": ("x", np.where(ROW % 2, DIGITS, np.where(FIRST, "NA", "3+")), None),
    "NA that other parts show to be missing": ("zip", np.where(FIRST, "NA", DIGITS), "categorical"),
    "a decimal mark that one part proves": ("x", np.where(ROW > 1190, "2,5", np.char.add(DIGITS, ",250")), "numeric"),
    "a day order that one part proves": (
        "x",
        np.where(ROW > 1150, "25/04/2024", [f"0{d}/04/2024" for d in DIGITS]),
        "date",
    ),
    "numbers that look like dates in one part": ("x", np.where(FIRST, 20240401, 20240001) + ROW % 9, "numeric"),
    "dates as numbers": ("x", 20240401 + ROW % 9, "date"),
    "a column that is empty in one part": ("x", pa.array(RANDOM.normal(size=ROWS), mask=FIRST), "numeric"),
    "words among numbers": (
        "x",
        np.where(ROW % 150 == 7, "pending", RANDOM.random(ROWS).round(2).astype(str)),
        "numeric",
    ),
    "constant within each part": ("x", ROW // 200, "numeric"),
}


@pytest.mark.parametrize("case", COLUMNS)
def test_a_column_is_read_as_it_is_whole(tmp_path, case):
    name, cells, outcome = COLUMNS[case]
    model = assert_same_model(table_with(**{name: cells}), tmp_path)
    found = {each.name: each.kind for each in model.features} | {each.name: each.reason for each in model.excluded}
    assert found[name] == (outcome or "categorical")


def test_the_weights_format_is_settled_over_all_parts(tmp_path):
    table = table_with(late=DIGITS == "1", w=np.where(ROW > 1190, "2,0", "1.250"))
    assert assert_same_model(table, tmp_path, sample_weight="w").row_count == 1191 * 1250 + 9 * 2


@pytest.mark.parametrize(
    "late",
    [
        np.where(FIRST, "NA", (DIGITS == "1").astype(int).astype(str)),
        np.where(FIRST, "YES", np.where(DIGITS == "1", "Yes", "No")),
    ],
    ids=["a part without outcomes", "a part with one class"],
)
def test_the_target_is_read_as_it_is_whole(tmp_path, late):
    assert_same_model(table_with(late=late), tmp_path)


def test_lead_times_and_lasso(tmp_path):
    ordered = np.datetime64("2024-01-01") + RANDOM.integers(0, 400, ROWS)
    table = table_with(ordered=ordered, promised=ordered + RANDOM.integers(1, 9, ROWS))
    assert_same_model(table, tmp_path, days_between=["ordered:promised"], l1=1.0)


def test_refusals_are_those_of_the_whole_table(tmp_path):
    with pytest.raises(AmbiguousFormat):
        train_apart(write(table_with(x=np.where(FIRST, "2,5", np.where(ROW % 2, "2.5", "1,250"))), tmp_path))
    with pytest.raises(TargetNotBinary, match="has 3 values"):
        train_apart(write(table_with(late=ROW // 400), tmp_path))
    with pytest.raises(TargetNotBinary, match="has over 1,000"):
        train_apart(write(table_with(late=ROW), tmp_path / "one", files=1, groups=1))


def test_sketches_are_close_and_results_stop_growing(tmp_path):
    sizes = []

    class Measured(Apart):
        def total(self, job):
            sizes.append(len(pickle.dumps(result := super().total(job))))
            return result

        def map(self, job):
            return Measured(super().map(job).parts)

        def split(self, job):
            return Measured(super().split(job).parts)

    table = dated_orders(400_000).select(["order_id", "weight_kg", "late"])
    source = source_in(write(table, tmp_path, files=4))
    found = train_on(Measured(source.parts(ONE_GROUP)), source.head(), folds=2).model
    expected = train_whole(table, folds=2).model
    assert max(sizes) < 2 * len(table), "under two bytes a row"
    assert_same_fit(found.model_dump(), expected.model_dump())
    assert found.training.metrics.model_dump() == pytest.approx(expected.training.metrics.model_dump(), abs=1e-4)
    assert found.validation.metrics.roc_auc == pytest.approx(expected.validation.metrics.roc_auc, abs=1e-3)
    for one, other in zip(found.features[0].bins, expected.features[0].bins, strict=True):
        assert (one.label, one.negatives) == (other.label, pytest.approx(other.negatives, abs=0.002 * len(table)))


@pytest.mark.parametrize(("distinct", "copies"), [(5000, 4), (200_000, 1), (50_000, 4)])
def test_a_census_counts_distinct_values(distinct, copies):
    values = np.random.default_rng(1).permutation(np.repeat(np.arange(distinct), copies))
    parts = [np.unique(part, return_counts=True) for part in np.array_split(values, 4)]
    first, *rest = (DistinctSketch.of(hashes_of(numbers), rows[None] * 1.0) for numbers, rows in parts)
    exact = distinct == 5000 or copies == 1
    assert sum(rest, first).distinct(len(values)) == pytest.approx(distinct, rel=0 if exact else 0.04)


def test_the_grid_is_exact_at_every_threshold_that_it_offers():
    random = np.random.default_rng(2)
    scores = np.r_[expit(random.normal(0, 2, 100_000)), 0, 1, 1e-300, [0.3] * 50, np.nextafter(0.3, 0)]
    outcome = random.random(len(scores)) < scores
    first, *rest = (ScoreGrid.of(ScoredRows(scores[at::7], outcome[at::7], None), 0.3) for at in range(7))
    counts = sum(rest, first).counts()
    assert len(counts.scores) < 20_000
    offered = np.r_[0.3, thresholds.table_rows(counts, 0.3)[1]]
    matrix = counts.confusion(counts.cuts_at(offered))
    assert matrix.true_positives.tolist() == [(outcome & (scores >= each)).sum() for each in offered]
    assert matrix.false_positives.tolist() == [(~outcome & (scores >= each)).sum() for each in offered]
    assert metrics.roc_auc(counts).value == pytest.approx(sklearn.roc_auc_score(outcome, scores), abs=1e-5)
    assert metrics.log_loss(counts) == pytest.approx(sklearn.log_loss(outcome, scores), abs=1e-5)


def test_evaluating_in_parts_gives_the_same_counts_and_notices(tmp_path):
    predictor = Predictor(train_whole(dated_orders(ROWS), folds=0))
    table = dated_orders(ROWS, seed=1).set_column(2, "carrier", pa.array(np.where(ROW % 90 == 5, "Drone", "DHL")))
    table = table.append_column("depot", pa.array(np.where(FIRST, "NA", DIGITS)))
    source, shared = source_in(write(table, tmp_path)), {"by": "depot", "sample_weight": "copies"}
    options = EvaluateOptions(maximize="f1", **shared)
    found = evaluate(predictor, Apart(source.parts(ONE_GROUP)), source.head(), options, None)
    whole, options = table_from_arrow(table), EvaluateOptions(threshold=found.threshold, **shared)
    expected = evaluate(predictor, LocalParts([whole]), whole, options, None)
    for one, other in zip([found, *found.segments], [expected, *expected.segments], strict=True):
        assert one.confusion_matrix == other.confusion_matrix
    assert [each.value for each in found.segments] == [each.value for each in expected.segments]
    assert {"unseen_level", "rows_dropped"} <= {each.code for each in expected.notices}
    assert sorted(map(repr, exact_notices(found)[:-1])) == sorted(map(repr, expected.notices))
    assert {"approximate", "threshold_tuned"} <= {each.code for each in found.notices}


@pytest.fixture
def folds_of(tmp_path, monkeypatch):
    """Trains in parts, and gives each row's fold."""
    blocks = []

    def observe(*arguments):
        blocks.extend(found := encode_blocks(*arguments))
        return found

    def folds(table, files=3, **options):
        train_apart(write(table, tmp_path, files), **options)
        return np.concatenate([block.folds[0] for block in blocks])

    monkeypatch.setattr("oddsmith.training.preparation.encode_blocks", observe)
    return folds


def test_a_class_with_one_row_in_each_part_is_spread_over_the_folds(folds_of):
    late = ROW % 30 == 0
    assert set(folds_of(table_with(late=late), files=20)[late]) == {0, 1, 2, 3, 4}


def test_a_group_stays_in_one_fold_across_parts(folds_of):
    folds = folds_of(table_with(late=DIGITS == "1", shop=ROW % 100), group="shop").reshape(-1, 100)
    assert (folds == folds[0]).all()
    assert set(folds[0]) == {0, 1, 2, 3, 4}


def test_the_latest_rows_of_the_whole_table_are_held_out(folds_of):
    day = np.random.default_rng(3).permutation(ROWS)
    table = table_with(late=DIGITS == "1", day=day, shop=ROW % 100)
    assert ((folds_of(table, order_by="day") == 1) == (day >= 0.8 * ROWS)).all()
    with pytest.raises(InvalidOption, match="group and order_by"):
        folds_of(table, order_by="day", group="shop")
