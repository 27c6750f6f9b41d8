import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import VIEWS, pick, shown
from tests.support.clicks import start_experiment
from tests.support.tastes import plant

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True}


@pytest.mark.parametrize(("width", "theme"), [(1280, "light"), (360, "dark")])
def test_every_view_fits_the_screen_in_its_theme(visit, trained, width, theme):
    page = visit(trained, "map", viewport={"width": width, "height": 740}, color_scheme=theme)
    for view in VIEWS:
        page.evaluate("(view) => location.hash = view", view)
        page.wait_for_selector(shown(view))
        assert page.locator("h1").count() == 1, page.inner_text("main")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, view
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (theme == "dark")


def test_the_api_docs_render_from_this_host_alone(visit, trained):
    expect(visit(trained, "/docs").locator(".opblock").first).to_contain_text("/v1/")


def test_on_a_phone_a_tap_on_the_map_shows_its_result(visit, trained):
    page = visit(trained, "map", **PHONE)
    page.locator(".rows a").last.tap()
    page.locator("ol.rows a").nth(8).tap()
    expect(page.locator(".headings")).to_contain_text("Nearest neighbours")
    for part in ("canvas", "h1", ".rows a"):
        expect(page.locator(part).first).to_be_in_viewport(ratio=0.9)


def test_on_a_phone_the_top_of_the_list_is_in_view_wherever_a_rating_is_given(visit, trained):
    page = visit(trained, "try", **PHONE)
    pick(page, "Find a title", "saddle 13")
    for star in (page.get_by_label("saddle 13 5 of 5").first, page.get_by_label("5 of 5").last):
        with page.expect_response("**/v1/shelves"):
            star.tap()
        expect(page.locator(".results h2")).to_contain_text("from the model")
        expect(page.locator(".glance")).to_be_in_viewport(ratio=1)
        expect(page.locator(".glance")).to_contain_text(page.inner_text(".results .name"))


def test_on_a_phone_no_action_needs_a_sideways_scroll(visit, fresh):
    plant(fresh)
    fresh.train()
    start_experiment(fresh, {}, {"diversity": 0.3})
    fresh.send_json("/v1/rules", {"name": "x" * 90, "action": "block", "item_ids": ["horror-01"]})
    for view in ("models", "engagement", "rules"):
        page = visit(fresh, view, **PHONE)
        boxes = [each.bounding_box() for each in page.locator("td button").all()]
        assert boxes and all(box["x"] + box["width"] <= 360 for box in boxes), view
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
