"""The search for curves and pairs, on arrays.

Every term is a table of effects on a code, under a Gaussian prior that says how smooth and how large it is likely to
be. `bins` makes the codes and `shapes` the priors. `prior` adapts one prior to the data, and `backfitting` all in
turn. `search` decides which numbers bend and which pairs, of those that `screening` nominates, stay. `discount` guards
it against rows that are not independent, and `joint` fits the terms that it found.
"""
