"""Chromium, and the review page as an annotator uses it."""

import os
import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from farlane.annotation_tools.routes.context import NAME_HEADER

expect.set_options(timeout=20_000)

_ON_SCREEN = """async ([module, name, point]) => {
  const view = (await import(module))[name];
  const [[x, y], { left, top }] = [view.toScreen(point), view.canvas.getBoundingClientRect()];
  return [left + x, top + y];
}"""
_VIEWS = {"full": ("/stage.js", "full"), "magnifier": ("/stage.js", "magnifier"), "map": ("/map_canvas.js", "view")}


@pytest.fixture(scope="module")
def chromium():
    """The system's, or else the one that Playwright has installed."""
    path = os.environ.get("FARLANE_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")
    with sync_playwright() as playwright:
        if not (path or Path(playwright.chromium.executable_path).exists()):
            pytest.skip("needs a browser: sudo apt-get install chromium, or .venv/bin/playwright install chromium")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(chromium):
    """Opens a page in a browser profile of its own. A script error in any page fails the test."""
    contexts, errors = [], []

    def open_page(url, name="annotator-1", context=None):
        if context is None:
            options = {"viewport": {"width": 1366, "height": 768}, "extra_http_headers": {NAME_HEADER: name}}
            contexts.append(context := chromium.new_context(**options))
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.goto(url)
        return Desk(page)

    yield open_page
    for context in contexts:
        context.close()
    assert [error for error in errors if "cannot be reached" not in error] == []


class Desk:
    def __init__(self, page):
        self.page = page

    def shows(self, selector, text):
        expect(self.page.locator(selector)).to_contain_text(text)

    def has_open(self, number):
        expect(self.page.locator("#card h2")).to_have_text(re.compile(rf"^Track {number}\D"))
        expect(self.page.locator("#bench")).to_have_attribute("aria-busy", "false")

    def on_frame(self, frame):
        expect(self.page.locator("#frame")).to_have_value(str(frame))

    def saved(self):
        expect(self.page.locator("#saved")).to_have_text("All saved")
        expect(self.page.locator("#bench")).not_to_have_attribute("aria-busy", "true")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def do(self, *keys):
        self.press(*keys)
        self.saved()

    def button(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def editor(self, expression):
        return self.page.evaluate(
            f"async () => {{ const {{ editor }} = await import('/editor.js'); return {expression} }}"
        )

    def until(self, expression):
        for _ in range(400):
            if self.editor(expression):
                return
            self.page.wait_for_timeout(50)
        raise AssertionError(f"never true: {expression}")

    def go_to(self, frame):
        self.page.fill("#frame", str(frame))
        self.page.locator("#frame").press("Enter")
        self.page.locator("#frame").blur()
        self.until(f"editor.frame === {frame}")

    def on_screen(self, view, point):
        return self.page.evaluate(_ON_SCREEN, [*_VIEWS[view], [float(value) for value in point]])

    def click(self, view, point):
        self.page.mouse.click(*self.on_screen(view, point))

    def drag(self, view, start, end, release=True):
        """Between two points in the picture's pixels."""
        start, end = self.on_screen(view, start), self.on_screen(view, end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        if release:
            self.page.mouse.up()
