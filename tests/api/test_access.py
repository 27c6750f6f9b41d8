import httpx
import pytest

from tests.support.site import open_site

READ_KEY = {"authorization": "Bearer public"}
VISITOR = "7f3a5c18e29b4d06"
FOR_EVERYONE = {"/healthz", "/readyz"}
FOR_READ_KEY = {
    *("get /v1/items", "get /v1/items/1", "get /v1/items/1/similar", "get /v1/popular"),
    *("get /v1/trending", "get /v1/newest", "get /v1/search", "get /v1/together"),
    *("get /v1/clusters", "get /v1/clusters/1", f"get /v1/visitors/{VISITOR}/recommendations"),
    *("post /v1/recommendations", "post /v1/shelves", "post /v1/events", "post /v1/interactions"),
}
FOR_ANY_TOKEN = {"post /v1/ratings"}  # its body names the user
FOR_OWN_TOKEN = {
    *("get /v1/users/1/recommendations", "get /v1/users/1/ratings"),
    *("get /v1/users/1/interactions", "delete /v1/users/1/ratings/1"),
}


class Ones(dict):
    def __missing__(self, name):
        return VISITOR if name == "visitor_id" else 1


def routes(site):
    paths = site.read("/openapi.json")["paths"]
    return [
        (m, path.format_map(Ones())) for path in paths.keys() - FOR_EVERYONE for m in paths[path]
    ]


@pytest.mark.parametrize("header", ["", "Bearer wrong", "Bearer", "secret", "Basic secret"])
def test_every_route_refuses_a_missing_or_wrong_key(unchanging, header):
    for method, path in routes(unchanging):
        response = unchanging.request(method, path, headers={"authorization": header})
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer"), path
    for path in (*FOR_EVERYONE, "/docs"):
        assert unchanging.get(path, headers={"authorization": header}).status_code == 200


def test_every_route_with_no_key_the_read_key_a_token_and_anothers_token(keyed):
    def statuses(key):
        headers = {"authorization": f"Bearer {key}".strip()}
        answers = ((m, path, keyed.request(m, path, headers=headers)) for m, path in routes(keyed))
        return {f"{method} {path}": answer.status_code for method, path, answer in answers}

    own, other = (keyed.send_json("/v1/tokens", {"user_id": id_})["token"] for id_ in "12")
    assert set(statuses("").values()) == {401}
    for key, expected in [
        ("public", FOR_READ_KEY),
        (other, FOR_READ_KEY | FOR_ANY_TOKEN),
        (own, FOR_READ_KEY | FOR_ANY_TOKEN | FOR_OWN_TOKEN),
    ]:
        found = statuses(key)
        assert {route for route, status in found.items() if status != 403} == expected
        assert set(found.values()) <= {200, 403, 404, 422}


def test_the_read_key_names_no_stored_user(unchanging):
    for path in ("/v1/popular", "/v1/items/horror-01/similar", "/v1/items", "/v1/trending"):
        assert unchanging.get(path, headers=READ_KEY).status_code == 200
        assert unchanging.get(f"{path}?user_id=u0", headers=READ_KEY).status_code == 403
    for body in ({"user_ids": ["u0"]}, {"user_id": "u0"}, {"method": "neighbours"}):
        assert (
            unchanging.post("/v1/recommendations", json=body, headers=READ_KEY).status_code == 403
        )


def test_the_read_key_does_not_see_hidden_items(database_url):
    with open_site(database_url, api_key="secret", read_key="public") as site:
        site.send_json("/v1/items", [{"item_id": "unreleased", "hidden": True}])
        assert site.read("/v1/items/unreleased")["hidden"]
        assert site.get("/v1/items/unreleased", headers=READ_KEY).status_code == 404
        assert site.get("/v1/items?hidden=true", headers=READ_KEY).status_code == 403


def test_with_no_key_only_loopback_names_are_served(site):
    for host in ("localhost:8000", "127.0.0.1", "[::1]:8000"):
        assert site.get("/v1/popular", headers={"host": host}).status_code == 200
    for host in ("shop.example", "127.0.0.1.example", "localhost.example:80", "[bad"):
        response = site.get("/v1/popular", headers={"host": host})
        assert response.status_code == 403
        assert "TASTEMAP_API_KEY" in response.json()["detail"]


def test_pages_on_other_origins_get_nothing_and_write_nothing_unless_listed(database_url):
    with open_site(database_url, cors_origins=("https://shop.example",)) as site:

        def post(**headers):
            return site.post("/v1/ratings", json=[{"user_id": 1, "item_id": 1}], headers=headers)

        for headers in (
            {"origin": "https://other.example"},
            {"origin": "null"},
            {"sec-fetch-site": "same-site"},
        ):
            response = post(**headers)
            assert response.status_code == 403
            assert "access-control-allow-origin" not in response.headers
        assert site.ids("/v1/items") == []
        assert post(origin=str(site.base_url)).status_code == 200
        listed = post(origin="https://shop.example")
        assert listed.headers["access-control-allow-origin"] == "https://shop.example"
        asking = {"origin": "https://shop.example", "access-control-request-method": "POST"}
        assert httpx.options(site.base_url.join("/v1/events"), headers=asking).status_code == 200


def test_metrics_count_by_route_and_never_name_a_user(unchanging):
    unchanging.read("/v1/users/u17/recommendations")
    unchanging.read("/v1/users/u17/ratings")
    text = unchanging.get("/metrics").text
    assert 'route="/v1/users/{user_id}/recommendations",status="200"' in text
    assert 'route="/v1/users/{user_id}/ratings",status="200"' in text
    assert "tastemap_model_id 1.0" in text
    assert "u17" not in text


def test_with_no_key_what_a_proxy_passed_on_is_refused(site):
    for name in ("x-forwarded-for", "forwarded", "via", "x-real-ip", "cf-connecting-ip"):
        refusal = site.get("/v1/users/u0/ratings", headers={name: "anything"})
        assert refusal.status_code == 403 and "TASTEMAP_API_KEY" in refusal.text


def test_a_405_names_every_method_of_the_path(unchanging):
    for path, operations in unchanging.read("/openapi.json")["paths"].items():
        refusal = unchanging.put(path.format_map(Ones()))
        allowed = set(refusal.headers["allow"].lower().split(", ")) - {"head"}
        assert (refusal.status_code, allowed) == (405, operations.keys()), path
