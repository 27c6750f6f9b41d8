import subprocess

import orjson
import pytest
from playwright.sync_api import expect

from tastemap.dashboard import map_points
from tests.dashboard.browser import VIEWS, shown, with_charts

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


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (360, "dark")])
def test_every_view_fits_the_screen_in_its_theme(visit, trained, width, theme):
    page = visit(trained, "map", viewport={"width": width, "height": 740}, color_scheme=theme)
    for view in VIEWS:
        page.evaluate("(view) => location.hash = view", view)
        page.wait_for_selector(with_charts(view))
        assert page.locator("h1").count() == 1, page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (theme == "dark")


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


def test_a_title_is_found_and_rated_by_keyboard_and_nothing_is_stored(visit, trained):
    before, page = trained.read("/dashboard/data"), visit(trained, "map")
    page.get_by_role("link", name="Try it").press("Enter")
    page.wait_for_selector(shown("try"))
    expect(page.locator(".results h2")).to_contain_text("popular")
    page.get_by_role("combobox").press_sequentially("saddle 13")
    expect(page.get_by_role("option")).to_have_text(["The dusty saddle 13Western"])
    page.keyboard.press("Enter")
    five_stars = page.locator("ul.items").get_by_label("Rate The dusty saddle 13 5 of 5")
    expect(five_stars).to_be_focused()
    assert five_stars.get_attribute("aria-pressed") == "false"
    page.keyboard.press("Space")
    first = page.locator(".results li").first
    expect(first).to_contain_text("Because you liked The dusty saddle 13")
    assert page.locator(".results .name").all_inner_texts() == titles_from_curl(page)
    page.keyboard.press("Space")
    expect(page.locator(".results h2")).to_contain_text("popular")
    assert trained.read("/dashboard/data") == before


def test_a_large_map_shows_the_most_popular_and_search_finds_the_rest(visit, trained, monkeypatch):
    monkeypatch.setattr(map_points, "SHOWN_ITEMS", 40)
    left_out = trained.read("/v1/popular", limit=80)["items"][-1]["title"]
    page = visit(trained, "map")
    expect(page.locator(".caption")).to_contain_text("The 40 most popular of 80 items")
    page.get_by_role("combobox").fill(left_out)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(left_out)
    expect(page.locator(".panel p")).to_contain_text("ratings")


def test_a_stored_user_shows_with_list_predictions_ratings_and_similar_users(visit, trained):
    page = visit(trained, "user?id=nobody")
    expect(page.locator("main")).to_contain_text("No ratings are stored")
    page.get_by_label("User id").fill("u7")
    page.keyboard.press("Enter")
    their_list, ratings, similar = (page.locator(".card").nth(n) for n in range(3))
    best = trained.read("/v1/users/u7/recommendations")["items"][0]
    [predicted] = trained.read("/v1/users/u7/predictions", item_id=best["item_id"])["items"]
    expect(their_list.locator(".name").first).to_have_text(best["title"])
    expect(their_list.locator(".number").first).to_have_text(f"{predicted['predicted_rating']:.1f}")
    expect(ratings).to_contain_text("The latest 10 of 12")
    nearest = trained.read("/v1/users/u7/similar")["users"][0]["user_id"]
    similar.get_by_role("link").first.click()
    expect(page.get_by_label("User id")).to_have_value(nearest)


def test_the_api_docs_render_from_this_host_alone(visit, trained):
    expect(visit(trained, "/docs").locator(".opblock").first).to_contain_text("/v1/")
