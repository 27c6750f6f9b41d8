"""Steady reads and writes, and the promises that they hold the service to through any fault."""

import threading
from collections import defaultdict
from contextlib import closing, contextmanager

import httpx
import sqlalchemy

from tastemap.store.database import Database
from tests.support.processes import eventually
from tests.support.tastes import PER_GROUP, group_of, item_id

MOST_ROUNDS = 10_000
PAUSE_SECONDS = 0.05
BATCH = 3
NO_ANSWER = "no answer"
SIMILAR = f"/v1/items/{item_id(0, 0)}/similar"


def query(database_url, statement, **parameters):
    with closing(Database(database_url)) as database, database.read() as connection:
        return connection.execute(sqlalchemy.text(statement), parameters).all()


def execute(database_url, *statements):
    with closing(Database(database_url)) as database, database.write() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


class Load:
    """Each round, a new user rates some items, gets a list, and looks at similar items."""

    def __init__(self, client):
        self.client, self.stop = client, threading.Event()
        self.acknowledged, self.good_rounds = [], 0
        self.failures = defaultdict(set)  # from the kind of request to its statuses
        self.similar_lists = defaultdict(set)  # from a model's id to every list that it gave
        self.stale_users = []

    def run(self):
        for number in range(MOST_ROUNDS):
            self.good_rounds += self._round(number)
            if self.stop.wait(PAUSE_SECONDS):
                return

    def goes_on(self):
        """Wait for a few more rounds in which every request succeeds."""
        wanted = self.good_rounds + 3
        eventually(lambda: self.good_rounds >= wanted)

    def _round(self, number):
        user_id = f"load-{number}"
        rated = [item_id(number % 4, (number // 4 + 7 * n) % PER_GROUP) for n in range(BATCH)]
        rows = [{"user_id": user_id, "item_id": id_, "rating": 5} for id_ in rated]
        if written := self._ask("write", "POST", "/v1/ratings", json=rows):
            self.acknowledged.append(user_id)
        personal = self._ask("personal", "GET", f"/v1/users/{user_id}/recommendations")
        if written and personal and (personal["source"] != "model" or {*rated} & {*ids(personal)}):
            self.stale_users.append(user_id)
        if similar := self._ask("similar", "GET", SIMILAR):
            self.similar_lists[similar["model_id"]].add(tuple(ids(similar)))
        return bool(written and personal and similar)

    def _ask(self, kind, method, path, **options):
        try:
            response = self.client.request(method, path, **options)
        except httpx.TransportError:
            self.failures[kind].add(NO_ANSWER)
            return None
        if not response.is_success:
            self.failures[kind].add(response.status_code)
            return None
        return response.json()


def ids(answer):
    return [item["item_id"] for item in answer["items"]]


@contextmanager
def under_load(server, database_url, may_fail=None):
    """Afterwards the service must be well again, with nothing lost or half-written.

    `may_fail` maps "write", "personal" and "similar" to the statuses that the fault excuses.
    """
    with httpx.Client(base_url=server.base_url, timeout=120) as client:
        load = Load(client)
        thread = threading.Thread(target=load.run, daemon=True)
        thread.start()
        try:
            load.goes_on()
            yield load
            load.goes_on()
        finally:
            load.stop.set()
            thread.join()
    for kind, statuses in load.failures.items():
        assert statuses <= (may_fail or {}).get(kind, set()), f"{kind} requests got {statuses}"
    assert not load.stale_users, "an acknowledged rating did not show in the next list"
    assert_writes_kept(database_url, load.acknowledged)
    assert_models_whole(database_url, load.similar_lists)


def assert_writes_kept(database_url, acknowledged):
    stored = query(
        database_url,
        "SELECT user_id, count(item_key) FROM users LEFT JOIN ratings ON user_key = key "
        "WHERE user_id LIKE 'load-%' GROUP BY user_id",
    )
    assert set(acknowledged) <= dict(stored).keys(), "an acknowledged write was lost"
    assert {count for _, count in stored} == {BATCH}, "a batch landed in part"


def assert_models_whole(database_url, similar_lists):
    succeeded = query(database_url, "SELECT model_id FROM trainings WHERE state = 'succeeded'")
    models = query(
        database_url,
        """SELECT model_id, active, items,
            (SELECT count(*) FROM model_items WHERE model_id = models.model_id),
            (SELECT count(*) FROM user_vectors WHERE model_id = models.model_id)
        FROM models""",
    )
    assert {model[0] for model in models} | similar_lists.keys() <= {id_ for (id_,) in succeeded}
    assert sum(active for _, active, *_ in models) == 1
    assert all(items == stored and vectors for *_, items, stored, vectors in models)
    for lists in similar_lists.values():
        assert len(lists) == 1, "one model gave two different lists"
        assert [group_of(id_) for id_ in next(iter(lists))[:5]] == [0] * 5
