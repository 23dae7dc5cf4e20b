"""Each fast product against the dense matrix that it never builds."""

import numpy as np
import pyarrow as pa
import pytest
import statsmodels.api as sm
from pytest import approx

from oddsmith.core import products
from oddsmith.core.collinearity import find_dependencies
from oddsmith.core.design import Design
from oddsmith.core.gram import Gram
from oddsmith.core.parts import LocalParts, block_slices
from oddsmith.core.solvers.cholesky import BorderedFactor, factorise
from tests.support.in_process import table_from_arrow, train_table


@pytest.mark.parametrize("sizes", [[], [3], [2, 2, 5, 4], [300, 150, 7, 3, 2]])
@pytest.mark.parametrize("numbers", [0, 3])
@pytest.mark.parametrize("rows", [500, 6000])
def test_products_equal_the_dense_ones(sizes, numbers, rows):
    random = np.random.default_rng(len(sizes))
    values, scales = random.normal(size=(numbers, rows)), random.uniform(0.5, 2, numbers)
    codes = [random.integers(1, size, rows) for size in sizes]  # slot 0 stays empty
    dense = np.column_stack(
        [np.ones(rows), values.T / scales, *(np.eye(size)[each] for size, each in zip(sizes, codes, strict=True))]
    )
    design = Design(scales, [np.bincount(each, minlength=size) > 0 for size, each in zip(sizes, codes, strict=True)])
    slots = np.array([each + start - design.dense for each, start in zip(codes, design.starts, strict=False)])
    block = design.block(values, slots, np.zeros(rows, bool), None, None)

    coefficients, weights = random.normal(size=design.size), random.random(rows)
    symmetric = np.cov(random.normal(size=(design.size, 9))).reshape(design.size, design.size)
    chosen = random.permutation(design.size)
    assert products.times(design, block, coefficients) == approx(dense @ coefficients)
    assert products.transposed_times(design, block, weights) == approx(dense.T @ weights)
    found = products.assemble(design, products.cross(design, block, weights), chosen)
    np.testing.assert_allclose(found, (dense.T * weights @ dense)[np.ix_(chosen, chosen)], atol=1e-10)
    found = products.quadratic_form(design, block, products.disassemble(design, symmetric))
    assert found == approx((dense @ symmetric * dense).sum(axis=1))


def test_a_fit_over_many_blocks_agrees_with_statsmodels():
    random, rows = np.random.default_rng(0), 320_000
    numbers, codes = random.normal(5, 3, size=(12, rows)), random.integers(0, 6, rows)
    outcome = random.random(rows) < 1 / (1 + np.exp(3 - 0.3 * numbers[0] - 0.2 * codes))
    columns = {f"x{index}": column for index, column in enumerate(numbers)} | {"code": codes, "y": outcome}
    options = {"categorical": ["code"], "reference_level": ["code:0"], "folds": 0}
    model = train_table(table_from_arrow(pa.table(columns)), target="y", **options).model
    oracle = sm.Logit(outcome, np.column_stack([np.ones(rows), numbers.T, np.eye(6)[codes, 1:]])).fit(disp=0, tol=1e-12)
    found = sorted(model.coefficients, key=lambda each: each.level or "")
    assert [each.estimate for each in found] == approx(oracle.params, abs=1e-10)
    assert [each.std_error for each in found] == approx(oracle.bse, rel=1e-6)


def test_aliases_are_found_across_panels():
    random = np.random.default_rng(0)
    matrix = np.column_stack([np.ones(900), random.normal(size=(900, 299))])
    matrix[:, 100] = 3 - matrix[:, 7]
    matrix[:, 280] = matrix[:, 5] + 2 * matrix[:, 200]
    matrix[:, 290] = matrix[:, 9] + 0.01 * matrix[:, 290]
    exact, near = (
        {column: list(others) for column, others in each.items()} for each in find_dependencies(Gram(matrix.T @ matrix))
    )
    assert (exact, near) == ({100: [7], 280: [5, 200]}, {290: [9]})


@pytest.mark.parametrize("rows", [0, 1, 2049, 1_000_003])
def test_blocks_cover_every_row_once_and_in_order(rows):
    blocks = LocalParts(block_slices(rows, 500))
    assert blocks.total(lambda block: list(range(rows)[block])) == list(range(rows))


@pytest.mark.parametrize("levels", [5, 300])
def test_a_factor_equals_numpys_with_or_without_a_long_diagonal(levels):
    random = np.random.default_rng(levels)
    dense = np.column_stack(
        [np.ones(3000), random.normal(size=(3000, 4)), np.eye(levels)[np.arange(3000) % levels, 1:]]
    )
    dense[dense[:, -1] == 1, 4] = 0  # as where the last level never meets another
    matrix, values = dense.T * random.random(3000) @ dense, random.normal(size=(dense.shape[1], 2))
    factor, inverse = factorise(matrix), np.linalg.inv(matrix)
    assert isinstance(factor, BorderedFactor) == (levels == 300)
    np.testing.assert_allclose(factor.inverse(), inverse, atol=1e-10)
    assert factor.inverse_diagonal() == approx(inverse.diagonal())
    assert factor.solve(values) == approx(inverse @ values)
    partial = factor.inverse_for_rows(1 + np.arange(len(matrix)), len(matrix) + 1)[1:, 1:]
    assert (dense @ partial * dense).sum(axis=1) == approx((dense @ inverse * dense).sum(axis=1))
    assert factor.solve(values[:, 0]) == approx(inverse @ values[:, 0])
    assert factor.log_determinant() == approx(np.linalg.slogdet(matrix)[1])
    matrix[0, 0] = 1e-3
    assert factorise(matrix) is None


def test_a_large_sparse_gram_multiplies_and_solves_as_numpy_does():
    random = np.random.default_rng(0)
    dense = np.hstack([np.eye(size)[random.integers(0, size, 4000)] for size in (250, 500)])
    matrix, values = dense.T @ dense + np.eye(750), random.normal(size=(750, 2))
    assert Gram(matrix) @ values[:, 0] == approx(matrix @ values[:, 0])
    assert factorise(matrix).solve(values) == approx(np.linalg.solve(matrix, values))
    assert factorise(matrix).inverse_diagonal() == approx(np.linalg.inv(matrix).diagonal())
