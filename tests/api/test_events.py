"""Clicks and conversions: each counts once, and a batch lands whole or not at all."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tastemap.store.events import Event, record_events
from tastemap.store.tracking import Viewer
from tests.support.clicks import (
    READ_KEY,
    click,
    conversion,
    counts,
    ids,
    roll_up_everything,
    send,
    show,
)
from tests.support.site import open_site
from tests.support.tastes import planted_items


@pytest.fixture
def shop(site):
    """Items are enough: with no model, lists are popular ones."""
    site.send_json("/v1/items", planted_items())
    return site


def purchase(shown, **more):
    return conversion(shown, list_id=None, user_id="u0", **more)


def test_a_conversion_implies_its_click_and_a_retry_counts_once(shop):
    shown = show(shop)
    events = [click(shown), click(shown), conversion(shown, 1, value=5), click(shown, 1)]
    assert send(shop, *events) == {"received": 4, "clicks": 2, "conversions": 1, "unattributed": 0}
    assert send(shop, *events) == {"received": 4, "clicks": 0, "conversions": 0, "unattributed": 0}
    later = send(shop, conversion(shown, value=2), conversion(shown, 1, value=99))
    assert (later["clicks"], later["conversions"]) == (0, 1)
    assert counts(shop) == {"home": (10, 2, 2, 7)}


def test_concurrent_retries_in_any_order_count_once(shop):
    lists = [show(shop, f"u{user}") for user in range(10)]
    events = [kind(shown, n) for shown in lists for n in range(5) for kind in (click, conversion)]
    batches = [random.Random(seed).sample(events, len(events)) for seed in range(12)]
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda batch: send(shop, *batch), batches))
    assert [sum(answer[name] for answer in answers) for name in ("clicks", "conversions")] == [
        50,
        50,
    ]
    assert counts(shop) == {"home": (100, 50, 50, 0)}


def test_one_bad_event_refuses_the_batch_and_names_its_field(shop):
    shown = show(shop)
    faults = [
        ({"item_id": "western-19"}, "body[1].item_id: 'western-19' was not in that list"),
        ({"item_id": "unheard-of"}, "body[1].item_id"),
        ({"list_id": "0" * 44}, "body[1].list_id: there is no such list"),
        ({"list_id": "a\0"}, "body[1].list_id"),
        ({"list_id": None, "user_id": "u0"}, "a click needs a list_id"),
        ({"list_id": None, "type": "conversion"}, "a conversion needs"),
        ({"type": "view"}, "body[1].type"),
        ({"value": 3}, "only a conversion has a value"),
        ({"type": "conversion", "value": -1}, "body[1].value"),
        ({"type": "conversion", "value": 1e308}, "body[1].value"),
    ]
    for change, message in faults:
        answer = shop.post("/v1/events", json=[click(shown), click(shown, 1) | change])
        assert answer.status_code == 422 and message in answer.json()["detail"]
    not_a_number = '[{"type": "conversion", "item_id": 1, "user_id": 1, "value": NaN}]'
    json = {"content-type": "application/json"}
    assert shop.post("/v1/events", content=not_a_number, headers=json).status_code == 422
    assert counts(shop) == {"home": (10, 0, 0, 0)}


def test_a_users_conversion_goes_to_their_last_click_on_that_item(shop):
    older, newer, unclicked = (show(shop, placement=name) for name in ("older", "newer", "none"))
    someone_elses = show(shop, "u1", placement="other")
    for shown in (newer, older, someone_elses):
        send(shop, click(shown))
    send(shop, click(newer, 1))
    for _ in range(2):
        send(shop, purchase(unclicked, value=4))
    converted = {key: row[2:] for key, row in counts(shop).items() if row[2]}
    assert converted == {"older": (1, 4)}


def test_a_users_conversion_finds_a_click_in_the_same_batch(shop):
    first, second = show(shop, placement="first"), show(shop, placement="second")
    for _ in range(2):
        send(shop, click(second), click(first), purchase(first))
    assert counts(shop) == {"first": (10, 1, 1, 0), "second": (10, 1, 0, 0)}


def test_an_event_id_tells_a_retry_from_a_second_purchase(shop):
    first, second = show(shop), show(shop)
    send(shop, click(first), purchase(first, event_id="order-1"))
    send(shop, click(second))
    assert send(shop, purchase(first, event_id="order-1"))["conversions"] == 0
    assert send(shop, purchase(first, event_id="order-2"))["conversions"] == 1


def test_a_conversion_with_no_click_in_the_window_is_reported_as_unattributed(shop):
    shown = show(shop)
    assert send(shop, purchase(shown), purchase(shown, item_id="unknown"))["unattributed"] == 2
    send(shop, click(shown))
    event, week = Event(Viewer("user", "u0"), ids(shown)[0], converted=True), timedelta(7)
    for days, credited in [(7.1, 0), (6.9, 1)]:
        written = record_events(shop.database, [event], datetime.now(UTC) + timedelta(days), week)
        assert (written.conversions, written.unattributed) == (credited, 1 - credited)


def test_the_read_key_reports_events_but_cannot_name_a_user(database_url):
    with open_site(database_url, api_key="secret", read_key="public") as site:
        site.send_json("/v1/items", planted_items())
        shown = show(site)
        assert site.post("/v1/events", json=[click(shown)], headers=READ_KEY).is_success
        assert site.post("/v1/events", json=[purchase(shown)], headers=READ_KEY).status_code == 403
        assert counts(site) == {"home": (10, 1, 0, 0)}


@pytest.mark.parametrize("kind", [conversion, purchase])
def test_every_distinct_order_after_one_click_adds_its_value_once(shop, kind):
    shown = show(shop)
    first, second, third = (kind(shown, value=v, event_id=f"order-{v}") for v in (10, 500, 7))
    send(shop, click(shown), first)
    assert send(shop, second)["conversions"] == 1
    assert counts(shop) == {"home": (10, 1, 1, 510)}
    assert send(shop, first, third, third, second, kind(shown, value=99))["conversions"] == 1
    assert send(shop, conversion(shown, value=10, event_id="order-10"))["conversions"] == 0
    assert counts(shop) == {"home": (10, 1, 1, 517)}
    roll_up_everything(shop)
    assert counts(shop) == {"home": (10, 1, 1, 517)}


def test_concurrent_retries_of_several_orders_add_each_value_once(shop):
    lists = [show(shop), shop.read("/v1/popular", placement="home")]
    events = [
        conversion(shown, place, value=2**order, event_id=order)
        for shown in lists
        for place in range(3)
        for order in range(4)
    ]
    batches = [random.Random(seed).sample(events, len(events)) for seed in range(12)]
    with ThreadPoolExecutor(12) as pool:
        assert sum(pool.map(lambda batch: send(shop, *batch)["conversions"], batches)) == 24
    assert counts(shop) == {"home": (20, 6, 6, 6 * 15)}


def test_the_read_key_cannot_store_endless_orders(keyed):
    keyed.send_json("/v1/items", planted_items())
    shown = show(keyed)
    orders = [conversion(shown, value=1, event_id=n) for n in range(101)]
    assert keyed.post("/v1/events", json=orders[:100], headers=READ_KEY).is_success
    assert keyed.post("/v1/events", json=orders[100:], headers=READ_KEY).status_code == 403
    assert counts(keyed) == {"home": (10, 1, 1, 100)}
