"""How quickly the app answers in a real browser, idle and while a network trains.

    python -m benchmarks.app PHOTO.jpg

The dives are hard links to that photo. Previews are kept by path, so each is decoded afresh.
"""

import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import psutil
import typer
from playwright.sync_api import Page, expect

from benchmarks.making import add_dive, new_workspace
from benchmarks.measuring import header, row
from mixrformer.orchestration import background
from mixrformer.orchestration.journal import read_status
from mixrformer.workspace import Workspace
from tests.browsing import running_app, watched_page
from tests.processes import wait_until

# Each gives the milliseconds from an act to the first frame that shows its effect.
_TIMED = """async (value) => {
  const frame = () => new Promise(requestAnimationFrame);
  const after = () => document.querySelector(".after > img");
  const cells = () => [...document.querySelectorAll(".cell img")];
  const [start, earlier] = [performance.now(), after()];
  %s;
  do await frame(); while (!(%s));
  return performance.now() - start;
}"""
_FIRST_SCREEN = _TIMED % (
    "location.hash = `review?dive=${value}`",
    "cells().length && cells().every((image) => image.naturalWidth)",
)
_LAST_SCREEN = _TIMED % (
    "const grid = document.querySelector('.grid'), first = cells()[0]; grid.scrollTop = 1e9",
    "!first.isConnected && cells().every((image) => image.naturalWidth)",
)
_NEXT_PHOTO = _TIMED % (
    "document.body.dispatchEvent(new KeyboardEvent('keydown', { key: value, bubbles: true }))",
    "after() && after() !== earlier",
)
_SLIDER = _TIMED % (
    "const input = document.querySelector('[aria-label=Exposure]');"
    "input.value = value; input.dispatchEvent(new Event('input'))",
    "after() !== earlier",
)
_STEPS, _SETTLE_MS = 20, 4000


@contextmanager
def training(root: Path) -> Iterator[None]:
    """A run as the app starts it, in its training steps."""
    workspace = Workspace(new_workspace(root, steps=100_000))
    add_dive(root / "data/reef", range(40), (240, 320))
    background.start_run(workspace)
    try:
        wait_until(lambda: any(a.title == "Training" for a in read_status(workspace).activities))
        yield
    finally:
        background.stop_run(workspace)


def paced(page: Page, act: str, values: list[object], seconds: float) -> str:
    times = []
    for value in values:
        due = time.monotonic() + seconds
        times.append(page.evaluate(act, value))
        page.wait_for_timeout(1000 * max(0, due - time.monotonic()))
    return f"{statistics.median(times):.0f} ({max(times):.0f})"


def measure(root: Path, photo: Path, photos: int) -> list[str]:
    (raw := new_workspace(root) / "data/survey/raw").mkdir(parents=True)
    first = shutil.copyfile(photo, raw / "00000.jpg")
    for number in range(1, photos):
        os.link(first, raw / f"{number:05}.jpg")
    with running_app(root, root / "log") as (process, address), watched_page() as page:
        page.goto(address)
        page.wait_for_timeout(_SETTLE_MS)  # On the screen of dives, where the app opens.
        cells = [f"{page.evaluate(_FIRST_SCREEN, 'survey'):.0f}"]
        cells += [f"{page.evaluate(_LAST_SCREEN):.0f}"]
        page.keyboard.press("End")
        page.keyboard.press("Enter")
        page.wait_for_timeout(_SETTLE_MS)
        cells += [paced(page, _NEXT_PHOTO, ["ArrowLeft"] * _STEPS, pace) for pace in (1, 0.4)]
        page.keyboard.press("d")
        expect(page.locator(".after > img[srcset*=adjusted]")).to_be_visible()
        cells += [paced(page, _SLIDER, [step / 10 for step in range(1, _STEPS + 1)], 0.2)]
        family = [server := psutil.Process(process.pid), *server.children(recursive=True)]
        return [*cells, f"{sum(each.memory_full_info().uss for each in family) / 1e6:.0f}"]


def main(photo: Path) -> None:
    print("Milliseconds: the median, and the longest.\n")
    steps = "Next photo, one a second", "Next photo, one in 0.4 s"
    header(
        "Photos",
        "Meanwhile",
        "First screen",
        "An unprepared screen",
        *steps,
        "A slider",
        "Memory (MB)",
    )
    for photos, is_training in ((100, False), (10_000, False), (10_000, True)):
        with (
            tempfile.TemporaryDirectory() as folder,
            training(Path(folder, "other")) if is_training else nullcontext(),
        ):
            cells = measure(Path(folder, "shown"), photo, photos)
            row(f"{photos:,}", "Training" if is_training else "", *cells)


if __name__ == "__main__":
    typer.run(main)
