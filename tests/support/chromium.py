"""Fixtures for pages in the system's Chromium. Import both `browser` and `page`."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert errors == []
