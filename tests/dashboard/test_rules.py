from playwright.sync_api import expect

from tests.dashboard.browser import button, confirm, pick
from tests.support.tastes import plant


def titles(site, path, **parameters):
    return [item["title"] for item in site.read(path, **parameters)["items"]]


def test_a_pin_is_previewed_with_nothing_stored_then_created_and_ended(visit, fresh):
    plant(fresh)
    address = "/v1/users/u0/recommendations"
    before, page = titles(fresh, address), visit(fresh, "rules")
    button(page, "Preview").click()
    expect(page.locator(".note.bad")).to_have_text("Choose at least one item.")
    page.get_by_label("Action").select_option("pin")
    page.get_by_label("Position").fill("2")
    page.get_by_label("Placement").fill("home")
    pick(page, "Find an item by", "saddle 13")
    expect(page.locator(".chips")).to_contain_text("saddle 13")
    page.get_by_label("Preview on").select_option("recommendations")
    button(page, "Preview").click()
    with_rule, now = (page.locator(".ranked").nth(n).locator(".name") for n in range(2))
    pinned = [before[0], "The dusty saddle 13", *before[1:9]]
    expect(with_rule).to_have_text(pinned)
    expect(now).to_have_text(before)
    assert fresh.read("/v1/rules")["rules"] == fresh.read("/v1/engagement")["rows"] == []

    button(page, "Create the rule").click()
    expect(page.locator("tbody")).to_contain_text("in force")
    assert titles(fresh, address, placement="home") == pinned
    button(page, "End: Pin The dusty saddle 13").click()
    confirm(page, "End")
    expect(page.locator("tbody")).to_contain_text("ended")
    assert titles(fresh, address, placement="home") == before


def test_a_block_by_filter_says_how_many_items_it_takes_in(visit, fresh):
    plant(fresh)
    page = visit(fresh, "rules", refusals=[422])
    page.get_by_label("Applies to").select_option("filters")
    button(page, "+ And").click()
    for row, (field, test, value) in enumerate(
        [("shelf", "min", "two"), ("genre", "not", "Horror")]
    ):
        page.get_by_label("Field").nth(row).select_option(field)
        page.get_by_label("Test").nth(row).select_option(test)
        page.get_by_label("Value").nth(row).fill(value)
    button(page, "Preview").click()
    expect(page.locator(".note.bad")).to_contain_text("shelf")
    page.get_by_label("Value").first.fill("2")
    button(page, "Preview").click()
    expect(page.locator(".preview .note")).to_contain_text("It applies to 30 items")
    button(page, "Create the rule").click()
    expect(page.locator("tbody")).to_contain_text("shelf is at least 2, genre is not Horror")
    assert len(fresh.ids("/v1/popular", limit=100)) == 50
