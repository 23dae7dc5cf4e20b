"""A real Dask scheduler and workers, on loopback only."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from distributed import Client

from tests.support.servers import wait_for

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, env):
        self._folder = Path(folder)
        self._env = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "DASK_"))} | env
        root = Path(__file__).parents[2]  # workers run this checkout's code, and functions of its tests
        self._env["PYTHONPATH"] = os.pathsep.join([str(root), str(root / "service")])
        self.processes = []
        self.workers = []

    def start(self):
        file = self._folder / "scheduler.json"
        self.scheduler = self._run("scheduler", "--port", "0", "--scheduler-file", file)

        def address():
            with suppress(OSError, ValueError):
                return json.loads(file.read_text())["address"]

        self.address = wait_for(address)
        self.client = Client(self.address, set_as_default=False)

    def fill(self, count):
        """Starts workers until this many are alive."""
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        for _ in range(count - len(self.workers)):
            options = ("--nthreads", "1", "--no-nanny", "--memory-limit", "4GB", "--local-directory", self._folder)
            self.workers.append(self._run("worker", self.address, *options))
        wait_for(lambda: len(self.client.nthreads()) == count)

    def kill_worker(self):
        worker = self.workers.pop(0)
        worker.kill()
        worker.wait()

    def task_count(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))

    def _run(self, program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *map(str, arguments), *LOOPBACK]
        with (self._folder / "log").open("ab") as log:
            self.processes.append(subprocess.Popen(command, env=self._env, stdout=log, stderr=log))
        return self.processes[-1]


@contextmanager
def start_cluster(workers=2, env=None):
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(folder, env or {})
        try:
            cluster.start()
            with cluster.client:
                cluster.fill(workers)
                yield cluster
        finally:
            for process in cluster.processes:
                process.kill()
                process.wait()
