"""A real browser, and the app as a person uses it."""

import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.processes import running, wait_until

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
_DROP = """(element, files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files)
    dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
  element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
expect.set_options(timeout=30_000)


@contextmanager
def watched_page():
    """Fails on a script error in any tab, or a request to anywhere but this machine."""
    problems, local = [], ("file:", "data:", "blob:", "http://127.0.0.1")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        context = browser.new_context(viewport={"width": 1280, "height": 720})
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("request", lambda r: r.url.startswith(local) or problems.append(r.url))
        yield context.new_page()
    assert not problems


@contextmanager
def running_app(folder, log, program="mixrformer", **environment):
    """The real command: its process, and the address that it prints."""
    log.write_text("")
    with running(folder, log, program, "app", **environment) as process:
        yield process, wait_until(lambda: re.search(r"http://\S+/\s", log.read_text()))[0].strip()
    assert "Traceback" not in log.read_text(), log.read_text()


def drop(target, *files):
    target.evaluate(_DROP, [(Path(file).name, list(Path(file).read_bytes())) for file in files])


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def go_to(page, screen):
    page.get_by_role("navigation").get_by_text(screen).click()


def add_dive(page, folder, name, link=False):
    button(page, "Add a dive…").click()
    page.get_by_label("Folder", exact=True).fill(str(folder))
    page.get_by_label("Name").fill(name)
    if link:
        page.get_by_label("Link to").check()
    button(page, "Add").click()


def correct(page, **sliders):
    """The open photo, whose sliders are shown."""
    for name, value in sliders.items():
        page.get_by_label(name.capitalize()).fill(str(value))
    button(page, "Save as a grade").click()
    expect(button(page, "Saved")).to_be_visible()
