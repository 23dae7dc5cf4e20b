import secrets

import pytest

from tests.support.caller import Caller
from tests.support.calls import train
from tests.support.seaweed import start_s3
from tests.support.servers import start_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with start_server(tmp_path_factory.mktemp("store")) as started:
        yield started


@pytest.fixture(scope="session")
def http(server):
    with server.client() as client:
        yield client


@pytest.fixture(scope="session")
def s3():
    with start_s3() as started:
        yield started


@pytest.fixture(scope="session")
def api(http):
    return Caller(http)


@pytest.fixture
def name():
    """Unused as an alias or a key."""
    return f"name-{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def model(http):
    return train(http)
