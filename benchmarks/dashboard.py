"""How soon each view of the dashboard can be used, and how smoothly the map moves."""

import json
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import Browser, Page

from benchmarks.harness import API_KEY, MissingError, data_set, heading, postgres, report
from tests.dashboard.browser import (
    NOT_INSTALLED,
    VIEWS,
    chromium,
    find_chromium,
    shown,
)
from tests.support.client import Client
from tests.support.processes import serving, tastemap

TARGET_SECONDS = 1
ROUNDS = 3
DATA = {
    "ml-latest-small": ("movielens", "ml-latest-small", ""),
    "Online Retail": ("interactions", "online-retail", "online-retail.csv.gz"),
    "Gowalla": ("ratings", "gowalla-split", "train.csv.gz"),
}

# By the page's own clock, which starts with the navigation, and once the frame has been painted.
_WHEN_PAINTED = """(selector) => new Promise((done) => {
  const check = () => document.querySelector(selector)
    ? setTimeout(() => done(performance.now() / 1000))
    : requestAnimationFrame(check);
  requestAnimationFrame(check);
})"""
_ZOOM_IN_AND_OUT = """async () => {
  const canvas = document.querySelector("canvas"), times = [];
  for (let frame = 0; frame < 120; frame++) {
    const deltaY = frame < 60 ? -18 : 18;
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY, clientX: 500, clientY: 400 }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return (1000 * (times.length - 1)) / (times.at(-1) - times[0]);
}"""


@contextmanager
def _first_visit(browser: Browser, address: str, api_key: str) -> Iterator[Page]:
    """With an empty cache, and the key already entered."""
    with browser.new_page(viewport={"width": 1360, "height": 820}) as page:
        page.add_init_script(f"sessionStorage.setItem('tastemap-key', {json.dumps(api_key)})")
        page.goto(address, wait_until="commit")
        yield page


def time_views(base_url: str, api_key: str, user_id: str) -> dict[str, float]:
    """Median seconds until each view shows its data, charts included, and takes input."""
    if not find_chromium():
        raise MissingError(NOT_INSTALLED)
    seconds: dict[str, list[float]] = {}
    with chromium() as browser:
        for view in VIEWS * ROUNDS:
            address = f"{str(base_url).rstrip('/')}/#{view}?{urlencode({'id': user_id})}"
            with _first_visit(browser, address, api_key) as page:
                page.wait_for_selector("main")
                seconds.setdefault(view, []).append(_when_painted(page, shown(view)))
                if page.get_by_role("button", name="Try again").count():
                    raise RuntimeError(page.inner_text("main"))
    return {name: statistics.median(times) for name, times in seconds.items()}


def _when_painted(page: Page, selector: str) -> float:
    return float(page.wait_for_function(_WHEN_PAINTED, arg=selector).json_value())


def map_frames_per_second(base_url: str, api_key: str) -> float:
    with chromium() as browser, _first_visit(browser, base_url, api_key) as page:
        page.wait_for_selector(shown("map"))
        return float(page.evaluate(_ZOOM_IN_AND_OUT))


def main() -> None:
    if not find_chromium():
        raise MissingError(NOT_INSTALLED)
    with postgres() as server:
        for name, (kind, folder, file) in DATA.items():
            heading(f"The dashboard on {name}: a first visit in headless Chromium, with no GPU")
            url = server.new_database()
            tastemap(url, "import", kind, data_set(folder) / file)
            tastemap(url, "train")
            with serving(url, "--no-scheduler", api_key=API_KEY) as client:
                _time_site(client)


def _time_site(client: Client) -> None:
    listed = client.read("/v1/popular", placement="home")  # so there is a rate to chart
    click = {"list_id": listed["list_id"], "item_id": listed["items"][0]["item_id"]}
    client.send_json("/v1/events", [click | {"type": "click"}])
    address, user_id = str(client.base_url), client.read("/dashboard/status")["example_user"]
    for name, seconds in time_views(address, API_KEY, user_id).items():
        report(name, seconds, "s", at_most=TARGET_SECONDS)
    report("map, while zooming", map_frames_per_second(address, API_KEY), "frames/s")


if __name__ == "__main__":
    main()
