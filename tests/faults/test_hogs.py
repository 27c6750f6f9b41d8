"""No one request, and no queue of writes, takes a worker from everyone else."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import psutil

from tests.faults.servers import NO_TICK
from tests.support.clicks import READ_KEY
from tests.support.processes import eventually, serving
from tests.support.site import open_site

KEYS = {"api_key": "secret", "read_key": "public", "public_attributes": "tags,shelf"}
JSON = {"content-type": "application/json"}
SPARE_BYTES, SPARE_CPU_SECONDS = 400 * 2**20, 20

TOO_MUCH = [
    {"attributes": {"tags": ["all"] * 300_000}},
    {"attributes": {"tags": ["all"] * 6_000, "shelf": ["1"] * 6_000}},
    {"attributes": {"tags": ["x" * 10**7]}},
    {"attributes": {"tags": [None] * 10_000}},
    {"fields": ["year," * 400_000]},
    {"ratings": [{}] * 2_000_000},
    {"ratings": [dict.fromkeys("abcdefgh", 0)] * 50_000},
    {"exclude": [[]] * 200_000},
    {f"field-{n}": 0 for n in range(400_000)},
]


def cap(server):
    """From here on, the server is killed if it takes much more memory or processor time."""
    process = psutil.Process(server.process.pid)
    memory, seconds = process.memory_info().data, int(sum(process.cpu_times()[:2]))
    process.rlimit(psutil.RLIMIT_DATA, (memory + SPARE_BYTES,) * 2)
    process.rlimit(psutil.RLIMIT_CPU, (seconds + SPARE_CPU_SECONDS,) * 2)


def test_oversized_requests_are_refused_and_large_valid_ones_are_not_kept(either_url):
    with serving(either_url, "--no-scheduler", retrain_cron=NO_TICK, **KEYS) as server:
        server.post(
            "/v1/items", json=[{"item_id": n, "attributes": {"tags": "all"}} for n in range(20_000)]
        )
        cap(server)

        def post(body):
            content = json.dumps(body)
            return server.post("/v1/recommendations", content=content, headers=READ_KEY | JSON)

        assert {post(body).status_code for body in TOO_MUCH} == {422}
        names = "&".join(f"{n:x}" for n in range(13_000))
        assert "unknown parameters" in server.get(f"/v1/popular?{names}", headers=READ_KEY).text
        assert server.get("/v1/popular?utm_source=a&_=1", headers=READ_KEY).is_success

        repeats = {"attributes": {"tags": ["all"] * 10_000}, "fields": ["year"] * 10_000}
        assert len(post(repeats | {"limit": 10_000}).json()["items"]) == 10_000
        for round_ in range(32):
            values = [f"{round_} {n} {'x' * 1_500}" for n in range(10_000)]
            assert post({"attributes": {"tags": values}}).json()["items"] == []

        with socket.create_connection(("127.0.0.1", server.base_url.port)) as raw:
            raw.sendall(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\nx-junk: ")
            sent = 0
            with suppress(ConnectionError):
                while sent < 2 * SPARE_BYTES:
                    sent += raw.send(b"x" * 2**20)
        assert sent < SPARE_BYTES / 4
        assert server.get("/readyz").is_success


def test_reads_go_on_while_many_writes_wait_for_the_database(either_url):
    unlimited = {"limits": httpx.Limits(max_connections=None), "timeout": 120}
    with (
        open_site(either_url) as site,
        httpx.Client(base_url=site.base_url, **unlimited) as writers,
        ThreadPoolExecutor(60) as threads,
    ):
        with site.database.write() as importing:
            importing.exec_driver_sql("UPDATE versions SET version = version")
            rows = [[{"user_id": f"new-{n}", "item_id": "horror-01"}] for n in range(60)]
            writes = [threads.submit(writers.post, "/v1/ratings", json=batch) for batch in rows]
            eventually(lambda: all(write.running() for write in writes))
            for _ in range(20):
                for path in ("/v1/items?q=crypt", "/v1/trending", "/v1/clusters", "/readyz"):
                    site.read(path)
            assert not any(write.done() for write in writes)
        assert {write.result().status_code for write in writes} == {200}
