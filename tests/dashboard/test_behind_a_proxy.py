"""A real nginx in front: as it comes, and set up for a sub-path as the docs advise."""

import re

import httpx
from playwright.sync_api import expect

from tests.dashboard.browser import VIEWS, shown
from tests.deploy.checkout import ROOT
from tests.support.proxies import nginx
from tests.support.site import open_site
from tests.support.tastes import plant


def test_with_no_key_a_plain_proxy_gets_nothing(trained):
    with nginx(f"location / {{ proxy_pass {trained.base_url}; }}") as address:
        refusal = httpx.get(f"{address}/v1/users/u0/ratings")
    assert refusal.status_code == 403 and "TASTEMAP_API_KEY" in refusal.text


def test_the_dashboard_and_the_docs_work_under_a_sub_path(visit, tmp_path):
    [advice] = re.findall(r"```nginx(.*?)```", (ROOT / "docs/operations.md").read_text(), re.S)
    with (
        open_site(f"sqlite:///{tmp_path}/tastemap.db", api_key="secret") as site,
        nginx(advice.replace("http://127.0.0.1:8000", str(site.base_url))) as address,
        httpx.Client(base_url=address, headers=site.headers) as proxy,
    ):
        plant(site)
        site.rate("a/b c", {"horror-01": 5})
        assert proxy.get("/tastemap/v1/users/a%2Fb%20c/ratings?limit=1").json()["total"] == 1

        page = visit(proxy, "/tastemap/", refusals=[401])
        page.fill("input[type=password]", "secret")
        page.keyboard.press("Enter")
        for view in VIEWS:
            page.evaluate("(view) => location.hash = view", view)
            page.wait_for_selector(shown(view))
        page.evaluate("location.hash = 'models'")
        expect(page.locator(".curl code")).to_contain_text(f"{address}/tastemap/v1/models")
        with page.expect_response(f"{address}/tastemap/v1/trainings") as queued:
            page.get_by_role("button", name="Train now").click()
        assert queued.value.ok

        page.get_by_role("link", name="API docs").click()
        page.get_by_text("/healthz").first.click()
        page.get_by_role("button", name="Try it out").click()
        with page.expect_response(f"{address}/tastemap/healthz") as tried:
            page.get_by_role("button", name="Execute").click()
        assert tried.value.ok
