"""Simulated visitors at a real server, keeping their own count of what they saw and did."""

import http.client
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from benchmarks.harness import API_KEY
from benchmarks.visitors import CONVERSION_CHANCE, World
from tastemap.records import Floats, Ints

RETRY_CHANCE = 0.1
HEADERS = {"authorization": f"Bearer {API_KEY}", "content-type": "application/json"}

Appeal = Callable[[Ints, str | None], Floats | float]  # of shown items, given the list's variant
Event = dict[str, Any]


class Shoppers:
    """One connection, for one thread. `http.client` leaves the server more CPU than httpx does."""

    def __init__(self, world: World, port: int, seed: int) -> None:
        self.world, self.random = world, np.random.default_rng(seed)
        self.connection = http.client.HTTPConnection("127.0.0.1", port)
        # By placement and variant: positions × (impressions, clicks, conversions, value).
        self.counts: dict[tuple[str, str | None], Floats] = defaultdict(lambda: np.zeros((10, 4)))

    def ask(self, path: str, body: object = None) -> Any:
        method, data = ("GET", None) if body is None else ("POST", orjson.dumps(body))
        self.connection.request(method, path, data, HEADERS)
        response = self.connection.getresponse()
        answer = orjson.loads(response.read())
        if response.status != 200:
            raise RuntimeError(f"{method} {path}: {answer}")
        return answer

    def visit(
        self, user: int, placement: str, appeal: Appeal, by_user: bool = False
    ) -> list[Event]:
        """Look at a list. With `by_user`, conversions name the user, as a checkout would."""
        shown = self.ask(f"/v1/users/{user}/recommendations?placement={placement}")
        items = np.array([int(item["item_id"]) for item in shown["items"]])
        chances = self.world.click_chances(user, items, appeal(items, shown["variant"]))
        counts, events = self.counts[placement, shown["variant"]], []
        counts[:, 0] += 1
        for position in np.flatnonzero(self.random.random(len(items)) < chances):
            click = {"list_id": shown["list_id"], "item_id": int(items[position]), "type": "click"}
            counts[position, 1] += 1
            if self.random.random() >= CONVERSION_CHANCE:
                events.append(click)
                continue
            conversion = click | {"type": "conversion", "value": int(self.random.integers(5, 50))}
            counts[position, 2:] += 1, conversion["value"]
            if by_user:
                events += [click, conversion | {"list_id": None, "user_id": user}]
            else:
                events.append(conversion)  # which implies its click
        return events

    def send(self, events: list[Event]) -> None:
        if events:
            for _ in range(1 + (self.random.random() < RETRY_CHANCE)):
                self.ask("/v1/events", events)
