"""Files whose values are no star ratings, from import to list. Their values are invented."""

from pathlib import Path

import orjson
import pytest

from tastemap.errors import InputError

INPUTS = Path(__file__).parents[1] / "inputs"


def listed(run, *command):
    return [item["item_id"] for item in orjson.loads(run(*command, "--json"))["items"]]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("quantities-1-or-2", "read as amounts"),
        ("event-weights", "read as amounts"),
        ("unrated-zero", "0 means seen, but not rated"),
        ("unrated-minus-one", "-1 means seen, but not rated"),
    ],
)
def test_a_lowest_value_that_is_no_complaint_counts_for_its_item(run, site, name, words):
    run("import", "ratings", INPUTS / f"{name}.csv")
    site.read("/readyz")
    assert all(item["score"] > 0 for item in site.read("/v1/popular", limit=99)["items"])
    assert words in run("train")
    assert words in site.read("/v1/models/active")["scale"]
    assert {id_[0] for id_ in listed(run, "recommend", "probe", "--limit", 5)} == {"b"}
    [item] = site.read("/v1/users/probe/predictions", item_id="b5")["items"]
    assert item["predicted_rating"] >= (5 if "unrated" in name else 1)


def test_a_declared_scale_holds_for_later_fits_until_it_is_taken_back(run, site):
    run("import", "ratings", INPUTS / "event-weights.csv")
    assert "declared to be ratings from 1 to 5" in run("train", "--scale", "1..5")
    assert listed(run, "recommend", "probe")[0][0] == "a"
    assert "declared" in run("train", "--recipe", "auto")
    with pytest.raises(InputError, match="far outside"):
        run("train", "--scale", "-1..0")
    assert "declared to be ratings from 1 to 5" in run("train")
    assert "read as amounts" in run("train", "--scale", "auto")
    for scale, status in [("5..1", 422), ("stars", 422), ("amounts", 202)]:
        assert site.post("/v1/trainings", json={"scale": scale}).status_code == status


def test_a_hits_neighbours_are_not_one_offs(run):
    run("import", "ratings", INPUTS / "similar-one-offs.csv")
    run("train")
    assert listed(run, "similar", "hit")[0] == "sequel"
