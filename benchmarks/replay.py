"""Half a year of flights through the ledger, day by day, with outcomes three days late."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.harness.report import Results
from benchmarks.harness.servers import Server, oddsmith
from benchmarks.harness.tables import all_flights
from benchmarks.harness.timing import Mode, require
from tests.support.postgres import start_postgres

START = pd.Timestamp("2013-07-01")
DELAY = 3
FAULT_DAY = 9
Damage = Callable[[pd.DataFrame], pd.DataFrame]
FAULTS: dict[str, tuple[Damage, str, str | None]] = {
    "Labels flipped": (lambda rows: rows.assign(late=1 - rows.late), "worse_than_validated", None),
    "Miles to km": (lambda rows: rows.assign(distance=rows.distance * 1.609), "input_shift", "distance"),
    "A blank column": (lambda rows: rows.assign(carrier=None), "input_gaps", "carrier"),
}


def flights() -> pd.DataFrame:
    raw = all_flights().dropna(subset="arr_delay")
    departure = pd.to_datetime(raw[["year", "month", "day", "hour", "minute"]])
    return raw[["carrier", "origin", "dest", "distance"]].assign(
        departure=departure.astype(str), late=(raw.arr_delay > 15) * 1, id=raw.index, day=(departure - START).dt.days
    )


def body(rows: pd.DataFrame) -> bytes:
    return json.dumps({"columns": rows.drop(columns="day").to_dict("list")}).encode()


def replay(server: Server, alias: str, table: pd.DataFrame, days: int) -> pd.DataFrame:
    """The rows with the probabilities that they were served."""
    server.send("PUT", f"/aliases/{alias}", b'{"model": "first", "row_id": "id", "threshold": 0.3}')
    served = []
    for day in range(days + DELAY):
        if day < days:
            rows, at = table[table.day == day], str((START + pd.Timedelta(days=day)).date())
            served.append(rows.assign(p=server.post(f"/models/{alias}/predict", body(rows), at=at)["probabilities"]))
        if day >= DELAY:
            server.post(f"/aliases/{alias}/outcomes", body(served[day - DELAY][["id", "late", "day"]]))
    return pd.concat(served)


def performance(server: Server, alias: str, period: str) -> Any:
    return json.loads(server.send("GET", f"/aliases/{alias}/performance", period=period))


def largest_difference(periods: list[Any], served: pd.DataFrame) -> float:
    differences = []
    for found, (_, rows) in zip(periods, served.groupby(served.day // 7), strict=True):
        tn, fp, fn, tp = metrics.confusion_matrix(rows.late, rows.p >= 0.3).ravel()
        require(list(found["confusion_matrix"].values()) == [tp, fp, fn, tn], f"The matrix of {found['start']} differs")
        differences += [
            found["metrics"]["roc_auc"] - metrics.roc_auc_score(rows.late, rows.p),
            found["metrics"]["average_precision"] - metrics.average_precision_score(rows.late, rows.p),
            found["metrics"]["log_loss"] - metrics.log_loss(rows.late, rows.p),
            found["metrics"]["brier"] - metrics.brier_score_loss(rows.late, rows.p),
        ]
    return float(np.abs(differences).max())


def measure(server: Server, table: pd.DataFrame, days: int) -> dict[str, str]:
    server.post("/train", body(table[table.day < 0]), target="late", exclude="id", alias="first")
    served = replay(server, "real", table, days)
    weekly = performance(server, "real", "week")
    found = {"Largest difference from scikit-learn": f"{largest_difference(weekly['periods'], served):.0e}"}
    for code, count in sorted(Counter(code for code, _ in {(a["code"], a["start"]) for a in weekly["alerts"]}).items()):
        found[f"Real weeks with {code}"] = f"{count} of {len(weekly['periods'])}"

    for number, (title, (damage, code, column)) in enumerate(FAULTS.items()):
        damaged = pd.concat([table[table.day < FAULT_DAY], damage(table[table.day >= FAULT_DAY])]).replace(np.nan, None)
        replay(server, alias := f"fault-{number}", damaged, 14)
        delays = []
        for period, expected in (("day", FAULT_DAY), ("week", FAULT_DAY // 7 * 7)):
            alerts = performance(server, alias, period)["alerts"]
            starts = {
                (pd.Timestamp(a["start"]) - START).days for a in alerts if (a["code"], a["column"]) == (code, column)
            }
            delays.append("yes" if expected in starts else "no")
        found[f"{title}: {code} on its first day, and in its first week"] = ", ".join(delays)

    shuffled = table.sample(frac=1, random_state=0).assign(day=table.day.to_numpy())
    server.send("DELETE", "/aliases/first")
    server.post("/train", body(shuffled[shuffled.day < 0]), target="late", exclude="id", alias="first")
    replay(server, "steady", shuffled, days)
    for period in ("day", "week"):
        reply = performance(server, "steady", period)
        raised = len({alert["start"] for alert in reply["alerts"]})
        found[f"With the year shuffled: {period}s with any alert"] = f"{raised} of {len(reply['periods'])}"
    return found


def single_days(server: Server, table: pd.DataFrame) -> Results:
    server.post("/train", body(table[table.day < 0]), target="late", exclude="id", alias="days")
    rows = []
    for title, damage in {"Clean": lambda rows: rows, "In km": FAULTS["Miles to km"][0]}.items():
        replies = [server.post("/models/days/drift", body(damage(table[table.day == day]))) for day in range(14)]
        alarms = sum(any(each["drifted"] for each in [reply["score"], *reply["features"]]) for reply in replies)
        rows.append([title, f"{alarms} of {len(replies)}"])
    return Results("Drift on a single day of flights", ["The day", "Drifted"], rows)


def run(mode: Mode) -> Iterator[Results]:
    table, days = flights(), 21 if mode.quick else 182
    with oddsmith() as server:
        yield single_days(server, table)
        on_sqlite = measure(server, table, days)
    with start_postgres() as postgres, oddsmith(variables={"ODDSMITH_DATABASE": postgres.new_database()}) as server:
        on_postgres = measure(server, table, days)
    rows = [[title, found, on_postgres.get(title, "")] for title, found in on_sqlite.items()]
    note = "The model is of January to June 2013, and is never retrained. Each fault starts on a Wednesday."
    yield Results(f"{days} days of flights", ["", "SQLite", "PostgreSQL"], rows, note)
