"""Real data from upload to map, on PostgreSQL with two workers, behind nginx under a sub-path."""

import re
import shutil
from contextlib import contextmanager
from itertools import combinations

from playwright.sync_api import expect

from tests.dashboard.browser import VIEWS, button, confirm, labels_on, open_tab, pick, shown
from tests.deploy.checkout import ROOT
from tests.shared_data import shared_data
from tests.support.client import Client
from tests.support.processes import serving
from tests.support.proxies import nginx

FIT_MS = 300_000  # only stops a hang


@contextmanager
def uploaded(visit, postgres, file, kind):
    """The page, once the first fit has turned it into the map; and a client."""
    [advice] = re.findall(r"```nginx(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)
    with (
        serving(postgres.new_database(), "--workers", 2, api_key="secret") as site,
        nginx(advice.replace("http://127.0.0.1:8000", str(site.base_url))) as address,
        Client(base_url=address) as proxy,
    ):
        page = visit(proxy, "/tastemap/#data", refusals=[401])
        page.get_by_label("API key").fill("secret")
        page.keyboard.press("Enter")
        page.get_by_label("File", exact=True).set_input_files(file)
        expect(page.get_by_label("The file holds")).to_have_value(kind, timeout=FIT_MS)
        page.get_by_role("button", name="Import ").click()
        page.get_by_role("link", name="Go to the map").click(timeout=FIT_MS)
        expect(page.locator(".caption")).to_contain_text("model 1", timeout=FIT_MS)
        for view in reversed(VIEWS):
            page.evaluate("(view) => location.hash = view", view)
            page.wait_for_selector(shown(view))
            expect(button(page, "Try again")).to_have_count(0)
        names = page.locator(".rows .name").all_inner_texts()
        assert len(set(names)) == len(names) > 50
        assert set(names) == {cluster["name"] for cluster in site.read("/v1/clusters")["clusters"]}
        yield page, site
        page.close()


def overlap(a, b):
    across = a["left"] < b["right"] and b["left"] < a["right"]
    return across and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def test_a_movielens_zip(visit, postgres, tmp_path):
    file = shutil.make_archive(tmp_path / "films", "zip", shared_data("ml-latest-small"))
    with uploaded(visit, postgres, file, "movielens") as (page, _):
        pick(page, "Search by title", "star wars new hope")
        expect(page.locator("h1")).to_contain_text("A New Hope")
        expect(page.locator(".panel p a")).to_contain_text(re.compile("Sci-Fi|Adventure"))
        boxes = labels_on(page)
        texts = [box["text"] for box in boxes if "text" in box]
        assert len(set(texts)) == len(texts) == 11
        assert not [(a, b) for a, b in combinations(boxes, 2) if "text" in b and overlap(a, b)]

        open_tab(page, "Try it", "try")
        pick(page, "Find a title", "harry potter sorcerer")
        page.locator(".own").get_by_label(re.compile("Sorcerer.* 5 of 5")).click()
        expect(page.locator(".results")).to_contain_text("Chamber of Secrets")


def test_a_shops_orders(visit, postgres):
    file = shared_data("online-retail/online-retail.csv.gz")
    with uploaded(visit, postgres, file, "interactions") as (page, site):
        expect(page.locator(".panel")).to_contain_text(re.compile("christmas", re.I))
        open_tab(page, "Try it", "try")
        pick(page, "Add an item", "green regency teacup")
        expect(page.locator(".shelf").first).to_contain_text("ROSES REGENCY TEACUP")

        open_tab(page, "Rules", "rules")
        pick(page, "Find an item by", "regency cakestand 3 tier")
        expect(page.locator(".chips")).to_contain_text("CAKESTAND")
        assert "22423" in site.ids("/v1/popular")
        button(page, "Create the rule").click()
        expect(page.locator("tbody")).to_contain_text("in force")

        open_tab(page, "Data", "data")
        assert "22423" not in site.ids("/v1/popular")
        expect(page.locator(".legend li")).to_have_text(["purchase: 531,285", "return: 10,624"])
        expect(page.locator(".card", has_text="values were read")).to_contain_text("by their type")
        button(page, "Undo").click()
        confirm(page, "Undo the import")
        expect(page.locator("#toast")).to_contain_text("Removed 541,909 interactions")
