"""An alias that records, as its callers use it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psycopg

from tests.support.caller import Caller
from tests.support.calls import answer
from tests.support.synthetic import orders


class Setup(NamedTuple):
    store: Path
    url: str | None

    @classmethod
    def new(cls, store, postgres):
        return cls(store, postgres and postgres.new_database())

    @property
    def env(self):
        return {"ODDSMITH_DATABASE": self.url} if self.url else {}

    def connect(self):
        return closing(psycopg.connect(self.url) if self.url else sqlite3.connect(self.store / "ledger.sqlite", 30))

    def query(self, sql):
        with self.connect() as connection:
            return connection.execute(sql).fetchall()


def cases(seed, rows=600, **options):
    return orders(seed, rows, **options).assign(id=[f"{seed}-{row}" for row in range(rows)])


def codes(reply):
    return [notice["code"] for notice in reply["notices"]]


class Recorded:
    def __init__(self, http, name):
        self.http, self.name, self.api = http, name, Caller(http)

    def train(self, table=None, **options):
        table = cases(0, 4000) if table is None else table
        return self.api.train(table, **{"alias": self.name, "row_id": "id", **options})

    def predict(self, data, **options):
        return self.api.predict({"id": self.name}, data, **options)

    def outcomes(self, data, **options):
        return self.api.answer(f"/aliases/{self.name}/outcomes", data, options)

    def get(self, what, headers=None, **query):
        return self.http.get(f"/aliases/{self.name}/{what}", params=query, headers=headers)

    def listed(self, **query):
        return answer(self.get("predictions", **{"limit": 1000, **query}))["predictions"]

    def performance(self, **query):
        return answer(self.get("performance", **query))

    def alerts(self, **query):
        return {(each["code"], each["column"], each["start"]) for each in self.performance(**query)["alerts"]}

    def erase(self, **query):
        return self.http.delete(f"/aliases/{self.name}/predictions", params=query)

    def put(self, **settings):
        return self.http.put(f"/aliases/{self.name}", json={"model": self.name, **settings})
