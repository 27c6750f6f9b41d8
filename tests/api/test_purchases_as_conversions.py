from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.clicks import click, conversion, counts, ids, send, show


@pytest.fixture
def clicked(site):
    """The list in which user u0 clicked `mug`."""
    site.rate("someone", {"mug": 5})
    send(site, click(shown := show(site)))
    assert ids(shown) == ["mug"]
    return shown


def credited(site):
    return counts(site)["home"][2:]


def test_each_order_adds_its_value_once_and_a_return_takes_its_share_back(site, clicked):
    def buy(order_id, **more):
        return site.act("u0", "purchase", "mug", order_id=order_id, **more)["conversions"]

    assert [buy("1", quantity=4, value=40), buy("1", quantity=4, value=40)] == [1, 0]
    assert buy("2", value=500) == 1
    assert credited(site) == (1, 540)
    for _ in range(2):
        site.act("u0", "return", "mug", order_id="1")
    assert credited(site) == (1, 530)
    site.act("u0", "return", "mug", order_id="credit note", value=450)
    assert credited(site) == (1, 80)
    site.act("u0", "return", "mug", order_id="1", quantity=99, value=9_999)
    assert credited(site) == (1, 50)


def test_an_order_that_is_reported_as_an_event_too_counts_once_in_either_order(site, clicked):
    send(site, conversion(clicked, value=10, event_id="1"))
    site.act("u0", "purchase", "mug", order_id="1", value=10)
    site.act("u0", "purchase", "mug", order_id="2", value=7)
    send(site, conversion(clicked, value=7, event_id="2"))
    assert credited(site) == (1, 17)
    site.act("u0", "return", "mug", order_id="1")
    assert credited(site) == (1, 7)


def test_only_a_purchase_soon_after_that_persons_click_is_credited(site):
    site.rate("someone", {"mug": 5})
    site.act("u0", "purchase", "mug", order_id="before", value=100)
    send(site, click(show(site, seen="include")))
    yesterday = (datetime.now(UTC) - timedelta(1)).isoformat()
    site.act("u0", "purchase", "mug", order_id="dated before", value=100, occurred_at=yesterday)
    site.act("u1", "purchase", "mug", value=100)
    site.act(None, "purchase", "mug", visitor_id="u0", value=100)
    site.act("u0", "cart", "mug", value=100)
    assert credited(site) == (0, 0)
    site.act("u0", "purchase", "mug", order_id="after", value=3)
    site.act("u0", "return", "mug", order_id="before")
    assert credited(site) == (1, 3)


def test_a_visitors_purchase_goes_to_their_click(site):
    site.rate("someone", {"mug": 5})
    send(site, click(site.read("/v1/visitors/v/recommendations", placement="home")))
    site.act(None, "purchase", "mug", visitor_id="v", value=3)
    assert credited(site) == (1, 3)


def test_orders_and_returns_side_by_side_come_to_the_same_sum(site, clicked):
    def buy_and_return(number):
        site.act("u0", "purchase", "mug", order_id=number % 8, quantity=2, value=10)
        site.act("u0", "return", "mug", order_id=number % 8)

    with ThreadPoolExecutor(8) as threads:
        [*threads.map(buy_and_return, range(16))]
    assert credited(site) == (1, 40)
