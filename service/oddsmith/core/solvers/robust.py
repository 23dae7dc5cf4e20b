"""The sandwich covariance H⁻¹·(Σ w²(y - p)²·xxᵀ)·H⁻¹, which holds where weights are not counts."""

from functools import partial

from oddsmith.core import products
from oddsmith.core.arrays import Floats
from oddsmith.core.design import Block, Design
from oddsmith.core.likelihood import Likelihood, odds_of_error, weighted


def robust_covariance(likelihood: Likelihood, estimates: Floats, inverse: Floats, *, firth: bool) -> Floats:
    """`inverse` is H⁻¹. Firth's prior adds a share of a row of each class, without which separation would look sure."""
    design, pieces = likelihood.rows.design, None
    if firth:
        pieces = products.disassemble(design, products.padded(inverse, likelihood.free, design.size))
    meat = likelihood.rows.blocks.total(partial(_block_meat, design, likelihood.expand(estimates), pieces))
    return inverse @ products.assemble(design, meat, likelihood.free) @ inverse


def _block_meat(design: Design, coefficients: Floats, inverse: products.Cross | None, block: Block) -> products.Cross:
    odds = odds_of_error(design, block, coefficients)
    error = odds / (1 + odds)
    squares = weighted(block, error.copy()) ** 2
    if inverse is not None:
        leverage = weighted(block, error * (1 - error) * products.quadratic_form(design, block, inverse))
        squares += leverage * (error - 0.5) ** 2 * 2
    return products.cross(design, block, squares)
