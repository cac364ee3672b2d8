"""Chromium, for the tests of the server's pages and of the reports."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE, DESKTOP = 375, 1280


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def window(browser, width):
    """Yield a page, and fail on any script error or request to another host."""
    page, faults = browser.new_page(viewport={"width": width, "height": 800}), []
    local = ("http://127.0.0.1:", "file://")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda sent: sent.url.startswith(local) or faults.append(sent))
    yield page
    page.close()
    assert not faults


def fits(page):
    """Whether the page is no wider than its window."""
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
