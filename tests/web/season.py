"""An alias with a past, from synthetic orders: 14 weeks, a retrain, a column that shifts and a held-back model."""

import numpy as np
import pandas as pd

from tests.web.tables import draw

WEEKS = 14
FIRST_WEEK = pd.Timestamp.now("UTC").tz_localize(None).to_period("W").start_time - pd.Timedelta(weeks=WEEKS)
CARRIERS = {"DHL": -0.5, "UPS": 0.0, "FedEx": 0.2, "Local": 1.1}


def orders(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "order_id": [f"SO-{seed}{row:04}" for row in range(rows)],
            "carrier": rng.choice(list(CARRIERS), rows, p=[0.35, 0.3, 0.2, 0.15]),
            "service": rng.choice(["standard", "express"], rows, p=[0.7, 0.3]),
            "weight_kg": (rng.gamma(2.5, 4, rows) + 0.5).round(1),
            "distance_km": rng.gamma(3, 150, rows).astype(int) + 10,
        }
    )
    log_odds = table.carrier.map(CARRIERS) - 0.9 * (table.service == "express") + 0.08 * table.weight_kg
    return table.assign(late=np.where(draw(rng, log_odds + 0.0045 * table.distance_km - 4), "yes", "no"))


def week(number):
    """In the last one, distances arrive in miles."""
    table = orders(520 + 14 * number + 45 * (number * 7 % 3), 10 + number)
    return table.assign(distance_km=(table.distance_km / 1.609).round()) if number == WEEKS - 1 else table


def live_through(http, alias):
    """The last week has a third of its outcomes."""

    def post(path, table, name="orders.csv", status=200, **options):
        reply = http.post(path, params=options, files={"file": (name, table.to_csv(index=False))})
        assert reply.status_code == status, reply.text

    first = {"target": "late", "row_id": "order_id", "fp_cost": 1, "fn_cost": 2, "note": "First model"}
    post("/train", orders(3000, 1), "orders.csv", 201, alias=alias, **first)
    for number in range(WEEKS):
        if number == 8:
            post("/train", orders(3400, 2), "orders-week-9.csv", 201, like=alias, alias=alias, note="Week 9 retrain")
        table, day = week(number), FIRST_WEEK + pd.Timedelta(weeks=number, days=2)
        post(f"/models/{alias}/predict", table, at=str(day.date()))
        post(f"/aliases/{alias}/outcomes", table.iloc[:: 3 if number == WEEKS - 1 else 1])


def send_damaged_export(http, alias):
    table = orders(3400, 3).eval("weight_kg = weight_kg * 1000")
    options = {"like": alias, "alias": alias, "note": "Week 15 retrain"}
    reply = http.post("/train", params=options, files={"file": ("orders-week-15.csv", table.to_csv(index=False))})
    assert reply.json()["code"] == "held_back", reply.text
    return reply.json()["model"]
