"""Order, repeats, baskets and what sells now."""

from datetime import UTC, datetime, timedelta

from tastemap.jobs.evaluation import evaluate
from tastemap.jobs.imports import import_data_set
from tastemap.progress import no_progress
from tests.support.clicks import READ_KEY, ids
from tests.support.shop import COLANDER, PASTA, SPAGHETTI, SUSHI
from tests.support.tastes import planted_items, planted_ratings


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


def test_after_a_film_comes_its_sequel(site):
    import_data_set(site.database, None, no_progress)
    site.train()
    names = ["Star Wars (", "Sorcerer's Stone", "Empire Strikes", "Prisoner of Azkaban"]
    wars, potter, empire, azkaban = (site.ids("/v1/items", q=name)[0] for name in names)
    for first, last, sequel in [(wars, potter, azkaban), (potter, wars, empire)]:
        ratings = [
            {"item_id": first, "rating": 5, "rated_at": days_ago(9)},
            {"item_id": last, "rating": 5},
        ]
        posted = site.send_json("/v1/recommendations", {"ratings": ratings, "explain": True})
        assert (ids(posted)[0], posted["items"][0]["because"][0]["item_id"]) == (sequel, last)
        site.send_json("/v1/ratings", [row | {"user_id": first} for row in ratings])
        assert site.ids(f"/v1/users/{first}/recommendations") == ids(posted)


def test_the_next_basket_holds_what_runs_out_and_not_what_lasts(shop):
    for order in range(4):
        shop.act(
            "cook", "purchase", SPAGHETTI, order_id=f"o{order}", occurred_at=days_ago(40 - order)
        )
    shop.act("cook", "purchase", COLANDER, "2", order_id="last")
    path = "/v1/users/cook/recommendations"
    assert shop.ids(path, seen="only") == [SPAGHETTI, "2", COLANDER]
    basket = shop.ids(path, seen="include", limit=3)
    assert SPAGHETTI in basket and COLANDER not in basket
    assert set(shop.ids(path, limit=2)) == {"3", "4"}


def test_a_visitor_and_a_posted_session_get_the_same_list_and_an_order_has_no_order(shop):
    rows = [{"item_id": id_, "type": "purchase", "order_id": "9"} for id_ in (SUSHI[0], SPAGHETTI)]
    posted = [
        shop.send_json("/v1/recommendations", {"interactions": r}) for r in (rows, rows[::-1])
    ]
    shop.send_json("/v1/interactions", [row | {"visitor_id": "passing"} for row in rows])
    assert shop.read("/v1/visitors/passing/recommendations") == posted[0] == posted[1]


def test_what_goes_together_comes_from_orders(shop):
    answer = shop.get("/v1/together?item_id=1&limit=4", headers=READ_KEY).json()
    assert (answer["source"], {SPAGHETTI, *ids(answer)}) == ("orders", set(PASTA))
    basket = [SPAGHETTI, SUSHI[0]]
    assert set(shop.ids("/v1/together", item_id=basket, limit=6)) < {*PASTA, *SUSHI} - {*basket}
    assert COLANDER not in shop.ids("/v1/together", item_id=1, **{"max.price": 10})
    assert shop.get("/v1/together?item_id=unknown").status_code == 404
    assert shop.get("/v1/together").status_code == 422


def test_guests_orders_count_and_fewer_than_three_stay_private(keyed):
    keyed.send_json("/v1/ratings", planted_ratings())
    for order in range(3):
        keyed.act(None, "purchase", "horror-01", "comedy-01", order_id=f"guest-{order}")
    keyed.act(None, "purchase", "horror-02", "comedy-02", order_id="alone")
    keyed.train()
    for number, is_public in [("01", True), ("02", False)]:
        path = f"/v1/together?item_id=horror-{number}&limit=1"
        assert keyed.ids(path) == [f"comedy-{number}"]
        assert (ids(keyed.get(path, headers=READ_KEY).json()) == keyed.ids(path)) == is_public


def test_with_no_orders_it_is_sittings_and_then_similar_items(site):
    site.send_json("/v1/items", planted_items())
    rows = planted_ratings()
    site.send_json("/v1/ratings", [r | {"rated_at": days_ago(n / 9)} for n, r in enumerate(rows)])
    for person in ("ann", "bob", "cy"):
        site.act(person, "view", "horror-01", "comedy-01")
    site.train()
    sitting, apart = (site.read("/v1/together", item_id=f"horror-0{n}") for n in (1, 2))
    assert (sitting["source"], ids(sitting)[0], len(ids(sitting))) == ("sittings", "comedy-01", 10)
    assert (apart["source"], ids(apart)) == ("similar", site.ids("/v1/items/horror-02/similar"))


def test_a_stranger_gets_what_is_popular_now_and_popular_keeps_its_meaning(site):
    for item_id, people, age in [("classic", 90, 300), ("new-hit", 60, 1)]:
        rows = [
            {"user_id": n, "item_id": item_id, "rated_at": days_ago(age)} for n in range(people)
        ]
        site.send_json("/v1/ratings", rows)
    site.train()
    assert site.ids("/v1/popular") == ["classic", "new-hit"]
    assert site.ids("/v1/users/stranger/recommendations") == ["new-hit", "classic"]


def test_a_shop_is_scored_on_its_latest_orders_beside_hard_baselines(shop):
    validation, report = shop.read("/v1/models/active")["scores"], evaluate(shop.database)
    assert report["split"] == "time"
    for own, baseline in [("model", "recent"), ("next_basket", "most_bought")]:
        assert report["scores"][own]["ndcg"] > report["scores"][baseline]["ndcg"] > 0.1
    assert (
        report["scores"]["together"]["ndcg"] > 0.95 * report["scores"]["same_order"]["ndcg"] > 0.5
    )
    assert {"recent_ndcg", "most_bought_ndcg", "same_order_ndcg"} < validation.keys()
