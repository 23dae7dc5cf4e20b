import pytest

from tests.flexible.tables import orders
from tests.models.conftest import api  # noqa: F401


@pytest.fixture(scope="package")
def model(api):  # noqa: F811
    return api.full(api.train(orders(6000).table, terms="flexible"))
