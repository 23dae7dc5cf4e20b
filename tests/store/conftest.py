import os

import pytest

from oddsmith.store import Store, open_blobs


@pytest.fixture
def bucket(s3, monkeypatch):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    return open_blobs(s3.new_location())


@pytest.fixture
def folder(tmp_path):
    return open_blobs(str(tmp_path / "store"), create=True)


@pytest.fixture(params=["folder", "bucket"])
def blobs(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def store(blobs):
    return Store(blobs, job_lease_seconds=60)
