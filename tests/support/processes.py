"""The `tastemap` command as a real process, for tests and benchmarks."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress

import httpx

from tests.support.client import Client
from tests.support.postgres import free_port

COMMAND = [sys.executable, "-m", "tastemap"]


def environment(database_url, **settings):
    """Never the developer's own TASTEMAP_* variables. Keywords are settings, in lower case."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("TASTEMAP_")}
    settings = {"database_url": database_url, **settings}
    return others | {f"TASTEMAP_{name.upper()}": str(value) for name, value in settings.items()}


def tastemap(database_url, *arguments, check=True, **settings):
    """Run a command to its end."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=environment(database_url, **settings),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert not (check and done.returncode), done.stderr
    return done


@contextmanager
def running(command, env, cwd=None):
    """A process, with `.output()` so far. It and its children are gone afterwards."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            list(map(str, command)),
            env=env,
            cwd=cwd,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        process.output = lambda: os.pread(log.fileno(), 2**24, 0).decode()
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(5)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()


@contextmanager
def serving(database_url, *arguments, port=None, **settings):
    """An HTTP client for `tastemap serve`, once that is ready. Its `.process` is the server."""
    port = port or free_port()
    command = [*COMMAND, "serve", "--port", port, *arguments]
    key = {"authorization": f"Bearer {settings['api_key']}"} if "api_key" in settings else {}
    with (
        running(command, environment(database_url, **settings)) as process,
        Client(base_url=f"http://127.0.0.1:{port}", headers=key, timeout=120) as client,
    ):
        client.process = process
        wait_until_ready(client, process)
        yield client


def wait_until_ready(client, process):
    def ready():
        assert process.poll() is None, process.output()
        with suppress(httpx.TransportError):
            return client.get("/readyz").is_success

    eventually(ready)


def eventually(check, seconds=120):
    """The first true value of `check`. The limit only stops a hang; it is no measure of speed."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value
