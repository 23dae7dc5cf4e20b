import asyncio
from functools import partial

import pandas as pd
import pytest

from oddsmith import AsyncClient, Client
from tests.support.reference import ROOT

SHIPMENTS = ROOT / "examples" / "shipments.csv"


class Awaited:
    """An AsyncClient that tests can call as they call a Client."""

    def __init__(self, runner, client):
        self._runner, self._client = runner, client

    def __getattr__(self, name):
        return lambda *args, **options: self._runner.run(getattr(self._client, name)(*args, **options))


@pytest.fixture(params=["Client", "AsyncClient"])
def connect(request):
    """Makes clients of each kind, and closes them afterwards."""

    def make(runner, *args, **options):
        options = {"trust_env": False, **options}
        if request.param == "Client":
            client = Client(*args, **options)
            closers.append(client.close)
        else:
            client = Awaited(runner, AsyncClient(*args, **options))
            closers.append(client.aclose)
        return client

    closers = []
    with asyncio.Runner() as runner:
        yield partial(make, runner)
        for close in closers:
            close()


@pytest.fixture
def either(connect, server):
    return connect(server.url)


@pytest.fixture(scope="package")
def client(server):
    with Client(server.url, trust_env=False) as client:
        yield client


@pytest.fixture(scope="package")
def shipments():
    return pd.read_csv(SHIPMENTS, parse_dates=["ordered_at", "promised_on"])


@pytest.fixture(scope="package")
def model(client):
    return client.train(SHIPMENTS, "late", days_between="ordered_at:promised_on")
