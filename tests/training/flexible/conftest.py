import pytest

from tests.training.flexible.known import bent_orders


@pytest.fixture(scope="package")
def model(api):
    return api.full(api.train(bent_orders(6000).table, terms="flexible"))
