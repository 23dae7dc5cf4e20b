import secrets

import pytest

from tests.api.calls import train


@pytest.fixture(scope="session")
def model(http):
    return train(http)


@pytest.fixture
def name():
    """Unused as an alias or a key."""
    return f"name-{secrets.token_hex(4)}"
