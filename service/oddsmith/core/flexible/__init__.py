"""The search for curves, tables and crosses, on arrays.

Every term is a table of effects on a code, under a Gaussian prior that says how smooth and how large it is likely to
be. `bins` makes the codes and `shapes` the priors. `prior` adapts one prior to the data, and `backfitting` all in
turn. `search` decides which numbers bend and which tables of two or three signals, of those that `screening` nominates,
stay. `crosses` adds what is too sparse or too weak to be chosen, and `sparse_fit` fits that. `discount` guards the
search against rows that are not independent, and `joint` fits the terms that it found on all rows.
"""
