"""What the benchmarks share: a database, load over HTTP, timed commands, and the report."""

import itertools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import httpx
import psutil

from tests.deploy.checkout import unpack_release
from tests.shared_data import DATA_FOLDER
from tests.support.postgres import NOT_INSTALLED, Postgres, find_binaries, free_port
from tests.support.processes import COMMAND, environment, running, wait_until_ready

API_KEY = "benchmark"
CONNECTIONS = 16

_WRK_SCRIPT = """
local requests, at = {}, 0
function init()
  wrk.headers["Authorization"] = "Bearer %(key)s"
  for line in io.lines(%(file)s) do
    local path, body = line:match("^(%%S+) ?(.*)$")
    local posts = body ~= ""
    wrk.headers["Content-Type"] = posts and "application/json" or nil
    local method = posts and "POST" or "GET"
    requests[#requests + 1] = wrk.format(method, path, nil, posts and body or nil)
  end
  at = %(start)d
end
function request()
  at = at %% #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("RESULT %%f %%f %%f %%f %%d", summary.requests / summary.duration * 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, latency.max / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


class MissingError(Exception):
    """Something that a benchmark needs is not on this machine."""


@dataclass(frozen=True)
class Load:
    per_second: float
    median_ms: float
    p99_ms: float
    worst_ms: float
    failed: int


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str = ""
    # From when each line of the output appeared to the end.
    seconds_after: dict[str, float] = field(default_factory=dict)


def data_set(name: str) -> Path:
    if not (DATA_FOLDER / name).exists():
        raise MissingError(f"{name} is not in {DATA_FOLDER}; set TASTEMAP_TEST_DATA to its folder")
    return DATA_FOLDER / name


@contextmanager
def postgres() -> Iterator[Postgres]:
    """Durable, as in production, with memory settings that suit the data."""
    if not find_binaries():
        raise MissingError(NOT_INSTALLED)
    with Postgres(shared_buffers="2GB", max_wal_size="8GB") as server:
        yield server


def load(
    address: object,
    requests: Sequence[str],
    seconds: int = 3,
    connections: int = CONNECTIONS,
    start: int = 0,
) -> Load:
    """wrk, cycling through `requests`: each a path, or a path, a space and a JSON body to post."""
    if not shutil.which("wrk"):
        raise MissingError("wrk is not installed. On Debian or Ubuntu: apt-get install wrk")
    with tempfile.TemporaryDirectory() as folder:
        lines, script = Path(folder, "requests"), Path(folder, "load.lua")
        lines.write_text("\n".join(requests))
        script.write_text(
            _WRK_SCRIPT % {"key": API_KEY, "file": json.dumps(str(lines)), "start": start}
        )
        options = ["-t1", f"-c{connections}", f"-d{seconds}", "--timeout", "60", "-s", str(script)]
        output = subprocess.check_output(["wrk", *options, str(address)], text=True)
    *figures, failed = re.findall(r"RESULT (.*)", output)[0].split()
    return Load(*map(float, figures), int(failed))


def side_by_side(loads: Mapping[str, Callable[[], Load]], rounds: int = 3) -> dict[str, Load]:
    """Each load's median round. They take turns, so that the machine's moods hit all alike."""
    results = [{name: run() for name, run in loads.items()} for _ in range(rounds)]
    if failing := {name for result in results for name in result if result[name].failed}:
        raise RuntimeError(f"Requests failed under load: {sorted(failing)}")
    middle = {name: statistics.median_low(r[name].per_second for r in results) for name in loads}
    return {n: next(r[n] for r in results if r[n].per_second == middle[n]) for n in loads}


@contextmanager
def reference_server(database_url: str) -> Iterator[str]:
    """The address of benchmarks/reference_app.py, under the same uvicorn as Tastemap."""
    port = free_port()
    command = [sys.executable, "-m", "uvicorn", "benchmarks.reference_app:app", "--port", port]
    quiet = ["--no-access-log", "--no-server-header", "--no-proxy-headers"]
    with (
        running(
            [*command, *quiet], environment(database_url), Path(__file__).parents[1]
        ) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}") as client,
    ):
        wait_until_ready(client, process)
        yield str(client.base_url)


@contextmanager
def peak_memory(pid: int) -> Iterator[Callable[[], float]]:
    """Gives a reading of the process's highest resident megabytes since the block began."""
    Path(f"/proc/{pid}/clear_refs").write_text("5")
    yield partial(_highest_mb, pid)


def _highest_mb(pid: int) -> float:
    kilobytes = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return sum(map(int, kilobytes)) * 1024 / 1e6  # there is none once the process has ended


def timed(database_url: str, *arguments: object) -> Run:
    """A whole `tastemap` command, start-up included. Its peak memory counts its children's own."""
    started, peak, children, appeared = time.perf_counter(), 0.0, 0.0, dict[str, float]()
    with running([*COMMAND, *arguments], environment(database_url)) as process:
        watched = psutil.Process(process.pid)
        for poll in itertools.count():
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.02)
                break
            appeared = dict.fromkeys(process.output().splitlines(), time.perf_counter()) | appeared
            with suppress(psutil.Error, OSError):
                peak = max(peak, _highest_mb(process.pid))
                if poll % 50 == 0:  # dear enough to slow the command down
                    own = sum(child.memory_full_info().uss for child in watched.children())
                    children = max(children, own / 1e6)
        ended, output = time.perf_counter(), process.output()
    if process.returncode:
        raise RuntimeError(output)
    seconds_after = {line: ended - at for line, at in appeared.items()}
    return Run(ended - started, peak + children, output, seconds_after)


@contextmanager
def first_release() -> Iterator[None]:
    """Within it, commands run the first release's code."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.dict(os.environ, PYTHONPATH=str(unpack_release(Path(folder)))),
    ):
        yield


def evaluated(database_url: str, test_file: Path, limit: int = 20) -> dict[str, Any]:
    """The scores of `tastemap evaluate --test`, by method."""
    options = "--limit", limit, "--no-baselines", "--json"
    output = timed(database_url, "evaluate", "--test", test_file, *options).output
    return json.loads(output[output.index("{") :])["scores"]


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def report(
    what: str,
    value: float,
    unit: str = "",
    *,
    at_least: float | None = None,
    at_most: float | None = None,
    aim: float | None = None,
) -> None:
    """One figure, beside its target if it has one."""
    line = f"  {what:<72}{value:>12,.0f}" if abs(value) >= 1000 else f"  {what:<72}{value:>12.4g}"
    sign, target = (1, at_least) if at_most is None else (-1, at_most)
    verdicts = [
        f"{name} {'≥' if sign > 0 else '≤'} {bound:g}: "
        + ("met" if sign * value >= sign * bound else "MISSED")
        for name, bound in [("target", target), ("aim", aim)]
        if bound is not None
    ]
    print(f"{line} {unit:<8}{', '.join(verdicts)}".rstrip(), flush=True)
