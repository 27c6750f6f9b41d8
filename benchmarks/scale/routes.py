"""One request at a time to every route of the API."""

import re
import statistics
from collections.abc import Iterator

import httpx
import numpy as np

from benchmarks.harness import Run, peak_memory
from benchmarks.scale.steps import Size, Steps

REPEATS = 15
COLLECTED = 10_000

Request = tuple[str, object]  # a method and a path, and a body

# `{n}` is another id each time, so that no answer comes from a cache.
READS = [
    *("/healthz", "/readyz", "/metrics", "/v1/models", "/v1/models/active", "/v1/trainings"),
    *("/v1/trainings/1", "/v1/items/{n}", "/v1/items?q=film+{n}", "/v1/items/{n}/similar"),
    *("/v1/items/{n}/similar?offset=2000", "/v1/items/{n}/similar?genre=genre-{n}", "/v1/popular"),
    *("/v1/trending", "/v1/clusters", "/v1/clusters/0", "/v1/users/{n}/recommendations"),
    *("/v1/users/{n}/recommendations?explain=true", "/v1/users/{n}/recommendations?placement=home"),
    *("/v1/users/collector/recommendations", "/v1/users/{n}/recommendations?method=neighbours"),
    *("/v1/users/{n}/ratings", "/v1/users/{n}/predictions?item_id=7", "/v1/users/{n}/similar"),
    *("/v1/users/{n}/similar?metric=pearson", "/v1/engagement", "/v1/reranker", "/v1/defaults"),
    *("/v1/experiments", "/v1/together?item_id={n}", "/v1/users/{n}/interactions"),
    *("/v1/visitors/{n}/recommendations", "/v1/newest", "/v1/search?q=film+{n}", "/v1/rules"),
    "/v1/users/{n}/export",
]


def time_routes(steps: Steps, client: httpx.Client, size: Size) -> None:
    """A rating is posted before each request, as on a live site. Reports the first apart."""
    rated = np.random.default_rng(0).permutation(size.items)[:COLLECTED] + 1
    collection = [{"user_id": "collector", "item_id": id_, "rating": 4} for id_ in rated.tolist()]
    client.post("/v1/ratings", json=collection).raise_for_status()

    seconds, peaks = dict[str, list[float]](), dict[str, float]()
    for n in range(1, REPEATS + 1):
        for name, body in _requests(client, n):
            rating = {"user_id": 100 + n, "item_id": len(seconds) + 1, "rating": 3}
            client.post("/v1/ratings", json=[rating]).raise_for_status()
            method, path = name.format(n=n).split()
            with peak_memory(client.process.pid) as peak_mb:
                response = client.request(method, path, json=body).raise_for_status()
                peaks[name] = max(peaks.get(name, 0), peak_mb())
            seconds.setdefault(name, []).append(response.elapsed.total_seconds())
    for name, (first, *later) in seconds.items():
        steps.add(name, Run(statistics.median(later), peaks[name]))
        if name.endswith(("neighbours", "users/{n}/similar")):  # these load what they need
            steps.add(f"{name}, first", Run(first, peaks[name]))


def _requests(client: httpx.Client, n: int) -> Iterator[Request]:
    yield from ((f"GET {path}", None) for path in READS)
    active = client.get("/readyz").json()["model_id"]
    shown = client.get(f"/v1/popular?placement=home&visitor_id={n}").json()
    click = {"type": "click", "list_id": shown["list_id"], "item_id": shown["items"][0]["item_id"]}
    batch = [{"user_id": f"new-{n}", "item_id": id_, "rating": 4} for id_ in range(1, 1001)]
    yield from {
        "POST /v1/recommendations": {"ratings": [{"item_id": n, "rating": 5}]},
        "POST /v1/recommendations?group": {"user_ids": [n, n + 20, n + 40]},
        "POST /v1/ratings": batch,
        "POST /v1/interactions": [{"visitor_id": f"v{n}", "item_id": 7, "type": "view"}],
        "POST /v1/users/new-{n}/merge": {"visitor_id": f"v{n}"},
        "POST /v1/tokens": {"user_id": n},
        "POST /v1/shelves": {"user_id": n, "shelves": [{"kind": "because"}, {"kind": "popular"}]},
        "POST /v1/rules": {"name": "x", "action": "pin", "item_ids": [n]},
        "GET /v1/rules/{n}": None,
        "PATCH /v1/rules/{n}": {"position": 2},
        "DELETE /v1/rules/{n}": None,
        "DELETE /v1/users/new-{n}/ratings/7": None,
        "DELETE /v1/users/new-{n}": None,
        "POST /v1/items": [{"item_id": f"new-{n}", "title": "A film", "genres": ["genre-3"]}],
        "PATCH /v1/items/new-{n}": {"year": 2001},
        "PATCH /v1/items/{n}?stock": {"attributes": {"stock": n}},
        "DELETE /v1/items/new-{n}": None,
        "POST /v1/events": [click],
        "DELETE /v1/visitors/{n}": None,
        "POST /v1/experiments": {"name": "x", "variants": [{"name": "a"}, {"name": "b"}]},
        "GET /v1/experiments/{n}": None,
        "POST /v1/experiments/{n}/stop": None,
        "POST /v1/experiments/{n}/promote": {"variant": "a"},
        "PATCH /v1/defaults": {"diversity": 0},
        "POST /v1/trainings": None,
        f"POST /v1/models/{active}/activate": None,
        "POST /v1/models/release": None,
    }.items()


def untimed_routes(client: httpx.Client) -> set[tuple[str, str]]:
    """Those in the OpenAPI document that the server has not counted a request for."""
    counted = re.findall(r'method="(\w+)",route="(.*?)",status="2', client.get("/metrics").text)
    paths = client.get("/openapi.json").json()["paths"]
    return {(method.upper(), path) for path in paths for method in paths[path]} - set(counted)
