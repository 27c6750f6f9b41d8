"""Debian's Chromium under Playwright, for the dashboard's tests and its benchmark."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NOT_INSTALLED = "Chromium is not on PATH. On Debian: apt-get install chromium"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-quic",
]
VIEWS = ["map", "try", "user", "rules", "models", "engagement", "data"]


def find_chromium():
    return shutil.which("chromium")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


def shown(view):
    """A selector that matches once the view has its data on screen and its controls work."""
    return f'main[data-view="{view}"][aria-busy="false"]'


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def confirm(page, verb):
    button(page.get_by_role("dialog"), verb).click()


def pick(page, box, text):
    """The first match in a search box."""
    page.get_by_placeholder(box).fill(text)
    page.keyboard.press("Enter")


def choose(page, content, name="mine.csv"):
    buffer = content.encode() if isinstance(content, str) else content
    file = {"name": name, "mimeType": "text/csv", "buffer": buffer}
    page.get_by_label("File", exact=True).set_input_files(file)


def open_tab(page, name, view):
    page.get_by_role("link", name=name, exact=True).click()
    page.wait_for_selector(shown(view))


def labels_on(page):
    """The boxes on the map's canvas, once it has drawn: texts, and lit dots with no `text`."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate("document.querySelector('canvas').labels.map(({island, ...box}) => box)")
