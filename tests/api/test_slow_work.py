"""Work that is taken off the event loop gives the same answers."""

from tastemap.api import bodies
from tastemap.engine import sources
from tastemap.ranking import item_map


def test_a_list_that_turns_out_slow_is_made_again_in_a_thread(planted, monkeypatch):
    planted.rate("sour", {"horror-01": 1})
    paths = ["/v1/users/sour/recommendations", "/v1/items/horror-01/similar?user_id=sour"]
    expected = [*map(planted.ids, paths)]
    monkeypatch.setattr(sources, "QUICK_ITEMS", 0)
    monkeypatch.setattr(item_map, "QUICK_VECTORS", 0)
    assert [*map(planted.ids, paths)] == expected and all(expected)


def test_a_large_batch_is_checked_in_parts_and_a_fault_named_by_its_row(site):
    rows = [{"user_id": n % 50, "item_id": n, "rated_at": "2024-03-25"} for n in range(5_000)]
    assert len(str(rows)) > bodies.QUICK_BYTES
    refused = site.post("/v1/ratings", json=[*rows, {"user_id": 1}])
    assert refused.status_code == 422 and "[5000].item_id" in refused.json()["detail"]
    assert site.post("/v1/ratings", json=rows).json()["changed"] == 5_000
    assert site.read("/v1/users/7/ratings")["total"] == 100
