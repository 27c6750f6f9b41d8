import time

import jwt
import pytest

from tests.support.clicks import READ_KEY, ids
from tests.support.site import open_site
from tests.support.tastes import plant

LIST = "/v1/users/u0/recommendations"


def token_for(site, user_id, **more):
    token = site.send_json("/v1/tokens", {"user_id": user_id, **more})["token"]
    return {"authorization": f"Bearer {token}"}


def test_a_page_rates_and_gets_its_own_users_list_and_no_one_elses(keyed):
    plant(keyed)
    keyed.send_json("/v1/items/comedy-01", {"hidden": True}, "PATCH")
    own = token_for(keyed, "a/b é")

    def post(path, body):
        return keyed.post(f"/v1/{path}", json=body, headers=own)

    row = {"user_id": "a/b é", "item_id": "western-01"}
    assert post("ratings", [row | {"rating": 5}]).json()["changed"] == 1
    assert post("interactions", [row | {"type": "purchase"}]).json()["added"] == 1
    listed = keyed.get("/v1/users/a%2Fb%20%C3%A9/recommendations?fields=attributes", headers=own)
    assert all(id_.startswith("western") for id_ in ids(listed.json()))
    assert list(listed.json()["items"][0]["attributes"]) == ["shelf"]
    for user_id, status in [("a/b é", 200), ("u0", 403)]:
        named = row | {"user_id": user_id}
        answers = [
            post("ratings", [row, named]),
            post("interactions", [each | {"type": "view"} for each in (row, named)]),
            post("events", [named | {"type": "conversion"}]),
            post("shelves", {"user_id": user_id, "shelves": [{"kind": "because"}]}),
            post("recommendations", {"user_ids": ["a/b é", user_id]}),
            *(
                keyed.get(f"/v1/{path}", params={"user_id": user_id, "q": "x"}, headers=own)
                for path in ("search", "items", "items/horror-01/similar")
            ),
        ]
        assert [answer.status_code for answer in answers] == [status] * len(answers)
    for item_id in ("comedy-01", "made-up"):
        assert post("ratings", [row | {"item_id": item_id}]).status_code == 404
    assert post("ratings", [row] * 501).status_code == 403
    assert post("recommendations", {"method": "neighbours"}).status_code == 403


def test_a_token_expires(keyed):
    headers = token_for(keyed, "u0", expires_in=1)
    assert keyed.get(LIST, headers=headers).status_code == 200
    time.sleep(2)
    refusal = keyed.get(LIST, headers=headers)
    assert refusal.status_code == 401 and "expired" in refusal.text


def test_erasure_ends_a_token_for_good_on_every_worker(keyed, database_url):
    old = token_for(keyed, "u0")
    with open_site(database_url, api_key="secret") as other:
        assert other.get(LIST, headers=old).status_code == 200
        keyed.delete("/v1/users/u0")
        assert other.get("/v1/popular", headers=old).status_code == 401
        assert other.get(LIST, headers=token_for(keyed, "u0")).status_code == 200
        assert other.get(LIST, headers=old).status_code == 401


def test_a_new_api_key_ends_every_token(keyed, database_url):
    headers = token_for(keyed, "u0")
    with open_site(database_url, api_key="rotated", read_key="public") as later:
        assert later.get(LIST, headers=headers).status_code == 401
        assert later.get("/v1/popular", headers=READ_KEY).status_code == 200


@pytest.mark.parametrize(
    ("key", "algorithm"), [(jwt.Key.load(b"secret" * 6, "HS256"), "HS256"), (None, "none")]
)
def test_a_token_that_was_not_issued_is_refused(keyed, key, algorithm):
    issued = token_for(keyed, "u0")["authorization"].split()[1]
    claims = jwt.decode(issued, options={"verify_signature": False})
    headers = {"authorization": f"Bearer {jwt.encode(claims, key, algorithm)}"}
    assert keyed.get(LIST, headers=headers).status_code == 401
