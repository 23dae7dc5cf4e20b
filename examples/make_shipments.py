"""Writes synthetic orders, late more often when far, heavy, promised soon or placed before a weekend.

shipments.csv says which were late. orders.csv is the raw export, with the time of each delivery in place of that.
"""

from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 2000
CARRIERS = {"DHL": -0.5, "UPS": 0.0, "FedEx": 0.2, "Local": 1.1}
REGIONS = {"North": 0.0, "South": 0.1, "East": -0.2, "West": 0.5}

random = np.random.default_rng(7)
day = pd.Timestamp("2026-01-05") + pd.to_timedelta(np.sort(random.integers(0, 180, ROWS)), unit="D")
lead_days = random.integers(2, 9, ROWS)
table = pd.DataFrame(
    {
        "order_id": [f"SO-{10001 + row}" for row in range(ROWS)],
        "ordered_at": day + pd.to_timedelta(random.integers(6 * 60, 21 * 60, ROWS), unit="min"),
        "promised_on": (day + pd.to_timedelta(lead_days, unit="D")).date,
        "carrier": random.choice(list(CARRIERS), ROWS, p=[0.35, 0.3, 0.2, 0.15]),
        "service": random.choice(["standard", "express"], ROWS, p=[0.7, 0.3]),
        "region": random.choice(list(REGIONS), ROWS),
        "weight_kg": random.gamma(2.5, 4, ROWS).round(1) + 0.5,
        "distance_km": random.gamma(3, 150, ROWS).astype(int) + 10,
        "items": random.poisson(2, ROWS) + 1,
    }
)
log_odds = (
    -1.9
    + table.carrier.map(CARRIERS)
    + table.region.map(REGIONS)
    - 0.9 * (table.service == "express")
    + 0.06 * table.weight_kg
    + 0.0035 * table.distance_km
    - 0.3 * lead_days
    + 0.8 * (day.day_of_week == 4)
)
table["late"] = np.where(random.random(ROWS) < 1 / (1 + np.exp(-log_odds)), "yes", "no")
table["weight_kg"] = table.weight_kg.round(1).mask(random.random(ROWS) < 0.03)
days = np.where(table.late == "yes", lead_days + random.geometric(0.5, ROWS), random.integers(1, lead_days + 1))
delivered = day + pd.to_timedelta(days, unit="D") + pd.to_timedelta(random.integers(8 * 60, 20 * 60, ROWS), unit="min")
export = table.drop(columns="late").assign(delivered_at=delivered.where(delivered < table.ordered_at.max()))
for name, rows in (("shipments.csv", table), ("orders.csv", export)):
    rows.to_csv(Path(__file__).with_name(name), index=False, date_format="%Y-%m-%d %H:%M", lineterminator="\n")
