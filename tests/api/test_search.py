import pytest

from tastemap import Tastemap
from tastemap.jobs.imports import import_data_set
from tastemap.progress import no_progress
from tastemap.ranking import words
from tastemap.store.database import open_database
from tests.shared_data import shared_data
from tests.support.clicks import READ_KEY

TITLES = [
    *("Spider-Man (2002)", "Spiderman Returns", "Amélie (2001)", "Aliens (1986)", "Alien (1979)"),
    *("Thing, The (1982)", "The Thing from Another World", "Scented candles", "千と千尋の神隠し"),
]


def found(site, text, **options):
    return [item["title"] for item in site.read("/v1/search", q=text, **options)["items"]]


def test_real_films_are_found_as_people_type_them(tmp_path):
    folder, url = shared_data("ml-latest-small"), f"sqlite:///{tmp_path}/tastemap.db"
    import_data_set(open_database(url), str(folder), no_progress)
    expected = {
        "matrx": "Matrix, The (1999)",
        "spiderman": "Spider-Man (2002)",
        "wall-e": "WALL·E (2008)",
        "schindler’s list": "Schindler's List (1993)",
        "oceans eleven": "Ocean's Eleven (2001)",
        "the thing": "Thing, The (1982)",
    }
    with Tastemap(url) as engine:
        assert {text: engine.search(text).items[0].title for text in expected} == expected


def test_spelling_spacing_accents_and_descriptions(site):
    described = {"title": "Moon Job", "genres": ["Comedy"], "description": "A heist in space."}
    items = [described, {"title": "Space Jam"}, *({"title": title} for title in TITLES)]
    site.send_json("/v1/items", [{"item_id": f"SKU-{n}", **each} for n, each in enumerate(items)])
    for text, expected in {
        "space heist comedy": ["Moon Job"],
        "hiest": ["Moon Job"],
        "space": ["Space Jam", "Moon Job"],
        "spider man": TITLES[:2],
        "AMELIE": TITLES[2:3],
        "alien": [TITLES[4], TITLES[3]],
        "alien 1986": [TITLES[3]],
        "the thing": TITLES[5:7],
        "candle": TITLES[7:8],
        "scen": TITLES[7:8],
        "神隠し": TITLES[8:],
        "zzzz": [],
        "*)(": [],
        "": [],
    }.items():
        assert found(site, text) == expected, text
    assert found(site, "SKU-1")[0] == "Space Jam"
    assert "30 words" in site.get("/v1/search", params={"q": "a " * 31}).text


def test_popularity_breaks_ties_and_a_named_users_taste_does_first(planted):
    popular = planted.ids("/v1/popular", limit=99)
    assert planted.ids("/v1/search", q="7") == [id_ for id_ in popular if id_.endswith("07")]
    for user, genre in [("u0", "horror"), ("u1", "comedy"), ("u2", "western")]:
        assert planted.ids("/v1/search", q="7", user_id=user)[0] == f"{genre}-07"
    assert planted.ids("/v1/search", q="7", exclude_genre="Horror", **{"attr.shelf": 3})[2:]


@pytest.mark.parametrize("edited_items", [0, 99], ids=["indexed again", "indexed apart"])
def test_it_follows_edits_and_a_hidden_item_leaves_no_trace(keyed, monkeypatch, edited_items):
    monkeypatch.setattr(words, "EDITED_ITEMS", edited_items)
    keyed.send_json("/v1/items", [{"item_id": "a", "title": "Teapot"}, {"item_id": "b"}])
    before = keyed.get("/v1/search?q=teaspot", headers=READ_KEY).json()
    assert found(keyed, "teaspot") == ["Teapot"]
    keyed.send_json("/v1/items", [{"item_id": "teaspot", "title": "Teaspot", "hidden": True}])
    assert keyed.get("/v1/search?q=teaspot", headers=READ_KEY).json() == before
    keyed.send_json(
        "/v1/items", [{"item_id": "a", "title": "Kettle"}, {"item_id": "c", "title": "Teapot lid"}]
    )
    assert (found(keyed, "kettle"), found(keyed, "teapot")) == (["Kettle"], ["Teapot lid"])
    keyed.delete("/v1/items/c")
    assert found(keyed, "teapot") == []
