"""Chromium, and servers for it to visit."""

import shutil
import sys
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers.support import require
from tests.ship.support import demo

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
]
PATIENCE_MS = 120_000
"""A first alignment fit compiles its kernels."""


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "Chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="package")
def demo_url(browser, tmp_path_factory):
    with demo([sys.executable, "-m", "recommender.cli"], tmp_path_factory.mktemp("demo")) as served:
        yield served[0]


@pytest.fixture
def visit(browser):
    """Opens a page as a new person. A script error, a breach of the content security policy or a
    request to another host fails the test."""
    faults = []

    def open_page(url, **options):
        context = opened.enter_context(browser.new_context(**options))
        context.set_default_timeout(PATIENCE_MS)
        page, host = context.new_page(), urlsplit(url).netloc
        page.on("pageerror", faults.append)
        page.on("console", lambda said: _is_fault(said) and faults.append(said.text))
        page.on("request", lambda sent: host in sent.url or faults.append(sent.url))
        page.goto(url)
        return page

    with ExitStack() as opened:
        yield open_page
    assert not faults


def _is_fault(message):
    return message.type == "error" and not message.text.startswith("Failed to load resource")
