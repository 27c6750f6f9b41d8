import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import orjson
from playwright.sync_api import expect

from tests.dashboard.browser import button, open_tab, pick, shown
from tests.support.shop import open_shop
from tests.support.tastes import plant, planted_items

PRESSED = '.own [aria-pressed="true"]'


def titles_from_curl(page):
    output = subprocess.check_output(page.locator(".curl code").last.inner_text(), shell=True)
    return [item["title"] for shelf in orjson.loads(output)["shelves"] for item in shelf["items"]]


def test_a_title_is_found_and_rated_by_keyboard_and_nothing_is_stored(visit, trained):
    before, page = trained.read("/dashboard/data"), visit(trained, "map")
    page.get_by_role("link", name="Try it").press("Enter")
    page.wait_for_selector(shown("try"))
    expect(page.locator(".results h2")).to_contain_text("popular")
    page.get_by_placeholder("Find a title").press_sequentially("saddle 13")
    expect(page.get_by_role("option")).to_have_text(["The dusty saddle 13Western"])
    page.keyboard.press("Enter")
    five_stars = page.locator("ul.items").get_by_label("Rate The dusty saddle 13 5 of 5")
    expect(five_stars).to_be_focused()
    assert five_stars.get_attribute("aria-pressed") == "false"
    page.keyboard.press("Space")
    first = page.locator(".results li").first
    expect(first).to_contain_text("Because you liked The dusty saddle 13")
    assert page.locator(".shelf .name").all_inner_texts() == titles_from_curl(page)
    page.keyboard.press("Space")
    expect(page.locator(".results h2")).to_contain_text("popular")
    assert trained.read("/dashboard/data") == before


def test_a_double_click_rates_one_film_and_ratings_outlast_a_change_of_view(visit, trained):
    page = visit(trained, "try")
    page.locator(".results").get_by_label("5 of 5").first.dblclick(delay=100)
    expect(page.locator(".results h2")).to_contain_text("from the model")
    before = page.locator(".results .name").all_inner_texts()
    open_tab(page, "As a stored user", "user")
    open_tab(page, "As a visitor", "try")
    expect(page.locator(PRESSED)).to_have_count(1)
    assert page.locator(".results .name").all_inner_texts() == before


def test_after_a_failed_request_the_stars_and_the_list_agree(visit, trained):
    page = visit(trained, "try", refusals=[503])
    refusal = {"status": 503, "json": {"detail": "The database is busy."}}
    page.route("**/v1/shelves", lambda route: route.fulfill(**refusal), times=1)
    stars = page.locator(".own").get_by_label("5 of 5")
    stars.first.click()
    expect(page.locator("#toast")).to_have_text("The database is busy.")
    expect(page.locator(PRESSED)).to_have_count(0)
    stars.last.click()
    expect(page.locator(PRESSED)).to_have_count(1)
    assert page.inner_text(".curl code").count('"rating":') == 1


def test_a_stored_user_shows_with_shelves_predictions_ratings_and_similar_users(visit, trained):
    page = visit(trained, "user?id=u7")
    best = trained.read("/v1/users/u7/recommendations")["items"][0]
    [predicted] = trained.read("/v1/users/u7/predictions", item_id=best["item_id"])["items"]
    expect(page.locator(".results .name").first).to_have_text(best["title"])
    expect(page.locator(".results .number").first).to_have_text(
        f"{predicted['predicted_rating']:.1f}"
    )
    titles = page.locator(".shelf .name").all_inner_texts()
    assert titles == titles_from_curl(page) and len(set(titles)) == len(titles) == 25
    nearest = trained.read("/v1/users/u7/similar")["users"][0]["user_id"]
    page.locator(".card", has_text="Similar users").get_by_role("link").first.click()
    expect(page.get_by_label("User id")).to_have_value(nearest)


def test_looking_up_again_shows_what_is_stored_now(visit, fresh):
    plant(fresh)
    page = visit(fresh, "user?id=u7")
    expect(page.locator("main")).to_contain_text("The latest 10 of 12")
    fresh.rate("u7", {"new": 5})
    button(page, "Look up").click()
    expect(page.locator("main")).to_contain_text("The latest 10 of 13")
    fresh.delete("/v1/users/u7")
    button(page, "Look up").click()
    expect(page.locator("main")).to_contain_text("Nothing is stored under this id")


def test_a_basket_shows_what_goes_with_it_and_a_customer_what_to_buy_again(visit, fresh):
    open_shop(fresh)
    page = visit(fresh, "user?id=simulated-1", refusals=[404])
    expect(page.locator("main")).to_contain_text("Buy again")
    expect(page.locator(".card", has_text="What they did")).to_contain_text("purchase")
    pick(page, "Add an item", "sushi rice")
    shelf = page.locator(".shelf", has_text="Goes with the basket")
    expect(shelf).to_contain_text("Nori sheets")
    button(shelf, "Add to the basket: Nori sheets").click()
    expect(shelf).not_to_contain_text("Nori sheets")

    for id_ in fresh.ids("/v1/items", q="sushi rice") + fresh.ids("/v1/items", q="nori"):
        fresh.delete(f"/v1/items/{id_}")
    open_tab(page, "As a visitor", "try")
    expect(page.locator(".results")).to_be_visible()
    expect(shelf).to_have_count(0)


def test_pictures_are_shown_and_send_no_referrer_and_no_key(visit, fresh):
    asked = []

    class Pictures(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.headers)
            self.send_response(200)
            self.send_header("content-type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')

    plant(fresh)
    with HTTPServer(("127.0.0.1", 0), Pictures) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        addresses = {
            "link": "http://127.0.0.1:1/page",
            "Images": f"http://{host}/a, http://{host}/b",
        }
        fresh.send_json("/v1/items", [item | {"attributes": addresses} for item in planted_items()])
        page = visit(fresh, "try", hosts=[host])
        expect(page.locator(".results img").first).to_have_js_property("naturalWidth", 9)
        server.shutdown()
    assert asked and not any(
        {"referer", "authorization"} & {*map(str.lower, each)} for each in asked
    )
