"""A real PostgreSQL for tests."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import pytest


@contextmanager
def suspended(processes):
    try:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


class Postgres:
    """It listens only on a socket in its own folder."""

    def __init__(self, programs, folder, user):
        self._programs, self._folder, self._user = programs, folder, user

    def url(self, database):
        return f"postgresql://tester@/{database}?host={self._folder}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def start(self):
        settings = f"-F -k {self._folder} -c listen_addresses=''"
        self.run("pg_ctl", "start", "--wait", f"--log={self._folder}/log", "-o", settings)

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "--mode=immediate")

    @contextmanager
    def frozen(self):
        """Its sockets stay open, and nothing answers on them."""
        first = psutil.Process(int(Path(self._folder, "data", "postmaster.pid").read_text().split()[0]))
        with suspended([first]), suspended(first.children()):
            yield

    def run(self, program, *arguments):
        command = [self._programs / program, "--pgdata", f"{self._folder}/data", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def start_postgres():
    """A throwaway server. Its C locale is the least helpful one."""
    found = [*filter(None, [shutil.which("initdb")]), *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1]]
    if not found:
        pytest.skip("PostgreSQL is not installed: initdb is neither on PATH nor under /usr/lib/postgresql")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        server = Postgres(Path(found[0]).resolve().parent, folder, user)
        server.run("initdb", "--username=tester", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        server.start()
        try:
            yield server
        finally:
            server.stop()
