"""Shelves, filters, rules and search over HTTP on PostgreSQL, against a plain personal list."""

import json
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from timeit import timeit
from urllib.parse import quote

import numpy as np

from benchmarks.data import GENRES, random_paths, scratch, write_ratings_file
from benchmarks.harness import API_KEY, heading, load, postgres, report, side_by_side, timed
from benchmarks.planted import planted_ratings
from benchmarks.serving import settle
from tastemap import Tastemap
from tests.support.client import Client
from tests.support.processes import serving

USERS, ITEMS, RATINGS = 10_000, 60_000, 1_000_000
MANY_ITEMS, VOCABULARY, REQUESTS = 500_000, 50_000, 20_000
PERSONAL = "/v1/users/{}/recommendations"


def main() -> None:
    heading(f"A storefront: {ITEMS:,} simulated items with descriptions, one worker")
    with postgres() as server, scratch() as folder:
        url, titles = server.new_database(), write_products(folder / "items.csv", ITEMS)
        ratings = write_ratings_file(folder / "ratings.csv", planted_ratings(USERS, ITEMS, RATINGS))
        timed(url, "import", "items", folder / "items.csv")
        timed(url, "import", "ratings", ratings)
        timed(url, "train")
        settle(url)
        with serving(url, "--no-scheduler", api_key=API_KEY) as client:
            few = against_a_personal_list(client, titles)
        from_python(url, titles)
        url, titles = server.new_database(), write_products(folder / "items.csv", MANY_ITEMS)
        timed(url, "import", "items", folder / "items.csv")
        with serving(url, "--no-scheduler", api_key=API_KEY) as client:
            first_search(client, MANY_ITEMS)
            many = load(client.base_url, searches(titles), 5).per_second
    report(f"searches at {MANY_ITEMS:,} items", many, "/s")
    report("  growth of their cost", few / many, "x", at_most=round(MANY_ITEMS / ITEMS, 1))


def write_products(path: Path, count: int) -> list[str]:
    """Titles of 3 made-up words and descriptions of 20, whose frequencies follow Zipf's law."""
    random = np.random.default_rng(0)
    letters = random.choice([*"eeeaaaiioouttnnssrrlldhcmpbgfk"], (VOCABULARY, 10))
    words = np.array(["".join(row[: random.integers(3, 11)]) for row in letters], object)
    texts = words[(VOCABULARY ** random.random((count, 23))).astype(int)]
    titles = [" ".join(row[:3]) for row in texts]
    lines = (
        f"{n},{title},genre-{n % GENRES},{' '.join(row[3:])},{n % 997 / 10},brand-{n % 499}\n"
        for n, (title, row) in enumerate(zip(titles, texts, strict=True), 1)
    )
    path.write_text("item_id,title,genres,description,price,brand\n" + "".join(lines))
    return titles


def searches(titles: Sequence[str]) -> list[str]:
    """A third each: a title, its start, and a title with a letter missing."""
    picked = [titles[n] for n in np.random.default_rng(1).integers(len(titles), size=REQUESTS)]
    typed = [(title, title[:6], title[:2] + title[3:])[n % 3] for n, title in enumerate(picked)]
    return [f"/v1/search?q={quote(text)}" for text in typed]


def first_search(client: Client, count: int) -> None:
    started = time.perf_counter()
    client.get("/v1/search?q=first", timeout=600).raise_for_status()
    report(f"the first search, which indexes {count:,} items", time.perf_counter() - started, "s")


def add_rules(client: Client) -> None:
    """25 of each action. Pins name an item, and the others a brand."""
    for n in range(100):
        action = ("pin", "boost", "bury", "block")[n % 4]
        items = {"item_ids": [n + 1], "position": n + 2}
        rule = items if action == "pin" else {"filters": {"attr.brand": f"brand-{n}"}}
        client.send_json("/v1/rules", {"name": str(n), "action": action, **rule})


def against_a_personal_list(client: Client, titles: Sequence[str]) -> float:
    """Gives the rate of searches."""
    random, personal = np.random.default_rng(2), random_paths(PERSONAL, USERS, REQUESTS)
    bounds = random.uniform(20, 100, REQUESTS)

    def page(user: int, item: int) -> str:
        shelves = [{"kind": kind} for kind in ("recommendations", "because", "trending", "newest")]
        shelves.append({"kind": "together", "item_id": item})
        return "/v1/shelves " + json.dumps({"user_id": user, "shelves": shelves})

    def with_rules() -> object:
        add_rules(client)
        client.read(personal[0])  # which indexes the brands, as a live shop has long done
        result = load(client.base_url, personal)
        for rule in client.read("/v1/rules")["rules"]:
            client.delete(f"/v1/rules/{rule['rule_id']}")
        return result

    first_search(client, ITEMS)
    requests = {
        "a personal list": personal,
        "five shelves": [page(*pair) for pair in random.integers(1, USERS, (REQUESTS, 2)).tolist()],
        "a new price bound each time": [
            f"{path}?max.price={bound:.4f}" for path, bound in zip(personal, bounds, strict=True)
        ],
        "a search": searches(titles),
    }
    loads = {name: partial(load, client.base_url, each) for name, each in requests.items()}
    rates = side_by_side(loads | {"100 rules": with_rules}, rounds=7)
    plain = rates.pop("a personal list").per_second
    report("personal lists", plain, "/s")
    for (name, rate), most in zip(rates.items(), (3, 1.2, 5, 1.2), strict=True):
        report(f"{name}, in personal lists", plain / rate.per_second, "x", at_most=most)
    return rates["a search"].per_second


def from_python(url: str, titles: Sequence[str]) -> None:
    """The median of 200 calls, each for another id."""
    shelves = [{"kind": kind} for kind in ("recommendations", "because", "trending", "newest")]
    with Tastemap(url, progress=False) as engine:
        calls = {
            "recommend": engine.recommend,
            "similar": engine.similar,
            "together": engine.together,
            "search": lambda n: engine.search(titles[n]),
            "shelves": lambda n: engine.shelves(shelves, user_id=n),
        }
        for name, call in calls.items():
            seconds = [timeit(partial(call, n), number=1) for n in range(1, 201)]
            report(f"from Python: {name}", 1000 * float(np.median(seconds)), "ms")


if __name__ == "__main__":
    main()
