"""Grades made from adjustments, and what they count for."""

import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from mixrformer.data.manifests import Pair, read_manifest
from mixrformer.model.stored import STARTER, StoredModel
from mixrformer.pictures.levels import resize
from mixrformer.pictures.reading import read_picture
from mixrformer.pictures.records import record_in
from mixrformer.promotion.grades import Grades
from mixrformer.review.adjustments import Adjustments
from tests.making import command, gap, load, save, scene, taken_at
from tests.workspaces import contents, stages

PERCENTS = {name: st.integers(-100, 100) for name in list(Adjustments.model_fields)[1:]}
GREYS = np.repeat(np.linspace(0, 65535, 256).astype(np.uint16), 3).reshape(1, -1, 3)
CORRECTIONS = Path("data/reef/reference/corrections")


@given(st.builds(Adjustments, exposure=st.sampled_from([-3, -0.35, 0, 3]), **PERCENTS))
def test_tones_keep_their_order_and_black_and_white_stay(adjustments):
    assert Adjustments.from_text(str(adjustments)) == adjustments
    ramp = adjustments.model_copy(update={"saturation": 0})(GREYS)[0].astype(int)
    assert (np.diff(ramp, axis=0) >= 0).all()
    assert gap(adjustments(GREYS)[:, [0, -1]], GREYS[:, [0, -1]]) < 0.1


@given(st.lists(st.floats(0.4, 0.55), min_size=3, max_size=3), st.integers(-50, 50))
def test_the_picked_colour_becomes_grey(colour, contrast):
    picked = Adjustments(exposure=0.5, contrast=contrast).neutralising(np.array(colour))
    assert np.ptp(picked((65535 * np.array([[colour]])).astype(np.uint16))) < 2 * 257


def test_no_adjustment_changes_nothing_and_a_stop_doubles_the_shadows():
    assert gap(Adjustments()(GREYS), GREYS) < 0.05
    assert Adjustments(exposure=1)(GREYS)[0, 4, 0] / 257 == pytest.approx(8, abs=0.1)


def test_a_saved_grade_has_its_preview_s_colours_at_full_size_and_upright(api):
    exif = taken_at("10:00:00")
    exif[ExifTags.Base.Orientation] = 6
    save(Path("data/reef/raw/big.jpg"), resize(scene(7)[0], (1200, 1600)), exif=exif, quality=95)
    asked = {
        "path": "reef/raw/big.jpg",
        "adjustments": {"exposure": 0.7, "tint": 30, "shadows": 40},
    }
    query = asked | {"adjustments": json.dumps(asked["adjustments"]), "height": 1400, "width": 2000}
    preview = load(io.BytesIO(api.get("adjusted", params=query).content))
    assert not api.task("corrections/save", **asked)["lines"]

    grade = read_picture(CORRECTIONS / "big.jpg")
    assert (grade.shape, preview.shape) == ((1600, 1200, 3), (1400, 1050, 3))
    assert gap(resize(grade, (350, 262)), resize(preview, (350, 262))) <= 2
    assert record_in(CORRECTIONS / "big.jpg").model == StoredModel.load(STARTER).id
    assert Image.open(CORRECTIONS / "big.jpg").getexif()[ExifTags.Base.Make].startswith("GoPro")


def test_each_change_is_undone_in_turn(api):
    states = [contents("data")]
    for change in (
        lambda: api.correct(0, exposure=1),
        lambda: api.correct(0, copies=[0, 1, 2], exposure=-1),
        lambda: api.task("corrections/remove", paths=["reef/raw/1.png"]),
    ):
        change()
        assert contents("data") not in states
        states.append(contents("data"))
    for earlier in reversed(states[:-1]):
        api.task("corrections/undo")
        assert contents("data") == earlier
    assert "no correction to undo" in api.task("corrections/undo")["outcome"]


def test_a_user_s_own_files_are_never_replaced_and_an_export_outranks_a_correction(api):
    api.correct(0, copies=[1], exposure=1)
    save(Path("data/reef/reference/0-Edit.png"), scene(0)[1])
    assert "your own export" in api.correct(0, exposure=2)["lines"][0]
    save(CORRECTIONS / "1.png.jpg", scene(1)[1])
    stages("ingest", "pair")
    pairs = {p.raw: p.reference for p in read_manifest(Path("manifests/pairs.parquet"), Pair)}
    assert pairs["reef/raw/0.png"] == "reef/reference/0-Edit.png"

    before = contents("data")
    export, resaved = api.correct(0, copies=[0, 1], contrast=50)["lines"]
    assert ("your own export" in export, "another program" in resaved) == (True, True)
    assert api.task("corrections/remove", paths=["reef/raw/1.png"])["lines"]
    assert contents("data") == before


def test_copies_are_one_scene_until_they_are_tuned_and_approval_tests_nothing(api):
    def valid():
        stages("ingest", "pair", "validate")
        return read_manifest(Path("manifests/valid.parquet"), Pair)

    assert "next to nothing" in api.correct(0, temperature=1)["outcome"]
    api.correct(0, copies=[1, 2, 3], exposure=1)
    command("enhance", "data/reef/raw/4.png", "data/reef/raw/5.png", "-o", "approved")
    shutil.copytree("approved", "data/reef/reference/approved")
    assert len({pair.scene for pair in valid() if pair.correction}) == 1
    assert "copies count as one scene" in Path("reports/shortfall.txt").read_text()

    api.correct(1, exposure=1.2)
    api.correct(2, exposure=0.8)
    grades = Grades(valid(), min_test_scenes=8)
    assert not Path("reports/shortfall.txt").read_text()
    assert (len(grades.teachers), len(grades.tests)) == (6, 4)
    assert len({pair.scene for pair in grades.tests}) == 3


def test_a_handover_says_what_made_each_file_and_names_stay_text(api, picture):
    save(Path("data/reef/raw/=1+1.png"), picture)
    Path("data/reef/raw/empty.jpg").touch()
    api.correct(0, exposure=1)
    api.post("marks", json={"paths": ["reef/raw/0.png"], "mark": "good"})
    paths = [f"reef/raw/{name}" for name in ("0.png", "=1+1.png", "empty.jpg")]
    order = {
        "dive": "reef",
        "paths": paths,
        "folder": str(Path("out").absolute()),
        "format": "tiff",
    }
    (failure,) = api.task("handover", **order)["lines"]
    assert "it is empty" in failure

    (folder,) = Path("out").iterdir()
    table = pd.read_csv(folder / "files.csv", keep_default_na=False)
    assert list(table.file) == ["0.png.tif", "'=1+1.png.tif", ""]
    assert list(table.model) == ["the starter model", "the starter model", ""]
    assert (table.correction[0], table.mark[0]) == ("exposure +1", "good")
    deep, grade = tifffile.imread(folder / "0.png.tif"), load(CORRECTIONS / "0.png.jpg")
    assert len(np.unique(deep)) > 1000
    assert np.abs(deep / 257 - grade).mean() < 1
    assert re.search("enhanced 1 file.*For 1 other photo", (folder / "methods.txt").read_text())
    assert "LUT_3D_SIZE" in (folder / "look.cube").read_text()
    inside = order | {"folder": str(Path("data/reef/raw").absolute())}
    assert "holds a dive" in api.post("handover", json=inside).json()["detail"]
