"""Clients made by openapi-python-client, which sends every default, and openapi-typescript."""

import importlib
import json
import shutil
import sys
import venv

import pytest

from tests.deploy.checkout import ROOT, require, run
from tests.support.clicks import start_experiment
from tests.support.site import open_site
from tests.support.tastes import plant


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Imports a module of the client by its name."""
    folder = tmp_path_factory.mktemp("client")
    with open_site(f"sqlite:///{folder}/tastemap.db") as site:
        (folder / "openapi.json").write_text(site.get("/openapi.json").text)
    (folder / "config.yml").write_text("post_hooks: []")
    # Apart, as it would hold this environment to older httpx and Typer than users get.
    venv.create(generator := folder / "generator", symlinks=True)
    run(sys.executable, "-m", "pip", "--python", generator, "install", "openapi-python-client")
    command = [generator / "bin/openapi-python-client", "generate", "--fail-on-warning"]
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


def readme_lists(site):
    return [
        site.ids("/v1/users/new-user/recommendations"),
        site.ids("/v1/items/horror-01/similar", genre="Comedy", limit=5),
        site.ids("/v1/together", item_id="horror-01"),
    ]


def test_the_python_client_runs_the_readmes_calls_and_fills_a_page(generated, planted):
    client, models = generated("client").Client(str(planted.base_url)), generated("models")

    def call(name, *arguments, **options):
        return generated(f"api.{name}").sync(*arguments, client=client, **options)

    rating = models.PostedRating(user_id="new-user", item_id="horror-01", rating=5)
    assert call("ratings.add_ratings_v1_ratings_post", body=[rating]).changed == 1
    page = models.Page([models.NewestShelf.from_dict({"kind": "newest"})])
    answers = [
        call(
            "lists.recommendations_v1_users_user_id_recommendations_get", "new-user", explain=True
        ),
        call(
            "lists.similar_items_v1_items_item_id_similar_get",
            "horror-01",
            genre=["Comedy"],
            limit=5,
        ),
        call("lists.together_v1_together_get", item_id=["horror-01"]),
        *call("lists.shelves_v1_shelves_post", body=page).shelves,
    ]
    found = [[item.item_id for item in answer.items] for answer in answers]
    assert found == [*readme_lists(planted), planted.ids("/v1/newest")]


def test_the_typescript_client_compiles_and_runs_them_too(tmp_path):
    folder = shutil.copytree(ROOT / "tests/deploy/typescript", tmp_path / "client")
    run(require("npm"), "install", "--no-audit", "--no-fund", "--ignore-scripts", cwd=folder)
    with open_site(f"sqlite:///{tmp_path}/tastemap.db") as site:
        plant(site)
        (folder / "openapi.json").write_text(site.get("/openapi.json").text)
        run("npx", "openapi-typescript", "openapi.json", "-o", "tastemap.d.ts", cwd=folder)
        run("npx", "tsc", "--strict", "--module", "nodenext", "calls.ts", cwd=folder)
        *lists, posted, newest = json.loads(run("node", "calls.js", site.base_url, cwd=folder))
        assert (lists, newest) == (readme_lists(site), site.ids("/v1/newest"))
        assert (posted[0], len(posted)) == ("comedy-01", 10)
