"""A retrain on a column of many ids, none of which has rows enough to be judged alone."""

import numpy as np
import pandas as pd
import pytest

from tests.support.synthetic import outcomes


def purchases(seed):
    random, effects = np.random.default_rng(seed), np.random.default_rng(99).normal(0, 1.5, 400)
    who, x = random.integers(0, 400, 5000), random.normal(size=5000)
    return pd.DataFrame({"customer": [f"C{each}" for each in who], "x": x, "y": outcomes(random, effects[who] + x / 2)})


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_respelled_or_shuffled_ids_are_held_back_and_new_weeks_pass(api, name, terms):
    api.train(purchases(0), alias=name, terms=terms, folds=0)
    table, again = purchases(1), {"like": name, "alias": name}
    for ids in (table.customer.str.replace("C", "K"), np.random.default_rng(0).permutation(table.customer)):
        refusal = api.post("/train", table.assign(customer=ids), again).json()
        assert (refusal["code"], refusal["errors"][0]["column"]) == ("held_back", "customer")
    for seed in (2, 3):
        api.answer("/train", purchases(seed), again)
