"""The fast algebra against dense matrices."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression

from oddsmith.core.design import Design, Rows
from oddsmith.core.flexible.backfitting import Backfitting, Term, _ridge
from oddsmith.core.flexible.bins import CodedSignal, cut_number, roundest
from oddsmith.core.flexible.budget import QUICK, Room
from oddsmith.core.flexible.columns import Columns
from oddsmith.core.flexible.crosses import propose_crosses
from oddsmith.core.flexible.joint import fit_jointly
from oddsmith.core.flexible.prior import posterior
from oddsmith.core.flexible.search import search
from oddsmith.core.flexible.shapes import curve_prior, first_prior
from oddsmith.core.parts import LocalParts
from tests.training.flexible.known import bent_orders


def scaled_columns(prior):
    """(slots, coefficients), in units of the prior deviations."""
    return np.hstack([prior.basis, np.eye(len(prior.basis))]) * np.sqrt(prior.variances)


def test_a_terms_posterior():
    random = np.random.default_rng(0)
    prior = curve_prior(cut_number(random.normal(size=300), None, 12).bins)
    information, scores = random.uniform(1, 50, len(prior.basis)), random.normal(0, 5, len(prior.basis))
    columns = np.column_stack([np.ones(len(scores)), scaled_columns(prior)])
    hessian = columns.T * information @ columns + np.diag(np.arange(columns.shape[1]) > 0)
    covariance, total = np.linalg.inv(hessian), information.sum()
    mean = covariance @ columns.T @ scores
    evidence = scores @ columns @ mean - np.linalg.slogdet(hessian)[1] - scores.sum() ** 2 / total + np.log(total)

    found = posterior(prior, scores, information)
    assert found.constant + prior.effects(found.coefficients) == pytest.approx(columns @ mean)
    assert found.determined == pytest.approx(1 - covariance.diagonal()[1:], abs=1e-10)
    assert found.evidence == pytest.approx(evidence / 2)


@pytest.mark.parametrize("cheap_steps", [5, 0])
def test_the_joint_fit_is_a_ridge_regression_on_the_priors_columns(monkeypatch, cheap_steps):
    monkeypatch.setattr("oddsmith.core.flexible.joint.STEPS_PER_ITERATION", cheap_steps)
    table = bent_orders(2500).table
    signals = [cut_number(table[name].to_numpy(float), None, 20) for name in ("discount", "age", "weight")]
    signals += [CodedSignal(table[name].factorize()[0], 4) for name in ("carrier", "route")]
    outcome = table.y.to_numpy(bool)
    found = search(signals, outcome, None, Room(1000, 1000, 5))
    assert found.terms[-1].signals == (3, 4)

    design = Design(np.ones(0), [np.ones(len(term.information), bool) for term in found.terms])
    slots = (
        np.array([term.slots([each.codes for each in signals]) for term in found.terms]) + design.starts[:-1, None] - 1
    )
    block = design.block(np.zeros((0, len(table))), slots, outcome, None, np.zeros((0, 0), int))
    # With rows that count thrice, the search's own estimates are a poor start.
    fitted = fit_jointly(Rows(design, LocalParts([block]), len(table)), found, 3, 3, 100).coefficients

    columns = block_diag(*(scaled_columns(term.prior) for term in found.terms))[slots].sum(axis=0)
    expected = (
        LogisticRegression(C=3, solver="newton-cholesky", tol=1e-10).fit(columns, outcome).decision_function(columns)
    )
    assert fitted[0] + fitted[1:][slots].sum(axis=0) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_stored_edges_give_the_codes_that_were_searched(seed):
    random = np.random.default_rng(seed)
    numbers = random.standard_t(1, 2000).round(seed) * 10.0 ** random.integers(-20, 20)
    numbers[:300], numbers[300:350] = 0, np.nan
    signal = cut_number(numbers, None, 30)
    assert (np.append(signal.bins.edges, np.nan).searchsorted(numbers, "right") == signal.codes).all()
    assert (numbers[signal.codes == signal.codes[0]] == 0).all()
    assert signal.size <= 60


@pytest.mark.parametrize(
    ("below", "above", "edge"),
    [(10, 11, 10.5), (97, 104, 100), (-1, 1, 0), (0.123, 0.129, 0.126), (1, 1 + 2**-52, 1 + 2**-52)],
)
def test_edges_are_round(below, above, edge):
    assert roundest(below, above) == edge


def test_bundled_crosses_multiply_as_their_dense_matrix():
    random = np.random.default_rng(0)
    signals = [CodedSignal(random.integers(0, size, 900), size + 1) for size in (2, 3, 3, 4, 5, 60)]
    codes = [signal.codes for signal in signals]
    outcome = random.random(900) < 0.1 + 0.8 * sum((one + other) % 2 for one, other in combinations(codes[:5], 2)) / 6
    model = Backfitting(
        [Term.new((at,), first_prior(each)) for at, each in enumerate(signals)], codes, outcome, None, None
    )
    model.sweep(QUICK)
    crosses = propose_crosses(model, signals, Room(0, 10_000, 5))
    assert len(crosses) > 10
    terms = [
        replace(term, information=np.ones(len(term.information)))
        for term in [*model.terms, *(each for each, _ in crosses)]
    ]
    slots = [term.slots(codes) for term in terms]
    blocks = (
        np.hstack([term.prior.basis, np.eye(len(term.information))])[own]
        for term, own in zip(terms, slots, strict=True)
    )
    dense, columns = np.column_stack([np.ones(900), *blocks]), Columns(terms, slots)
    coefficients, weights = random.normal(size=dense.shape[1]), random.random(900)
    assert columns.times(coefficients) == pytest.approx(dense @ coefficients)
    assert columns.transposed_times(weights) == pytest.approx(weights @ dense)
    assert columns.information(weights)[1] == pytest.approx(weights @ dense**2)


def test_more_numbers_than_rows_are_solved_among_the_rows():
    random = np.random.default_rng(0)
    rooted, sizes, scores = random.normal(size=(40, 9)), random.uniform(0.1, 2, 40), random.normal(size=40)
    among_rows, among_numbers = _ridge(rooted, None, sizes, scores), _ridge(rooted, rooted @ rooted.T, sizes, scores)
    assert np.array(among_rows) == pytest.approx(np.array(among_numbers))
