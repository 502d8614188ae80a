import unicodedata
from pathlib import Path

import imagecodecs
import numpy as np
import pytest

from mixrformer.data.demo.reef import simulate_dive
from mixrformer.pictures import colour
from mixrformer.pictures.levels import resize
from tests.making import make_dive, save, scene


def put(raw=None, reference=None, number=0):
    for name, pixels in zip((raw, reference), scene(number), strict=True):
        if name:
            save(Path("data/d", name), pixels)
    return {f"d/{raw}": f"d/{reference}"}


@pytest.mark.parametrize(
    ("raw", "reference"),
    [
        ("raw/a.png", "reference/a.jpg"),
        ("Raw/GOPR01.JPG", "Edited/gopr01-Edit.tif"),
        ("raw/a.jpg", "reference/a-Bearbeitet-2.jpg"),
        ("raw/100GOPRO/a.jpg", "reference/a (1).jpg"),
        ("raw/a.jpg", "raw/Export/a.jpg"),
        ("DCIM/a.jpg", "Lightroom exports/a.jpg"),
        ("to be graded/a.jpg", "photos_edited 2025/a.jpg"),
        ("RAW export/a.jpg", "Exported JPEGs/a.jpg"),
        ("a.jpg", "graded/a.jpg"),
        ("raw/a.jpg", "reference/Wreck dive-001.jpg"),
        ("raw/récif, <b>.jpg", unicodedata.normalize("NFD", "reference/RÉCIF, <b>.jpg")),
        ("input/1.jpg", "GT/1.jpg"),
        ("Paired/underwater_dark/trainA/1.JPEG", "Paired/underwater_dark/trainB/1.jpeg"),
        ("test_samples/Inp/1.jpg", "test_samples/GTr/1.jpg"),
        ("TEST/lrd/set_f0.jpg", "TEST/hr/set_f0.jpg"),
        ("raw-890/4.png", "reference-890/4.png"),
    ],
)
def test_names_and_layouts(dives, raw, reference):
    put("raw/other.png", number=1)
    expected = put(raw, reference)
    assert dives.matches() == expected


def test_the_unpaired_parts_of_published_sets_pair_with_nothing(dives):
    put("challenging-60/1.png", number=1)
    put("validation/2.jpg", number=2)
    put("Unpaired/trainA/3.jpg", number=3)
    put(None, "Unpaired/trainB/3.jpg", number=4)
    put(None, "train_val/mask/1.png", number=1)
    assert [(row.reference, row.problem) for row in dives.pair().values()] == [(None, None)] * 3


def test_names_that_repeat_or_nest_go_to_the_right_pictures(dives):
    expected = put("raw-890/4.png", "reference-890/4.png", 0)
    expected |= put("raw-890/4_img_.png", "reference-890/4_img_.png", 1)
    expected |= put("raw/100GOPRO/G1.jpg", "reference/100GOPRO/G1.jpg", 2)
    expected |= put("raw/101GOPRO/G1.jpg", "reference/G1.jpg", 3)
    expected |= put("raw/102GOPRO/G1.jpg", "reference/G1-2.jpg", 4)
    assert dives.matches() == expected


def test_what_is_ambiguous_or_alone_is_named(dives):
    put("raw/a.png", "reference/a-Edit.png")
    put(None, "reference/a-Edit-2.jpg")
    put(None, "reference/orphan.png", 1)
    put("raw/x/b.png", "reference/b.png", 2)
    put("raw/y/b.jpg", None, 2)
    rows = dives.pair()
    assert not dives.matches()
    assert "also a grade of d/raw/a.png" in rows["d/reference/a-Edit.png"].problem
    assert "no raw picture" in rows["d/reference/orphan.png"].problem
    assert "could belong to d/raw/x/b.png and d/raw/y/b.jpg" in rows["d/reference/b.png"].problem


def test_references_as_editors_export_them(dives):
    dive = make_dive(Path("data/d"), range(5))
    graded = [scene(number)[1] for number in range(5)]
    save(dive / "reference/0.png", resize(graded[0], (72, 96)))
    save(dive / "reference/1.png", graded[1][:-1, 1:])
    (dive / "reference/2.png").write_bytes(imagecodecs.png_encode(graded[2].astype("u2") * 257))
    adobe = imagecodecs.cms_profile("adobergb")
    save(dive / "reference/3.png", colour.from_srgb(graded[3], adobe), icc_profile=adobe)
    save(dive / "raw/4.png", np.rot90(scene(4)[0]), exif=b"MM\0*\0\0\0\x08\0\x01" + TURNED)
    result = dives.validate()
    assert (len(result.valid), result.set_aside) == (5, [])
    assert [bool(pair.alignment) for pair in result.valid] == [False, True, False, False, False]


TURNED = bytes.fromhex("0112 0003 00000001 00060000 00000000")  # Orientation 6.


def test_the_demo_is_left_out_once_a_real_picture_arrives(dives):
    simulate_dive(Path("data/renamed"), pairs=3, width=96)
    assert [row.simulated for row in dives.pair().values()] == [True] * 3
    save(Path("data/renamed/raw/mine.png"), scene(0)[0])
    assert list(dives.pair()) == ["renamed/raw/mine.png"]
