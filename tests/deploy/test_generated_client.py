"""A client made by openapi-python-client, which sends every default that the document names."""

import importlib
import sys

import pytest

from tests.deploy.checkout import run
from tests.support.clicks import start_experiment
from tests.support.site import open_site


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Imports a module of the client by its name."""
    folder = tmp_path_factory.mktemp("client")
    with open_site(f"sqlite:///{folder}/tastemap.db") as site:
        (folder / "openapi.json").write_text(site.get("/openapi.json").text)
    (folder / "config.yml").write_text("post_hooks: []")
    command = [sys.executable, "-m", "openapi_python_client", "generate", "--fail-on-warning"]
    run(*command, "--path=openapi.json", "--config=config.yml", "--meta=none", cwd=folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield lambda name: importlib.import_module(f"tastemap_client.{name}")


def test_it_gets_the_same_answers_as_a_request_with_no_defaults(generated, planted):
    client, models = generated("client").Client(str(planted.base_url)), generated("models")
    personal = generated("api.lists.recommendations_v1_users_user_id_recommendations_get")
    posted = generated("api.lists.visitor_or_group_recommendations_v1_recommendations_post")
    similar = generated("api.lists.similar_items_v1_items_item_id_similar_get")

    def ids(answer):
        return [item.item_id for item in answer.items]

    planted.send_json("/v1/defaults", {"diversity": 1}, "PATCH")
    assert ids(similar.sync("horror-01", client=client)) == planted.ids(
        "/v1/items/horror-01/similar"
    )
    assert ids(personal.sync("u0", client=client)) == planted.ids("/v1/users/u0/recommendations")
    body = {"ratings": [{"item_id": "horror-01", "rating": 5}]}
    audience = models.Audience(ratings=[models.VisitorRating("horror-01", 5)])
    plain = planted.send_json("/v1/recommendations?limit=4&genre=Comedy", body)["items"]
    answer = posted.sync(client=client, body=audience, limit=4, genre=["Comedy"])
    assert len(plain) == 4 and ids(answer) == [item["item_id"] for item in plain]

    start_experiment(planted, {}, {"diversity": 0.5, "rerank": False}, {"method": "neighbours"})
    assert personal.sync("u0", client=client, placement="home").variant
    assert posted.sync(client=client, body=audience, placement="home", visitor_id="v").variant


def test_it_reads_errors_as_problems(generated, keyed):
    similar = generated("api.lists.similar_items_v1_items_item_id_similar_get")
    for key, asked, status in [
        ("wrong", {}, 401),
        ("public", {"user_id": "u0"}, 403),
        ("secret", {}, 404),
        ("secret", {"limit": 0}, 422),
    ]:
        client = generated("client").AuthenticatedClient(str(keyed.base_url), key)
        problem = similar.sync("nothing", client=client, **asked)
        assert isinstance(problem, generated("models").Problem) and problem.status == status
