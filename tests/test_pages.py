"""Our own pages, in a real browser."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from mixrformer.orchestration.servers import free_port
from tests.making import command, load, make_dive, save, scene
from tests.processes import answers, start, wait_until
from tests.workspaces import stages

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not BROWSER and "CI" not in os.environ, reason="needs Chromium")


@pytest.fixture
def page():
    """Fails the test on a script error, or a request to anywhere but this machine."""
    problems, local = [], ("file:", "data:", "blob:", "http://127.0.0.1")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda r: r.url.startswith(local) or problems.append(r.url))
        yield page
    assert not problems


def test_the_slider_shows_before_and_after(page, picture, model_file):
    save(Path("<i>a.png"), picture)
    command("enhance", "<i>a.png", "-o", "out", "--compare", "--model", model_file)
    page.goto(Path("out/compare.html").absolute().as_uri())
    expect(page.locator("figcaption")).to_have_text("<i>a.png")
    for position, file in (("100", "<i>a.png"), ("0", "out/<i>a.png")):
        page.locator("input").fill(position)
        page.locator(".slider").screenshot(path="shown.png")
        shown = load("shown.png")[4:90, 4:120, :3].mean((0, 1))
        assert shown == pytest.approx(load(file)[4:90, 4:120].mean((0, 1)), abs=3)


def test_the_data_report_shows_what_was_set_aside_with_names_as_text(page):
    command("init", ".")
    dive = make_dive(Path("data/<b>reef, é"), range(3))
    save(dive / "reference/0.png", scene(9)[1])
    save(dive / "reference/1.png", scene(1)[1][10:, 20:])
    (dive / "raw/<img src=x onerror=alert(1)>.jpg").touch()
    stages("ingest", "pair", "validate")
    page.set_viewport_size({"width": 800, "height": 600})
    page.goto(Path("reports/data.html").absolute().as_uri())
    expect(page.locator(".notice")).to_contain_text("Grade 1 more")
    expect(page.locator("tr", has_text="<b>reef, é/raw/0.png")).to_contain_text("another scene")
    expect(page.locator("tr", has_text="<img src=x")).to_contain_text("it is empty")
    expect(page.locator("tr code")).to_have_text("use reference/0.png = raw/0.png")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert widths == [96, 96, 128, 128, 96, 96]
    assert page.evaluate("document.documentElement.scrollWidth") <= 800


def test_the_served_page_enhances_a_photo_and_explains_a_wrong_file(
    page, picture, model_file, engine
):
    port = free_port()
    server = start(
        Path(), Path("log"), "mixrformer", "serve", "--model", model_file, "--port", port
    )
    try:
        wait_until(lambda: answers(port))
        page.goto(f"http://127.0.0.1:{port}")
        page.set_input_files("#file", save(Path("a.png"), picture))
        with page.expect_download() as download:
            page.click("#save")
        assert np.array_equal(load(download.value.path()), engine(picture))
        expect(page.locator(".slider")).to_be_visible()
        expect(page.locator("#status")).to_have_text("Enhanced by model.safetensors")
        page.set_input_files("#file", "log")
        expect(page.locator("#status")).to_contain_text("not a JPEG")
    finally:
        server.terminate()
        server.wait()
