import subprocess
from urllib.parse import urlencode

import httpx
import orjson
import pytest
from playwright.sync_api import expect

from tests.dashboard.browser import shown
from tests.support.site import open_site
from tests.support.tastes import planted_items, planted_ratings

MARKUP = "<script>window.ran=1</script><b>x</b><img src=y onerror=window.ran=1> &amp;"
ODD_ID = "a/b?c#d'$(echo e) <i>%2F"
DATA_ROUTES = [
    ("GET", "/dashboard/status"),
    ("GET", "/dashboard/map"),
    ("GET", "/dashboard/points"),
    ("GET", "/dashboard/model"),
    ("GET", "/dashboard/signals"),
    ("GET", "/dashboard/attributes"),
    ("GET", "/dashboard/data"),
    ("GET", "/dashboard/activity"),
    ("POST", "/dashboard/imports/1/undo"),
    ("POST", "/dashboard/rule-preview"),
    ("POST", "/dashboard/uploads/ratings"),
]


@pytest.fixture
def locked(tmp_path):
    with open_site(f"sqlite:///{tmp_path}/t.db", api_key="secret", read_key="public") as site:
        yield site


def enter(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_only_the_api_key_opens_the_dashboard(visit, locked):
    page = visit(locked, "/#data", refusals=[401, 403])
    for key, refusal in [("wrong ✓", "not the API key"), ("public", "needs the API key")]:
        enter(page, key)
        expect(page.locator(".fault")).to_contain_text(refusal)
        expect(page.locator("nav")).to_be_hidden()
    enter(page, "secret")
    page.wait_for_selector(shown("data"))
    page.reload()
    page.get_by_role("link", name="Engagement").click()
    expect(page.locator(".curl")).to_contain_text("Bearer $TASTEMAP_API_KEY")
    assert "secret" not in page.content()
    page.route("**/*", lambda route: None)  # no request is answered from here on
    page.get_by_role("button", name="Lock").click()
    expect(page.get_by_label("API key")).to_be_visible()
    expect(page.locator(".curl")).to_have_count(0)
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


@pytest.mark.parametrize(("method", "path"), DATA_ROUTES)
def test_data_routes_need_the_api_key_and_this_origin(unchanging, trained, method, path):
    address = f"{unchanging.base_url}{path}"
    assert httpx.request(method, address).status_code == 401
    as_reader = {"authorization": "Bearer public"}
    assert httpx.request(method, address, headers=as_reader).status_code == 403
    for site in (unchanging, trained):
        elsewhere = {"origin": "http://elsewhere.test"}
        assert site.request(method, path, headers=elsewhere).status_code == 403


def test_the_page_cannot_be_framed_and_runs_only_its_own_scripts(trained):
    policy = trained.get("/").headers["content-security-policy"]
    assert {"frame-ancestors 'none'", "script-src 'self'"} <= set(policy.split("; "))


def test_the_dashboard_is_no_part_of_the_documented_api(trained):
    paths = trained.read("/openapi.json")["paths"]
    assert not [path for path in paths if path == "/" or path.startswith(("/dash", "/static"))]


def test_users_text_is_shown_as_text(visit, fresh):
    items = [i | {"title": MARKUP, "genres": [MARKUP + i["genres"][0]]} for i in planted_items()]
    fresh.send_json("/v1/items", items)
    fresh.send_json("/v1/ratings", planted_ratings(users=100))
    fresh.rate(ODD_ID, {"horror-01": 5, "horror-02": 4})
    fresh.train()
    plan = {"name": MARKUP, "variants": [{"name": MARKUP}, {"name": "other"}]}
    fresh.send_json("/v1/experiments", plan)
    fresh.read("/v1/popular", placement=MARKUP)
    fresh.send_json("/v1/rules", {"name": MARKUP, "action": "bury", "filters": {"attr.a": MARKUP}})

    def check(page, selector):
        expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert page.locator("main :is(script, b, img, i)").count() == 0
        assert page.evaluate("window.ran") is None

    page = visit(fresh, "map")
    check(page, ".rows .name")
    page.get_by_role("combobox").fill("script")
    check(page, "[role=option]")
    page.keyboard.press("Enter")
    check(page, "h1")
    check(visit(fresh, "try"), ".items .name")
    check(visit(fresh, "engagement"), "td")
    check(visit(fresh, "rules"), "td")

    page = visit(fresh, "user?" + urlencode({"id": ODD_ID}))
    check(page, ".shelf em")
    command = page.locator(".curl code", has_text="/ratings").inner_text()
    assert orjson.loads(subprocess.check_output(command, shell=True))["total"] == 2

    page = visit(fresh, "models")
    page.get_by_role("img", name="Cluster sizes").locator("rect").first.hover(force=True)
    check(page, ".tip:visible")

    page = visit(fresh, "data")
    file = {"name": "<b>.csv", "mimeType": "text/csv", "buffer": f"id,title\n1,{MARKUP}".encode()}
    page.get_by_label("File", exact=True).set_input_files(file)
    expect(page.locator("tbody tr")).to_contain_text(MARKUP.removesuffix("amp;"))
    assert page.locator("main :is(script, b, img, i)").count() == 0
