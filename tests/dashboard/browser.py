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
VIEWS = ["map", "try", "user", "models", "engagement", "data"]


def find_chromium():
    return shutil.which("chromium")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


def shown(view):
    """A selector that matches once the view has its data on screen and its controls work."""
    return f'main[data-view="{view}"][aria-busy="false"]'


def with_charts(view):
    return shown(view) + ':not(:has(.chart[aria-busy="true"]))'
