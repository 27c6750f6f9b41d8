"""The feedback loop, with simulated visitors driving a real server over HTTP.

python -m benchmarks.engagement
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count
from typing import Any

import httpx
import numpy as np

from benchmarks.harness import API_KEY, heading, load, postgres, report, side_by_side
from benchmarks.shoppers import Appeal, Shoppers
from benchmarks.visitors import World
from tastemap.records import Floats, Ints
from tests.support.processes import serving, tastemap

USERS, ITEMS = 4_000, 1_000
THREADS = 8
DAYS = 14
EQUAL_EXPERIMENTS, REGULARS, QUIET_VISITS = 200, 120, 30  # the same few people keep coming back
LIFTED_EXPERIMENTS, BUSY_VISITS, REAL_LIFT = 10, 500, 0.2
LEARNING_VISITS, VISITS_PER_BATCH = 8_000, 20
COUNTS = ("impressions", "clicks", "conversions", "value")


class Shop:
    def __init__(self, url: str, client: httpx.Client, world: World) -> None:
        self.url, self.client, self.world = url, client, world
        self.counts: dict[tuple[str, str | None], Floats] = defaultdict(float)
        self._seeds = count()

    def read(self, path: str) -> Any:
        return self.client.get(path).raise_for_status().json()

    def in_parallel[Result](
        self, act: Callable[[Shoppers, Any], Result], cases: Iterable[Any]
    ) -> list[Result]:
        def run(crowd: Shoppers, case: Any) -> Result:
            with closing(crowd.connection):
                return act(crowd, case)

        cases = list(cases)
        crowds = [Shoppers(self.world, self.client.base_url.port, next(self._seeds)) for _ in cases]
        with ThreadPoolExecutor(THREADS) as pool:
            results = list(pool.map(run, crowds, cases))
        for crowd in crowds:
            for key, counts in crowd.counts.items():
                self.counts[key] += counts
        return results

    def browse(self, placement: str, appeal: Appeal) -> None:
        def visits(crowd: Shoppers, thread: int) -> None:
            # Nobody has two visits under way, so it is plain which click was their last.
            own_users = np.arange(thread, USERS, THREADS)
            for _ in range(LEARNING_VISITS // THREADS // VISITS_PER_BATCH):
                users = crowd.random.choice(own_users, VISITS_PER_BATCH, replace=False).tolist()
                visited = [crowd.visit(user, placement, appeal, by_user=True) for user in users]
                crowd.send([event for events in visited for event in events])

        self.in_parallel(visits, range(THREADS))

    def roll_up(self) -> None:
        tastemap(self.url, "learn", keep_logs_days=1e-9)

    def learn(self) -> dict[str, Any]:
        tastemap(self.url, "learn")
        status = self.read("/v1/reranker")
        print(f"  {status['clicks']:,} clicks. {status['message']}")
        return status

    def reranker_lift(self, placement: str, appeal: Appeal) -> float:
        """In per cent of CTR, by the simulator's count, in an experiment with it off and on."""
        variants = [{"name": "off", "rerank": False}, {"name": "on", "rerank": True}]
        plan = {"name": placement, "placement": placement, "variants": variants}
        started = self.client.post("/v1/experiments", json=plan).raise_for_status().json()
        self.browse(placement, appeal)
        print("  " + self.read(f"/v1/experiments/{started['experiment_id']}")["verdict"])
        off, on = (self.counts[placement, name].sum(axis=0) for name in ("off", "on"))
        return float(on[1] / on[0] / (off[1] / off[0]) - 1) * 100


def daily_reports(
    crowd: Shoppers, placement: str, people: int, visits: int, lift: float
) -> list[Any]:
    """Until one names a winner. Variant b's lists are clicked `lift` more, as if better."""
    plan = {"name": placement, "placement": placement, "variants": [{"name": "a"}, {"name": "b"}]}
    path = f"/v1/experiments/{crowd.ask('/v1/experiments', plan)['experiment_id']}"
    audience, reports = crowd.random.choice(USERS, people, replace=False), []
    while len(reports) < DAYS and not (reports and reports[-1]["winner"]):
        events = []
        for user in crowd.random.choice(audience, visits).tolist():
            events += crowd.visit(user, placement, lambda _, variant: 1 + lift * (variant == "b"))
        crowd.send(events)
        reports.append(crowd.ask(path))
    crowd.ask(f"{path}/stop", {})
    return reports


def fools_a_z_test(daily: dict[str, Any]) -> bool:
    """The textbook test, which takes every shown item as independent and allows one look."""
    a, b = daily["variants"]
    variance = sum(v["ctr"] * (1 - v["ctr"]) / max(v["impressions"], 1) for v in (a, b))
    return abs(a["ctr"] - b["ctr"]) > 1.96 * math.sqrt(variance)


def experiments(shop: Shop) -> None:
    heading(f"Experiments, read on each of {DAYS} simulated days")
    equal = shop.in_parallel(
        partial(daily_reports, people=REGULARS, visits=QUIET_VISITS, lift=0),
        (f"equal-{number}" for number in range(EQUAL_EXPERIMENTS)),
    )
    named = np.mean([bool(days[-1]["winner"]) for days in equal]) * 100
    report(
        f"of {EQUAL_EXPERIMENTS} between identical variants, name a winner", named, "%", at_most=5
    )
    fooled = np.mean([any(map(fools_a_z_test, days)) for days in equal]) * 100
    report("  a plain z-test on the same reports would", fooled, "%")
    lifted = shop.in_parallel(
        partial(daily_reports, people=USERS, visits=BUSY_VISITS, lift=REAL_LIFT),
        (f"lifted-{number}" for number in range(LIFTED_EXPERIMENTS)),
    )
    found = np.mean([days[-1]["winner"] == "b" for days in lifted]) * 100
    report(f"of {LIFTED_EXPERIMENTS} with a real 20% lift, find it", found, "%", at_least=90)
    users = [sum(variant["users"] for variant in days[-1]["variants"]) for days in lifted]
    report("  users that it took (median)", float(np.median(users)))


def taste_alone(shop: Shop) -> None:
    heading("Reranker, where clicks follow the same tastes as ratings")
    shop.browse("plain", lambda *_: 1)
    if shop.learn()["active"]:
        report("change in CTR", shop.reranker_lift("plain-trial", lambda *_: 1), "%", at_least=0)
    else:
        report("rerankers switched on", 0, at_most=0)


def hidden_appeal(shop: Shop) -> None:
    heading("Reranker, where free items are clicked twice as often, which ratings do not show")

    def appeal(items: Ints, _: str | None) -> Floats:
        return np.where(shop.world.free[items], 1.6, 0.8)

    shop.browse("offers", appeal)
    shop.learn()
    report("lift in CTR", shop.reranker_lift("trial", appeal), "%", at_least=10)
    tastemap(shop.url, "train", "--dimensions", 24)
    shop.learn()
    lift = shop.reranker_lift("second-trial", appeal)
    report("  after a new model, and learning from its own lists", lift, "%", at_least=10)


def wrong_rows(shop: Shop) -> int:
    """Rows of the service's reports that differ in any way from the simulator's own counts."""
    wrong = 0
    for by in ["placement", "position"]:
        expected: dict[object, Any] = defaultdict(float)
        for (placement, _), counts in shop.counts.items():
            for position, row in enumerate(counts, 1):
                expected[placement if by == "placement" else position] += row
        rows = {row["key"]: row for row in shop.read(f"/v1/engagement?by={by}")["rows"]}
        wrong += len(rows.keys() - expected.keys())
        for key, own in expected.items():
            reported = [rows.get(key, {}).get(name) for name in (*COUNTS, "ctr", "cvr")]
            wrong += reported != [*own, own[1] / own[0], own[2] / own[1]]
    return wrong


def counting(shop: Shop) -> None:
    heading("Counting, with a tenth of all events sent twice")
    for name, total in zip(COUNTS[:3], sum(shop.counts.values()).sum(axis=0), strict=False):
        report(name, total)
    report("report rows that differ from the simulator's counts", wrong_rows(shop), at_most=0)
    shop.roll_up()
    report("  after the rest of the logs are rolled up", wrong_rows(shop), at_most=0)


def speed(shop: Shop) -> None:
    heading("Speed of personal lists, one worker, durable commits")
    if not shop.read("/v1/users/0/recommendations?placement=speed")["reranked"]:
        raise RuntimeError("No reranker is on, so its cost cannot be measured.")
    queries = {
        "untracked": "",
        "tracked": "placement=speed&rerank=false",
        "reranked": "placement=speed",
    }
    loads = side_by_side(
        {
            name: partial(
                load,
                shop.client.base_url,
                [f"/v1/users/{user}/recommendations?{query}" for user in range(USERS)],
                seconds=2,
            )
            for name, query in queries.items()
        },
        rounds=5,
    )
    untracked, tracked, reranked = (result.per_second for result in loads.values())
    for name, result in loads.items():
        report(name, result.per_second, "a second")
    report("tracked, as a share of untracked", tracked / untracked * 100, "%", at_least=50)
    report("time that reranking adds to a request", (tracked / reranked - 1) * 100, "%", at_most=30)


def main() -> None:
    print(f"Simulated: {USERS:,} users with hidden tastes, {ITEMS:,} items.")
    world = World.create(USERS, ITEMS)
    with postgres() as server:
        url = server.new_database()
        with serving(url, "--no-scheduler", api_key=API_KEY) as client:
            client.post("/v1/items", json=world.catalogue()).raise_for_status()
            for part in range(4):
                client.post("/v1/ratings", json=world.ratings[part::4]).raise_for_status()
            tastemap(url, "train")
            shop = Shop(url, client, world)
            for scene in [experiments, taste_alone]:
                scene(shop)
                shop.roll_up()  # the next scene's visitors behave differently
            hidden_appeal(shop)
            counting(shop)
            speed(shop)


if __name__ == "__main__":
    main()
