"""A throwaway PostgreSQL from the installed server binaries, for tests and benchmarks."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg

NOT_INSTALLED = (
    "PostgreSQL's server binaries (initdb, pg_ctl) were not found, so nothing ran on PostgreSQL. "
    "On Debian or Ubuntu: apt-get install postgresql"
)
# PostgreSQL refuses to run as root.
OWNER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def find_binaries():
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    debian = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in debian), key=lambda p: float(p.parent.name), default=None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    """`with Postgres(fsync="off") as server`: keywords are server settings."""

    def __init__(self, **settings):
        self.binaries, self.port, self.settings = find_binaries(), free_port(), settings
        self._numbers = itertools.count()

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="tastemap-postgres-"))
        if OWNER:
            os.chown(self.folder, OWNER["user"], OWNER["group"])
        self._run("initdb", "-U", "tastemap", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop("immediate", check=False)
        shutil.rmtree(self.folder)

    def start(self):
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", **self.settings}
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", f"{options} -k {self.folder}")

    def stop(self, mode="fast", check=True):
        self._run("pg_ctl", "stop", "-w", "-m", mode, check=check)

    def url(self, name):
        return f"postgresql://tastemap@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"tastemap_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def _execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run(self, program, *arguments, check=True):
        command = [self.binaries / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **OWNER)
        if check and done.returncode:
            raise RuntimeError(f"{program} failed: {done.stderr}")
