"""SQL estimates what predict does for blanks and new levels."""

import numpy as np
import pytest

from tests.export.models import DOUBLE, TEXT, assert_agrees, trained
from tests.support.synthetic import outcomes, routes

TYPES = {"destination": TEXT, "distance": DOUBLE, "hour": "INTEGER", "carrier": TEXT, "priority": DOUBLE}


@pytest.mark.parametrize("terms", ["linear", "flexible"])
def test_every_pattern_of_blanks(database, terms):
    table, random = routes(), np.random.default_rng(0)
    table["priority"] = (2 * (table.hour % 2) + random.normal(size=len(table))).round(2)
    table["y"] |= outcomes(random, 2 * table.priority - 4)
    file = trained(table.to_dict("list"), terms=terms)
    assert any(estimate.proxies for group in file.scoring.groups for estimate in group.estimates) or terms == "flexible"
    rows = table[list(TYPES)][:96].astype(object).mask(np.arange(96)[:, None] >> np.arange(5) & 1 == 1, None)
    rows.loc[64::2, "destination"] = "somewhere new"
    assert len(set(assert_agrees(database, file, rows.to_dict("list"), TYPES))) > 50


def test_twins(database):
    file, rows = trained(routes().to_dict("list")), routes(32, seed=1).drop(columns="y").astype(object)
    assert max(len(group.features) for group in file.scoring.groups) == 2
    rows = rows.mask(np.arange(32)[:, None] >> np.arange(4) & 1 == 1, None)
    assert_agrees(database, file, rows.to_dict("list"), {name: TYPES[name] for name in rows})
