from datetime import UTC, datetime

import pytest

from tastemap.config import Config
from tastemap.engine.posted import posted_interactions, posted_ratings
from tastemap.store import activity
from tastemap.store.interaction_writes import write_interactions
from tastemap.store.rating_writes import write_ratings
from tastemap.store.state import read_versions


@pytest.mark.parametrize("guests", [0, 9])
def test_a_fit_reads_everyone_in_order_and_as_of_one_moment(database, monkeypatch, guests):
    monkeypatch.setattr(activity, "FEWEST_PER_TURN", 4)
    now = datetime.now(UTC)

    def rate(item_id):
        rows = [{"user_id": str(user), "item_id": item_id, "rating": 4} for user in range(50)]
        write_ratings(database, posted_ratings(rows, now))

    rate("early")
    if guests:
        rows = [{"order_id": str(n), "item_id": "early", "type": "purchase"} for n in range(guests)]
        write_interactions(database, posted_interactions(rows, now), Config().conversion_window)
    with database.snapshot() as connection:
        read_versions(connection)  # the moment is that of the first statement
        rate("late")
        events = activity.read_events(database, connection)
    assert events.users.tolist() == [*range(-guests, 0), *range(1, 51)]
    assert len({*events.items.tolist()}) == 1
