"""The fast algebra against dense matrices."""

import numpy as np
import pytest
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression

from oddsmith.core.design import Design, Rows
from oddsmith.core.flexible.bins import CodedSignal, cut_number, roundest
from oddsmith.core.flexible.crosses import Room
from oddsmith.core.flexible.joint import fit_jointly
from oddsmith.core.flexible.prior import posterior
from oddsmith.core.flexible.search import search
from oddsmith.core.flexible.shapes import single_prior
from oddsmith.core.parts import LocalParts
from tests.training.flexible.known import bent_orders


def scaled_columns(prior):
    """(slots, coefficients), in units of the prior deviations."""
    return np.hstack([prior.basis, np.eye(len(prior.basis))]) * np.sqrt(prior.variances)


def test_a_terms_posterior():
    random = np.random.default_rng(0)
    prior = single_prior(cut_number(random.normal(size=300), None, 12))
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
