"""From the table's rows to the population that fractional weights or a base rate describe.

Weights say how much a row stands for, not how much it tells: 150 frauds that stand for 8 are still 150 cases. So what
rests on the amount of evidence, such as leaks, pooled levels and tuned penalties, is settled with each class weighed to
its effective rows. The classes' `inflation` then takes the profiles and the terms to the population.
"""
