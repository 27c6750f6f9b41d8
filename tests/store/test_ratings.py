import random
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import numpy as np
import pytest

from tastemap.engine.posted import posted_ratings
from tastemap.records import to_microseconds
from tastemap.store import ratings
from tastemap.store.histories import read_histories
from tastemap.store.item_writes import ItemSource
from tastemap.store.items import read_items
from tastemap.store.rating_writes import write_data_set, write_ratings
from tastemap.store.tracking import Viewer
from tastemap.store.users import user_ids

NOW = datetime(2024, 6, 1, tzinfo=UTC)


def random_row(chance):
    return {
        "user_id": str(chance.randrange(1500)),
        "item_id": str(chance.randrange(4)),
        "rating": chance.choice([None, 1.1, 2.0, -7.25]),
        "rated_at": datetime(chance.choice([1950, 1999, 2024]), 1, 1, tzinfo=UTC),
    }


@pytest.mark.parametrize("seed", range(2))
def test_any_run_of_batches_stores_what_the_plain_rule_says(database, seed):
    chance, expected = random.Random(seed), {}
    for _ in range(6):
        rows = [random_row(chance) for _ in range(chance.randrange(3000))]
        write_ratings(database, posted_ratings(rows, NOW))
        for row in rows:
            pair, new = (
                (row["user_id"], row["item_id"]),
                (row["rating"], to_microseconds(row["rated_at"])),
            )
            expected[pair] = max(
                [new, expected.get(pair, new)], key=lambda r: (r[0] is not None, r[1])
            )

    with database.snapshot() as connection:
        users, items = (
            user_ids(connection),
            {item.key: item.item_id for item in read_items(database, connection)},
        )
        blocks = list(ratings.rating_blocks(database, connection))
    assert len(blocks) > 1
    assert all(np.all(np.diff(block.pairs()) > 0) for block in blocks)
    assert expected == {
        (users[user], items[item]): (None if np.isnan(value) else value, time)
        for block in blocks
        for user, item, value, time in zip(
            block.users, block.items, block.values, block.times, strict=True
        )
    }
    [history, nobodys] = read_histories(database, [Viewer("user", id_) for id_ in ("7", "nobody")])
    assert {items[key] for key in history.items} == {item for user, item in expected if user == "7"}
    assert len(nobodys.items) == 0


def test_a_batch_and_a_data_set_that_bring_the_same_new_user_and_item_both_land(database):
    def rating(value):
        return posted_ratings([{"user_id": "u", "item_id": "i", "rating": value}], NOW)

    def cut_in(stage, _):
        if stage == "Writing items":
            batches.append(threads.submit(write_ratings, database, rating(5)))
            wait(batches, 0.5)  # until it has taken what locks it can

    batches = []
    with ThreadPoolExecutor(1) as threads:
        counts, _ = write_data_set(
            database, "set", rating(1), ItemSource.of([{"item_id": "i"}]), cut_in
        )
    assert (counts.new_users, batches[0].result().changed) == (1, 1)
    assert read_histories(database, [Viewer("user", "u")])[0].values.tolist() == [5]
