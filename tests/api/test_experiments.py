"""Splitting viewers between variants, the verdict, and promotion."""

import pytest

from tastemap.store.models import prune_models
from tests.support.clicks import (
    READ_KEY,
    browse,
    click,
    counts,
    ids,
    send,
    show,
    start_experiment,
)
from tests.support.site import open_site
from tests.support.tastes import plant

PERSONAL = "/v1/users/u0/recommendations"


def by_variant(site, **parameters):
    """A user in each variant, and the list that they get."""
    shown = {f"u{n}": show(site, f"u{n}", **parameters) for n in range(30)}
    return {each["variant"]: (user, each) for user, each in shown.items()}


def kept_models(site):
    prune_models(site.database, keep=1)
    return [model["model_id"] for model in site.read("/v1/models")["models"]]


def test_users_and_visitors_keep_their_variant_on_every_server(planted):
    start_experiment(planted, {}, {})

    def split(site, kind):
        asks = [{"placement": f"any-{n % 2}", kind: n} for n in range(20)]
        return [site.read("/v1/popular", **ask)["variant"] for ask in asks]

    with open_site(planted.config.database_url) as other_server:
        for kind in ("user_id", "visitor_id"):
            assert split(planted, kind) == split(other_server, kind)
            assert set(split(planted, kind)) == {"a", "b"}
    assert planted.read("/v1/popular", placement="home")["variant"] is None
    assert counts(planted, "variant").keys() == {None, "a", "b"}


def test_each_variant_gets_its_own_model_method_or_diversity(planted):
    old = {f"u{n}": planted.ids(f"/v1/users/u{n}/recommendations") for n in range(30)}
    planted.train(recipe="classic")
    start_experiment(planted, {"model_id": 1}, {"method": "neighbours"}, {"diversity": 1})
    found = by_variant(planted, limit=20)
    user, shown = found["a"]
    assert (shown["model_id"], ids(shown)[:10]) == (1, old[user])
    for name, asked in {"b": {"method": "neighbours"}, "c": {"diversity": 1}}.items():
        user, shown = found[name]
        path = f"/v1/users/{user}/recommendations"
        assert shown["items"] == planted.read(path, limit=20, **asked)["items"]
        assert shown["items"] != planted.read(path, limit=20)["items"]


def test_a_variants_model_follows_the_catalogue(planted):
    planted.train(dimensions=4)
    start_experiment(planted, {"model_id": 1}, {})
    user, shown = by_variant(planted)["a"]
    planted.send_json(f"/v1/items/{ids(shown)[0]}", {"hidden": True}, "PATCH")
    assert ids(show(planted, user))[:9] == ids(shown)[1:]


def test_other_placements_and_requests_that_fix_the_setting_stay_out(planted):
    start_experiment(planted, {}, {"diversity": 1}, placement="home")
    assert by_variant(planted, placement="email").keys() == {None}
    assert by_variant(planted, diversity=0.2).keys() == {None}
    assert by_variant(planted, method="auto").keys() == {"a", "b"}


def test_a_model_in_a_running_experiment_is_never_pruned(planted):
    experiment = start_experiment(planted, {}, {"model_id": 1})
    planted.train(dimensions=4)
    planted.train(dimensions=5)
    assert kept_models(planted) == [3, 2, 1]  # model 2 was the last to serve
    assert planted.send_json(f"{experiment}/stop", None)["state"] == "stopped"
    assert kept_models(planted) == [3, 2]
    assert by_variant(planted).keys() == {None}


def test_a_clear_winner_is_named_and_promoted_for_everyone(planted):
    wanted = planted.read(PERSONAL, diversity=1, limit=20)
    planted.train(dimensions=4)
    experiment = start_experiment(planted, {}, {"model_id": 1, "diversity": 1})
    assert planted.read(experiment)["verdict"].startswith("No winner yet")
    assert planted.post(f"{experiment}/promote").status_code == 409

    browse(planted, 200, lambda shown, _: {"a": 0.2, "b": 0.4}[shown["variant"]])
    report = planted.read(experiment)
    a, b = report["variants"]
    assert (report["winner"], a["users"] + b["users"]) == ("b", 200)
    assert report["verdict"].startswith("b wins")
    assert b["lift"] == pytest.approx(b["ctr"] / a["ctr"] - 1)
    assert 0 < b["lift_interval"][0] < 1 < b["lift_interval"][1]

    assert planted.send_json(f"{experiment}/promote", None)["promoted"] == "b"
    assert planted.read(PERSONAL, limit=20) == wanted
    assert show(planted, limit=20)["items"] == wanted["items"]
    plain = planted.read(PERSONAL, limit=20, diversity=0)
    planted.send_json("/v1/defaults", {"diversity": 0}, "PATCH")
    assert planted.read(PERSONAL, limit=20) == plain != wanted


def test_the_control_wins_over_a_variant_that_nobody_clicks(planted):
    experiment = start_experiment(planted, {}, {})
    browse(planted, 100, lambda shown, _: 0.3 * (shown["variant"] == "a"))
    report = planted.read(experiment)
    assert (report["winner"], report["variants"][1]["lift"]) == ("a", -1)


def test_one_eager_user_makes_no_winner(planted):
    experiment = start_experiment(planted, {}, {})
    browse(planted, 100, lambda *_: 0.1)
    eager, _ = by_variant(planted)["b"]
    lists = [show(planted, eager) for _ in range(50)]
    send(planted, *(click(shown, place) for shown in lists for place in range(10)))
    report = planted.read(experiment)
    assert report["variants"][1]["lift"] > 2 and report["winner"] is None


def test_an_experiment_that_cannot_run_is_refused(site):
    def status(*variants, **more):
        plan = {"name": "Trial", "variants": variants, **more}
        return site.post("/v1/experiments", json=plan).status_code

    a, b = {"name": "a"}, {"name": "b"}
    assert status(a) == status(a, a) == status(a, b | {"diversty": 1}) == 422
    assert status(a, b | {"model_id": 9}) == 404
    assert status(a, b, placement="home") == status(a, b, placement="email") == 200
    assert status(a, b, placement="home") == status(a, b) == 409
    assert site.post("/v1/experiments/1/promote", json={"variant": "c"}).status_code == 422
    assert site.post("/v1/experiments/3/stop").status_code == 404
    assert [each["state"] for each in site.read("/v1/experiments")["experiments"]] == [
        "running"
    ] * 2


def test_a_default_of_neighbours_never_reaches_the_read_key(database_url):
    with open_site(database_url, api_key="secret", read_key="public") as site:
        plant(site)
        visitor = {"ratings": [{"item_id": f"horror-0{n}", "rating": n} for n in range(1, 6)]}
        before = site.send_json("/v1/recommendations", visitor)
        site.send_json("/v1/defaults", {"method": "neighbours"}, "PATCH")
        assert site.send_json("/v1/recommendations", visitor) != before
        assert site.post("/v1/recommendations", json=visitor, headers=READ_KEY).json() == before


def test_promoting_a_variant_undoes_what_promoting_another_did(planted):
    planted.train(dimensions=4)
    planted.send_json("/v1/defaults", {"diversity": 0.2}, "PATCH")
    before = planted.read(PERSONAL), planted.read("/v1/defaults")
    other = {"model_id": 1, "diversity": 1, "rerank": False}
    experiment = start_experiment(planted, {}, other, {"method": "neighbours"})

    def promote(name):
        planted.send_json(f"{experiment}/promote", {"variant": name})
        active = planted.read("/v1/models/active")
        return active["model_id"], active["pinned"], *planted.read("/v1/defaults").values()

    assert promote("b") == (1, True, "auto", 1, False)
    assert promote("c") == (2, False, "neighbours", 0.2, True)
    promote("b")
    assert promote("a") == (2, False, "auto", 0.2, True)
    assert (planted.read(PERSONAL), planted.read("/v1/defaults")) == before
