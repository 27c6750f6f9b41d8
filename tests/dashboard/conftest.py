"""Every page that a test opens is held to two rules: no error, and no request to another host."""

import os
from urllib.parse import urlsplit

import pytest

from tests.dashboard.browser import NOT_INSTALLED, chromium, find_chromium, shown
from tests.support.site import open_site
from tests.support.tastes import plant

PATIENCE_MS = 60_000  # only stops a hang


@pytest.fixture(scope="module")  # Playwright's event loop must not outlast these tests
def browser():
    if not find_chromium():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(NOT_INSTALLED)
    from playwright.sync_api import expect

    expect.set_options(timeout=PATIENCE_MS)
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    """Opens a view. `refusals` are the HTTP statuses that the test will bring about on purpose."""
    pages, faults = [], []

    def open_view(site, view, refusals=(), hosts=(), **options):
        page = browser.new_page(**{"reduced_motion": "reduce"} | options)
        page.set_default_timeout(PATIENCE_MS)
        pages.append(page)

        def on_message(message):
            # The page goes on asking for the status after the test has stopped its server.
            late = "/dashboard/status" in message.location["url"] or "net::ERR_CONN" in message.text
            expected = late or any(f"status of {status}" in message.text for status in refusals)
            if message.type == "error" and not expected:
                faults.append(message.text)

        def on_request(request):
            address = urlsplit(request.url)
            if address.scheme != "data" and address.netloc not in (
                site.base_url.netloc.decode(),
                *hosts,
            ):
                faults.append(request.url)

        page.on("console", on_message)
        page.on("pageerror", faults.append)
        page.on("request", on_request)
        if view.startswith("/"):
            page.goto(f"{site.base_url}{view}")
        else:
            page.goto(f"{site.base_url}/#{view}")
            page.wait_for_selector(shown(view.partition("?")[0]))
        return page

    yield open_view
    for page in pages:
        page.close()
    assert not faults


@pytest.fixture
def fresh(tmp_path):
    """Empty. The pages are the same on either database, so they are tested on one."""
    with open_site(f"sqlite:///{tmp_path}/tastemap.db") as site:
        yield site


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The planted tastes, shared by a module's tests."""
    with open_site(f"sqlite:///{tmp_path_factory.mktemp('dashboard')}/tastemap.db") as site:
        plant(site, recipe="auto", clusters=4)
        yield site
