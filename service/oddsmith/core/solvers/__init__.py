"""Finding the coefficients: one Newton solver, and the objective of each method."""
