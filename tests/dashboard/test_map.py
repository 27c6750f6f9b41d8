import subprocess

import orjson
import pytest
from playwright.sync_api import expect

from tastemap.dashboard import map_points
from tests.dashboard.browser import button, labels_on, pick
from tests.support.tastes import plant

PICTURE = "document.querySelector('canvas').toDataURL()"


def hover_over_a_dot(page):
    box = page.locator("canvas").bounding_box()
    for step in range(2_000):
        spot = box["x"] + step * 61 % box["width"], box["y"] + step * 37 % box["height"]
        page.mouse.move(*spot)
        if page.locator(".tip").is_visible():
            return spot
    pytest.fail("the pointer met no dot")


def redraws(page, action):
    before = page.evaluate(PICTURE)
    action()
    page.wait_for_function(f"(before) => {PICTURE} !== before", arg=before)


def titles_from_curl(page):
    output = subprocess.check_output(page.inner_text(".curl code"), shell=True)
    return [item["title"] for item in orjson.loads(output)["items"]]


def test_clusters_are_named_by_their_genres_and_best_known_titles(visit, trained):
    rows = visit(trained, "map").locator(".rows li")
    assert sorted(rows.locator(".name").all_inner_texts()) == [
        "Comedy",
        "Horror",
        "Musical",
        "Western",
    ]
    expect(rows.filter(has_text="Horror")).to_contain_text("The haunted crypt")


def test_hovering_names_a_dot_and_a_click_lights_up_its_neighbours(visit, trained):
    page = visit(trained, "map")
    spot = hover_over_a_dot(page)
    title = page.inner_text(".tip strong")
    redraws(page, lambda: page.mouse.click(*spot))
    expect(page.locator("h1")).to_have_text(title)
    neighbours = page.locator(".rows .name").all_inner_texts()
    assert {name.rpartition(" ")[0] for name in neighbours} == {title.rpartition(" ")[0]}
    assert neighbours == titles_from_curl(page)


def test_the_map_zooms_and_pans_by_wheel_drag_and_keys(visit, trained):
    page = visit(trained, "map")
    page.mouse.move(400, 300)
    redraws(page, lambda: page.mouse.wheel(0, -200))
    page.mouse.down()
    redraws(page, lambda: page.mouse.move(480, 340))
    page.mouse.up()
    for key in ["+", "ArrowLeft", "-", "0"]:
        redraws(page, lambda key=key: page.locator("canvas").press(key))


def test_a_large_map_shows_the_most_popular_and_search_finds_the_rest(visit, trained, monkeypatch):
    monkeypatch.setattr(map_points, "SHOWN_ITEMS", 40)
    left_out = trained.read("/v1/popular", limit=80)["items"][-1]["title"]
    page = visit(trained, "map")
    expect(page.locator(".caption")).to_contain_text("The 40 most popular of 80 items")
    page.get_by_role("combobox").fill(left_out)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(left_out)
    expect(page.locator(".panel p")).to_contain_text("people")


def test_a_click_on_a_clusters_name_opens_that_cluster(visit, trained):
    page = visit(trained, "map", viewport={"width": 900, "height": 360})  # names lie over dots
    canvas, name = page.locator("canvas").bounding_box(), labels_on(page)[0]
    page.mouse.click(
        canvas["x"] + (name["left"] + name["right"]) / 2, canvas["y"] + name["top"] + 7
    )
    expect(page.locator("h1")).to_have_text(name["text"])
    assert page.locator(".rows .name").all_inner_texts() == titles_from_curl(page)


def test_a_pick_has_an_address_and_back_stays_on_the_map(visit, trained):
    page = visit(trained, "map")
    pick(page, "Search by title", "saddle 13")
    expect(page.locator("h1")).to_have_text("The dusty saddle 13")
    shared = visit(trained, page.url.partition("#")[2])
    assert shared.inner_text(".panel") == page.inner_text(".panel")
    page.get_by_role("link", name="Western").click()
    expect(page.locator("h1")).to_have_text("Western")
    for heading in ("The dusty saddle 13", "4 clusters"):
        page.go_back()
        expect(page.locator("h1")).to_have_text(heading)
    gone = visit(trained, "map?item=gone", refusals=[404])
    expect(gone.locator(".note")).to_contain_text("There is no item 'gone'")


def test_a_cluster_says_how_much_it_shows_in_order_and_gives_way_after_a_refit(visit, fresh):
    plant(fresh, recipe="auto", clusters=1)
    page = visit(fresh, "map?cluster=0&model=1")
    expect(page.locator(".panel p")).to_have_text(
        "80 items, of which these 30 are the most popular"
    )
    for count in (60, 80):
        button(page, "Show more").click()
        expect(page.locator(".rows li")).to_have_count(count)
    expect(page.locator(".headings")).to_contain_text("Popularity")
    figures = [*map(float, page.locator(".rows .number").all_inner_texts())]
    assert figures == sorted(figures, reverse=True)

    fresh.train(clusters=4)
    expect(page.locator(".caption")).to_contain_text("model 2")
    expect(page.locator(".note")).to_contain_text("another model")
    expect(page.locator(".curl")).to_have_count(0)
