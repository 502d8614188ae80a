"""Our own pages, in a real browser."""

from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from mixrformer.orchestration.servers import free_port
from tests.browsing import drop
from tests.filming import film
from tests.making import command, load, make_dive, save, scene
from tests.processes import answers, start, wait_until
from tests.workspaces import stages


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
    page.locator("input").press("ArrowRight")
    expect(page.locator("input")).to_have_value("2")


def test_the_comparison_shows_as_many_as_it_may_and_tells_namesakes_apart(
    page, picture, model_file
):
    for number in range(61):
        save(Path(f"card/{number}/a.png"), picture[:16, :16])
    Path("card/empty.png").touch()
    command("enhance", "card", "-o", "out", "--compare", "--model", model_file)
    page.goto(Path("out/compare.html").absolute().as_uri())
    assert len(set(page.locator("figcaption").all_inner_texts())) == 60
    expect(page.locator(".error")).to_contain_text("empty.png")


def test_the_data_report_shows_what_was_set_aside_with_names_as_text(page):
    command("init", ".")
    dive = make_dive(Path("data/<b>reef, é"), range(3))
    save(dive / "reference/0.png", scene(9)[1])
    save(dive / "reference/1.png", scene(1)[1][10:, 20:])
    (dive / "raw/<img src=x onerror=alert(1)>.jpg").touch()
    stages("ingest", "pair", "validate")
    page.set_viewport_size({"width": 640, "height": 600})
    page.goto(Path("reports/data.html").absolute().as_uri())
    expect(page.locator(".notice")).to_contain_text("Grade 1 more")
    expect(page.locator(".case", has_text="<b>reef, é/raw/0.png")).to_contain_text("another scene")
    expect(page.locator(".case", has_text="<img src=x")).to_contain_text("it is empty")
    expect(page.locator(".case code")).to_have_text("use reference/0.png = raw/0.png")
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert widths == [128] * 6
    assert page.evaluate("document.documentElement.scrollWidth") <= 640
    page.locator(".case img").first.click()
    assert page.locator(".case img").first.bounding_box()["width"] > 300


def test_the_served_page_enhances_a_photo_and_explains_a_wrong_file(
    page, picture, model_file, engine
):
    port = free_port()
    server = start(
        Path(),
        Path("log"),
        "mixrformer",
        "serve",
        "--model",
        model_file,
        "--port",
        port,
        "--strength",
        0.5,
    )
    try:
        wait_until(lambda: answers(port))
        page.goto(f"http://127.0.0.1:{port}")
        page.set_input_files("#file", save(Path("a.png"), picture))
        with page.expect_download() as download:
            page.click("#save")
        assert np.array_equal(load(download.value.path()), engine(picture, 0.5))
        expect(page.locator("output")).to_have_text("0.50")
        expect(page.locator(".slider")).to_be_visible()
        expect(page.locator("#status")).to_have_text("Enhanced by model.safetensors")
        page.set_input_files("#file", "log")
        expect(page.locator("#status")).to_contain_text("not a JPEG")
        expect(page.locator("#save")).to_be_hidden()
        page.set_input_files("#file", save(Path("a.tif"), picture))
        page.wait_for_function("[...document.images].every(i => i.src.startsWith('data:image'))")
        drop(page.locator("body"), "a.png", "a.tif")
        expect(page.locator("#status")).to_contain_text("one file at a time")
        page.set_input_files("#file", film(Path("a.mp4")))
        expect(page.locator("video")).to_be_visible(timeout=30_000)
        assert f"Port {port} is in use" in command("serve", "--port", port).text
    finally:
        server.terminate()
        server.wait()
