"""Synthetic tables for the page and the report."""

import numpy as np
import pandas as pd

from tests.support.reference import ROOT

SHIPMENTS = ROOT / "examples" / "shipments.csv"

HOSTILE_TARGET = "<b>late</b> 'now'; touch pwned"
HOSTILE_CLASSES = ["@/etc/hostname;type=text/x", "<no> & `touch pwned`"]
HOSTILE_NUMBER = '</script><script>alert("number")</script> $(touch pwned)'
HOSTILE_CATEGORY = "<img src=x onerror=alert(1)> \\ {{ 7 * 7 }}"
HOSTILE_LEVELS = ["<!--<script>", "'; touch pwned; echo '", '"><svg onload=alert(2)>']


def draw(rng, log_odds):
    return rng.random(len(log_odds)) < 1 / (1 + np.exp(-log_odds))


def parcels(rows=400, strength=2.0, intercept=0.0, seed=0):
    rng = np.random.default_rng(seed)
    weight = rng.normal(size=rows)
    carrier = rng.choice(["Swift", "Steady", "Slow"], rows, p=[0.5, 0.3, 0.2])
    late = draw(rng, intercept + strength * (weight + 0.5 * (carrier == "Slow")))
    return pd.DataFrame({"weight": (10 + weight).round(2), "carrier": carrier, "late": np.where(late, "yes", "no")})


def hostile():
    table = parcels()
    table["carrier"] = table["carrier"].map(dict(zip(["Swift", "Steady", "Slow"], HOSTILE_LEVELS, strict=True)))
    table["late"] = table["late"].map(dict(zip(["yes", "no"], HOSTILE_CLASSES, strict=True)))
    table["__proto__"] = np.resize(["a", "b", "c"], len(table))
    table["line\nbreak\x1b[201~"] = np.resize([1, 2, 3, 4, 5], len(table))
    return table.rename(columns={"weight": HOSTILE_NUMBER, "carrier": HOSTILE_CATEGORY, "late": HOSTILE_TARGET})


def train(http, table, **options):
    """The model's full detail, as JSON."""
    content = table.to_csv(index=False) if isinstance(table, pd.DataFrame) else table.read_bytes()
    reply = http.post("/train", params={"target": "late"} | options, files={"file": ("table.csv", content)})
    assert reply.status_code == 201, reply.text
    return http.get(f"/models/{reply.json()['id']}", params={"detail": "full"}).json()
