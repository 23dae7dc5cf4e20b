import pytest

from tests.cluster.parts import write
from tests.support.synthetic import dated_orders


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    """An allowed location, with the orders in orders/."""
    folder = tmp_path_factory.mktemp("sources")
    write(dated_orders(), folder / "orders")
    return folder


@pytest.fixture(scope="package")
def started_cluster():
    pytest.importorskip("distributed")
    from tests.cluster.processes import start_cluster

    with start_cluster() as started:
        yield started


@pytest.fixture
def cluster(started_cluster):
    """With two workers, whatever the last test did to them."""
    started_cluster.fill(2)
    return started_cluster
