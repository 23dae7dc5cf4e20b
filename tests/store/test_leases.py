"""A job's lease follows its owner's signs of life, and not the clock."""

import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from oddsmith.api.trainer import CUT_OFF
from oddsmith.store import Store, jobs


@pytest.mark.parametrize("step", [3600, -3600])
@pytest.mark.parametrize("alive", [True, False])
def test_a_step_of_the_clock_fails_only_a_job_whose_owner_is_gone(folder, monkeypatch, step, alive):
    held = Store(folder, job_lease_seconds=20 if alive else 0.2).jobs
    record, _ = held.claim(None, None, CUT_OFF)
    monkeypatch.setattr(jobs, "time", SimpleNamespace(time=lambda: time.time() + step, sleep=time.sleep))
    with ThreadPoolExecutor() as reader:
        reading = reader.submit(held.get, record.job.id, CUT_OFF)
        time.sleep(0.05)
        if alive:
            held.update(record)
        assert reading.result().status == ("queued" if alive else "failed")
