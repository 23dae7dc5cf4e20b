"""The search for curves and pairs, on arrays.

Every term is a table of effects on a code, under a Gaussian prior that says how smooth and how large it is likely to
be. `bins` makes the codes, `shapes` the priors, `prior` adapts one to the data, `screening` nominates pairs, `search`
puts these together, and `joint` fits the terms that it found.
"""
