import os

import pytest
from playwright.sync_api import sync_playwright

from lab import programs

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, beside which `asyncio.run` fails."""
    program, variables = programs.chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET, env={**os.environ, **variables})


@pytest.fixture
def page(browser):
    clipboard, errors = ["clipboard-read", "clipboard-write"], []
    with browser.new_context(viewport={"width": 1280, "height": 860}, permissions=clipboard) as context:
        context.on("weberror", lambda failure: errors.append(failure.error.stack))
        yield context.new_page()
    assert errors == []
