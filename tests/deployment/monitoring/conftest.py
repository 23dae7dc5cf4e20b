"""Each test here runs on SQLite and on PostgreSQL."""

import pytest

from tests.deployment.monitoring.aliases import Recorded, Setup
from tests.support.postgres import start_postgres
from tests.support.servers import start_server


@pytest.fixture(scope="package", params=["sqlite", "postgres"])
def postgres(request):
    if request.param == "sqlite":
        yield None
    else:
        with start_postgres() as started:
            yield started


@pytest.fixture
def fresh(postgres, tmp_path):
    """A store and a database that no server has used."""
    return Setup.new(tmp_path / "store", postgres)


@pytest.fixture(scope="package")
def shared(postgres, tmp_path_factory):
    setup = Setup.new(tmp_path_factory.mktemp("store"), postgres)
    with start_server(setup.store, env=setup.env) as server, server.client() as http:
        yield setup, http


@pytest.fixture
def alias(shared, name):
    return Recorded(shared[1], name)
