import pytest

from tests.export import databases


@pytest.fixture(scope="package", params=["sqlite", "duckdb", "postgres"])
def database(request):
    if request.param == "postgres":
        with databases.postgres() as started:
            yield started
    else:
        yield databases.sqlite() if request.param == "sqlite" else databases.duck()
