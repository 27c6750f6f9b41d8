"""What one person posts, however wild, changes nobody else's lists or predictions."""

import pytest

from tests.support.tastes import planted_items, planted_ratings

ITEMS = [item["item_id"] for item in planted_items()]
ONE_STAR = {"ratings": [{"item_id": "horror-01", "rating": 1}]}


def answers(site):
    paths = ["/v1/users/u1/recommendations", "/v1/users/u1/recommendations?method=neighbours"]
    paths += ["/v1/items/horror-01/similar", "/v1/popular", "/v1/trending"]
    return [
        *(site.read(path)["items"] for path in paths),
        site.read("/v1/users/u1/predictions", item_id=ITEMS)["items"],
        site.send_json("/v1/recommendations", ONE_STAR)["items"],
    ]


@pytest.mark.parametrize("users", [25, 300])
def test_one_person_moves_nothing(site, users):
    site.send_json("/v1/items", planted_items())
    site.send_json("/v1/ratings", planted_ratings(users))
    first, before = site.train(), answers(site)
    for value in (10, -1, 20240325):
        site.rate("wild", dict.fromkeys(ITEMS, value))
        model = site.train()
        assert (answers(site), model["scores"]) == (before, first["scores"])
        assert "80 of the values" in model["scale"]
        assert model["ratings"] == first["ratings"] + 80


def test_a_like_minded_persons_slip_does_not_top_the_textbook_list(planted):
    path = "/v1/users/u1/recommendations?method=neighbours"
    own = {r["item_id"]: r["rating"] for r in planted.read("/v1/users/u1/ratings")["items"]}
    target = next(id_ for id_ in ITEMS if id_ not in own)
    planted.rate("twin", own)
    before = planted.read(path)
    planted.rate("twin", {target: 20240325})
    assert planted.read(path) == before
