"""Each screen in a real browser. tests/long/test_app.py has those that need a training."""

import json
from pathlib import Path

from playwright.sync_api import expect

from tests.browsing import add_dive, button, correct, drop, go_to
from tests.filming import film
from tests.making import make_dive, save, scene
from tests.workspaces import contents, stages

MARKUP = "<img src=x onerror=alert(1)>"


def test_from_an_empty_folder_to_a_linked_dive_with_exports_and_an_unplugged_disk(
    page, app, tmp_path_factory
):
    disk = make_dive(tmp_path_factory.mktemp("disk"), range(3), raw="reef", reference="exports")
    originals = contents(disk)
    page.goto(app)
    button(page, "Make the workspace").click()
    for screen, words in (("Review", "Add a dive"), ("Files", "no report"), ("Models", "No model")):
        go_to(page, screen)
        expect(page.locator("main")).to_contain_text(words)
    go_to(page, "Dives")
    add_dive(page, disk / "missing", "reef")
    expect(page.get_by_role("dialog")).to_contain_text("plug that in")
    page.keyboard.press("Escape")
    add_dive(page, disk / "reef", "reef", link=True)
    expect(page.locator(".dive")).to_contain_text("3 photos")

    drop(page.locator(".dive"), disk / "exports/0.png", "params.yaml")
    expect(page.locator(".dive")).to_contain_text("1 graded export")
    expect(page.locator("#notices")).to_contain_text("params.yaml is not a photo")
    assert contents(disk) == originals

    away = (disk / "reef").rename(disk / "away")
    expect(page.locator(".dive")).to_contain_text("plug in its disk")
    away.rename(disk / "reef")
    expect(page.locator(".dive")).to_contain_text("3 photos")
    button(page, "Remove…").click()
    button(page, "Remove").click()
    expect(page.locator("main")).to_contain_text("No dives yet")
    assert (contents(disk), len(contents("removed/reef"))) == (originals, 4)


def test_reviewing_by_keyboard_in_two_tabs_with_bad_files(page, reef, app):
    (reef / f"raw/{MARKUP}.jpg").write_bytes(b"no picture")
    other = page.context.new_page()
    for tab in (other, page):
        tab.goto(f"{app}#review")
        expect(tab.locator(".cell .name").last).to_have_text(f"{MARKUP}.jpg")
    for key in ("p", "Shift+ArrowRight", "Shift+ArrowRight", "x", "ArrowLeft", "u", "Home", "p"):
        page.keyboard.press(key)
    expect(other.locator(".badge.good, .badge.bad")).to_have_text(["✓ good", "✕ bad"])
    marks = json.loads(Path("marks.json").read_text())
    assert marks == {"reef/raw/0.png": "good", "reef/raw/2.png": "bad"}

    for key, shown in (("e", ["After"]), ("\\", ["Before"]), ("y", ["Before", "After"])):
        page.keyboard.press(key)
        expect(page.locator(".pane:has(img):visible")).to_have_text(shown)
    page.keyboard.press("z")
    expect(page.locator("img.full")).to_have_count(2)
    page.keyboard.press("End")
    expect(page.locator(".viewer .message")).to_contain_text("not a JPEG")
    page.reload()
    expect(page.locator(".inspector h2")).to_have_text(f"{MARKUP}.jpg")
    expect(page.locator(".inspector")).to_contain_text("cannot be corrected")
    assert page.evaluate("document.documentElement.scrollWidth") == 1280
    page.go_back()
    expect(page.locator(".cell.current")).to_contain_text("0.png")


def test_a_correction_outlasts_a_reload_and_is_copied_and_undone(page, reef, app):
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{app}#review")
    button(page, "Correct").click()
    button(page, "Pick a grey").click()
    expect(page.locator(".after > img")).to_be_visible()
    page.locator(".viewer").click()
    expect(page.get_by_label("Temperature")).not_to_have_value("0")
    page.get_by_label("Exposure").fill("1")
    page.reload()
    button(page, "Correct this photo").click()
    expect(page.get_by_label("Exposure")).to_have_value("1")
    correct(page, saturation=20)

    for key in ("Control+c", "Control+a", "Control+v"):
        page.keyboard.press(key)
    expect(page.get_by_text("corrected", exact=True)).to_have_count(6)
    page.keyboard.press("Control+v")
    expect(page.get_by_role("dialog")).to_contain_text("replaces the correction of 5 photos")
    button(page, "Cancel").click()
    button(page, "Undo").click()
    expect(page.get_by_text("corrected", exact=True)).to_have_count(1)
    assert list(contents(reef / "reference")) == ["corrections/0.png.jpg"]


def test_a_video_that_the_browser_cannot_decode_plays_before_and_after(page, reef, app):
    Path("enhanced/reef/raw").mkdir(parents=True)
    for folder in ("data", "enhanced"):
        film(Path(folder, "reef/raw/a.avi"), 50, "mpeg4")
    page.goto(f"{app}#review?photo=reef/raw/a.avi")
    videos = page.locator(".before video"), page.locator(".after video")
    for video in videos:
        expect(video).to_have_js_property("videoWidth", 64)
    page.keyboard.press("Space")
    for video in videos:
        expect(video).not_to_have_js_property("currentTime", 0)
    expect(page.locator(".viewer .message")).to_contain_text("small copy")


def test_a_pair_that_was_set_aside_is_overruled_from_the_report(page, reef, app):
    save(reef / "reference/0.png", scene(9)[1])
    stages("ingest", "pair", "validate")
    page.goto(f"{app}#report")
    report = page.frame_locator("iframe")
    button(report, "Use it anyway").click()
    expect(report.locator(".case")).to_contain_text("Noted")
    assert "1 pair in use" in stages("ingest", "pair", "validate")
