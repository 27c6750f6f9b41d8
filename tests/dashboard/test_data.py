import threading

from playwright.sync_api import expect

from tastemap import limits
from tastemap.jobs import imports
from tests.dashboard.browser import button, choose, confirm, open_tab
from tests.support.processes import serving
from tests.support.tastes import planted_ratings


def test_an_empty_install_leads_through_an_import_and_the_first_fit_to_the_map(visit, tmp_path):
    rows = (f"{row['user_id']},{row['item_id']}" for row in planted_ratings(users=100))
    with serving(f"sqlite:///{tmp_path}/tastemap.db") as client:
        page = visit(client, "models")
        expect(page.locator(".page-head")).to_contain_text("The next scheduled fit is")
        button(page, "Train now").click()
        expect(page.locator(".note.bad")).to_contain_text("nothing to learn from")

        open_tab(page, "Map", "map")
        expect(page.locator(".steps")).to_contain_text("Import the items file")
        page.get_by_role("link", name="Upload a file").click()
        choose(page, "\n".join(["customer,product", *rows]))
        expect(page.locator(".facts")).to_contain_text("'customer'")
        assert client.get("/dashboard/data").json()["ratings"] == 0
        button(page, "Import 1,200 rows").click()
        expect(page.locator(".tile").first).to_contain_text("1,200")

        page.get_by_role("link", name="Go to the map").click()
        expect(page.locator("h1")).to_have_text("Fitting your first model")
        expect(page.get_by_role("progressbar", name="Training")).to_be_visible()
        expect(page.locator(".caption")).to_contain_text("80 items")
        open_tab(page, "Try it", "try")
        page.get_by_role("button", name="Like horror-").first.click()  # no titles, and no stars
        expect(page.locator(".results li").first).to_contain_text("Because you liked horror-")


def test_an_option_settles_one_file_and_is_gone_for_the_next(visit, fresh):
    page = visit(fresh, "data")
    for user, order, day in [("ann", "dmy", "2024-04-03"), ("bob", "mdy", "2024-03-04")]:
        choose(page, f"user,item,rating,date\n{user},1,4,03/04/2024\n", f"{user}.csv")
        expect(page.locator(".note.bad")).to_contain_text(f"{user}.csv")
        expect(page.get_by_label("--date-order")).to_have_value("")
        page.get_by_label("--date-order").select_option(order)
        button(page, "Import 1 row").click()
        expect(page.locator(".note.good")).to_contain_text("Imported 1 rating")
        assert fresh.read(f"/v1/users/{user}/ratings")["items"][0]["rated_at"].startswith(day)


def test_each_files_kind_is_suggested_and_can_be_overruled(visit, fresh):
    page = visit(fresh, "data", viewport={"width": 360, "height": 600})
    kind = page.get_by_label("The file holds")
    for text, suggested in [("sku,name\n1,Hat\n", "items"), ("user,item\nann,1\n", "ratings")]:
        choose(page, text)
        expect(kind).to_have_value(suggested)
        expect(button(page, "Import 1 row")).to_be_in_viewport()
    kind.select_option("items")
    expect(page.locator("[role=status]")).to_contain_text("Read as items")
    choose(page, "user,item,rating\n")
    expect(page.locator(".note.bad")).to_contain_text("mine.csv has no rows to import")
    expect(page.locator(".note.bad")).to_be_in_viewport()


def test_orders_are_charted_by_type_and_an_import_can_be_undone(visit, fresh):
    page = visit(fresh, "data")
    lines = [
        "1,ann,1,3,2024-03-01",
        "2,,2,1,2024-03-03",
        "3,ann,2,0,2024-03-03",
        "4,ann,1,-1,2024-03-03",
    ]
    choose(page, "\n".join(["order,customer,sku,quantity,date", *lines]), "orders.csv")
    expect(page.locator(".note.plain")).to_contain_text("Skipped 1 row with a quantity of 0")
    button(page, "Import 3 rows").click()
    expect(page.locator(".note.good")).to_contain_text("Imported 3 interactions: 3 new")
    expect(page.locator(".legend li")).to_have_text(["purchase: 2", "return: 1"])
    expect(page.locator(".tick")).to_have_text(["Mar 1", "Mar 2", "Mar 3"])
    expect(page.locator(".plot rect")).to_have_count(3)

    expect(page.locator(".card", has_text="Recent imports")).to_contain_text("from orders.csv")
    button(page, "Undo").click()
    confirm(page, "Cancel")
    assert fresh.read("/v1/users/ann/interactions")["total"] == 2
    button(page, "Undo").click()
    confirm(page, "Undo the import")
    expect(page.locator("#toast")).to_contain_text("Removed 3 interactions")
    expect(page.locator(".tile")).to_have_count(0)


def test_an_import_goes_on_and_shows_its_result_when_you_come_back(visit, fresh, monkeypatch):
    may_end, write = threading.Event(), imports.write_ratings
    monkeypatch.setattr(imports, "write_ratings", lambda *given: may_end.wait(60) and write(*given))
    page = visit(fresh, "data")
    choose(page, "user,item\nann,1\nbob,1\n")
    button(page, "Import 2 rows").click()
    open_tab(page, "Models", "models")
    open_tab(page, "Data", "data")
    expect(page.locator("[role=status]")).to_contain_text("Importing mine.csv")
    may_end.set()
    expect(page.locator(".note.good")).to_contain_text("Imported 2 ratings")
    expect(page.locator(".tile strong").first).to_have_text("2")


def test_a_file_over_the_limit_is_refused_before_it_is_sent(visit, fresh, monkeypatch):
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 2**20)
    page = visit(fresh, "data")
    choose(page, "ann,1\n" * 200_000)
    expect(page.locator(".note.bad")).to_contain_text("over the limit of 1 MiB")
