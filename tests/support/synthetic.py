"""Synthetic tables."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.special import expit


def orders(seed=0, rows=600, gaps=False):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "weight": random.gamma(2, 40, rows).round(2),
            "items": random.integers(1, 9, rows),
            "carrier": random.choice(["DHL", "UPS", "Post"], rows, p=[0.5, 0.3, 0.2]),
            "zone": random.choice(list("abcd"), rows, p=[0.4, 0.3, 0.2, 0.1]),
        }
    )
    table["y"] = outcomes(random, true_log_odds(table))
    if gaps:
        table.loc[random.random(rows) < 0.1, "weight"] = np.nan
        table.loc[random.random(rows) < 0.1, "zone"] = None
    return table


def true_log_odds(table):
    carriers = table.carrier.map({"DHL": 0, "UPS": 0.7, "Post": -0.6})
    return -1.5 + 0.015 * table.weight - 0.1 * table["items"] + carriers + 0.5 * (table.zone == "b")


def outcomes(random, log_odds):
    return (random.random(len(log_odds)) < expit(log_odds)).astype(int)


def dated_orders(count=6000, seed=0):
    """An Arrow table with every kind of column, with gaps."""
    random = np.random.default_rng(seed)
    weight, distance = random.lognormal(2, 0.7, count), random.integers(5, 900, count)
    carrier = random.choice(4, count, p=[0.5, 0.3, 0.15, 0.05])
    seconds = np.sort(random.integers(0, 500 * 86_400, count))
    log_odds = -2 + 0.05 * weight + 0.002 * distance + 0.4 * carrier + 0.5 * (seconds // 86_400 % 7 == 2)

    def with_gaps(values, share):
        return pa.array(values, mask=random.random(count) < share)

    return pa.table(
        {
            "order_id": np.arange(count),
            "ordered_at": with_gaps(np.datetime64("2024-01-01", "s") + seconds, 0.02),
            "carrier": with_gaps(np.array(["DHL", "UPS", "Post", "Bike"])[carrier], 0.05),
            "weight_kg": with_gaps(weight, 0.1),
            "distance_km": distance,
            "copies": random.choice([0, 0.5, 1, 2, 3], count),
            "late": with_gaps(np.where(random.random(count) < expit(log_odds), "yes", "no"), 0.01),
        }
    )


def routes(rows=6000, seed=0):
    """A destination all but fixes the distance, and what is left of the distance matters. So their effects offset."""
    random = np.random.default_rng(seed)
    place, detour = random.integers(0, 12, rows), random.normal(0, 8, rows)
    table = pd.DataFrame(
        {
            "destination": [f"place {each}" for each in place],
            "distance": (200 + 200 * place + detour).round(1),
            "hour": random.integers(5, 23, rows),
            "carrier": random.choice(["DHL", "UPS", "Post"], rows),
        }
    )
    log_odds = -3 + 0.02 * detour + 0.15 * table.hour + 0.6 * (table.carrier == "UPS") + 0.3 * (place % 3 == 0)
    return table.assign(y=outcomes(random, log_odds))
