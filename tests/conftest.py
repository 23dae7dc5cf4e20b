import pytest

from tests.serving import start_server
from tests.store.seaweed import start_s3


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
