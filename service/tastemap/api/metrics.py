"""Prometheus metrics, summed over a server's workers."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily

BUCKET_SECONDS = (0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10)
GAUGES = {
    "database_up": "1 if the database answers",
    "model_id": "The model this worker serves; 0 for none",
    "model_age_seconds": "Since the active model was fitted",
    "model_held_back": "1 if the newest model was not activated",
    "last_training_failed": "1 if the latest finished training failed",
    "scheduler_alive": "1 if a scheduler was heard from lately",
    "items": "Items that lists may show",
}


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._durations = Histogram(
            "tastemap_request_duration_seconds",
            "Time to answer a request",
            ["method", "route", "status"],
            buckets=BUCKET_SECONDS,
            registry=self._registry,
        )
        self._series = lru_cache(None)(self._durations.labels)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        method = method if method in HTTPMethod.__members__ else "other"
        self._series(method, route, status).observe(seconds)

    def render(self, gauges: Mapping[str, float]) -> bytes:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return generate_latest(registry) + generate_latest(_Gauges(gauges))


class _Gauges:
    def __init__(self, values: Mapping[str, float]) -> None:
        self._values = values

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, value in self._values.items():
            yield GaugeMetricFamily(f"tastemap_{name}", GAUGES[name], float(value))
