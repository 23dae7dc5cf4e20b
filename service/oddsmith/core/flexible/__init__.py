"""The search for curves, rules, tables and crosses, on arrays.

Every term is a table of effects on a code, under a Gaussian prior that says how smooth and how large it is likely to
be. `bins` makes the codes and `shapes` the priors. `prior` adapts one prior to the data, and `backfitting` all in
turn. `search` runs the stages within a `budget`: `curves` decides which numbers bend, `rules` finds corners of many
signals, and `tables` tries the pairs and triples that `screening` nominates. `crosses` adds what is too sparse or too
weak to be chosen, and `sparse_fit` fits that through `columns`. `discount` guards the search against rows that are not
independent, and `joint` fits the terms that it found on all rows.
"""
