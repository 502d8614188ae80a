import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components

from mixrformer.data.fingerprints import similarities
from mixrformer.data.manifests import Picture, Placement
from mixrformer.data.splitting.scenes import group_scenes
from mixrformer.data.splitting.splits import split
from mixrformer.params import PairParams
from mixrformer.pictures.levels import resize
from tests.making import make_dive, save, scene, taken_at


def splits_by_name(dives):
    return {Path(path).stem: row.split for path, row in dives.pair().items()}


def test_splits_stay_put_through_adding_regrading_renaming_and_removing(dives):
    dive = make_dive(Path("data/b"), range(20))
    before = splits_by_name(dives)
    assert Counter(before.values()) == {"train": 10, "validation": 2, "test": 8}
    make_dive(Path("data/a"), range(20, 25))
    save(dive / "reference/3.png", scene(3)[1] // 4 * 3)
    save(dive / "raw/5.png", scene(5)[0], exif=taken_at("10:00:00"))  # New bytes, same picture.
    dive.rename("data/z")
    assert before.items() <= splits_by_name(dives).items()
    shutil.rmtree("data/z")
    dives.pair()
    make_dive(Path("data/back"), range(19, -1, -1))
    assert before.items() <= splits_by_name(dives).items()


def test_the_advice_on_how_many_to_grade_is_exact(dives):
    make_dive(Path("data/a"), range(13))
    assert "Grade 7 more pictures" in dives.validate().shortfall
    make_dive(Path("data/b"), range(13, 19))
    assert "Grade 1 more picture," in dives.validate().shortfall
    make_dive(Path("data/b"), [19])
    assert dives.validate().shortfall is None


def test_twins_in_another_dive_and_bursts_are_one_scene(dives):
    make_dive(Path("data/a"), range(20))
    for number in range(20):
        for role, pixels in zip(("raw", "reference"), scene(number), strict=True):
            twin = resize(pixels[:, ::-1] if number % 2 else pixels[2:, 2:], (72, 96))
            save(Path(f"data/b/{role}/copy{number}.jpg"), twin)
    for number, time in ((30, "10:00:00"), (31, "10:00:01"), (32, "10:00:02"), (33, "10:00:30")):
        make_dive(Path(f"data/c{number % 2}"), [number])
        save(Path(f"data/c{number % 2}/raw/{number}.png"), scene(number)[0], exif=taken_at(time))
    rows = {Path(path).stem: (row.scene, row.split) for path, row in dives.pair().items()}
    assert all(rows[f"{n}"] == rows[f"copy{n}"] for n in range(20))
    assert rows["30"] == rows["31"] == rows["32"] != rows["33"]
    assert len(set(rows.values())) == 22


def test_a_test_list_is_honoured_and_conflicts_are_named(dives):
    dive = make_dive(Path("data/a"), range(24))
    (dive / "test.txt").write_text("".join(f"{n}.png\n" for n in range(9)))
    for role in ("raw", "reference"):
        shutil.copy(dive / role / "0.png", dive / role / "twin.png")
    rows = {Path(path).stem: row for path, row in dives.pair().items()}
    scoring = {name for name, row in rows.items() if row.split == "test" and not row.conflict}
    assert scoring == {str(n) for n in range(9)}
    assert "does not list it" in rows["twin"].conflict

    trained = next(name for name, row in rows.items() if row.split == "train")
    (dive / "test.txt").write_text(f"{trained}.png\n")
    named = {pair.raw: pair.problem for pair in dives.validate().set_aside}
    assert "is in the train split" in named[f"a/raw/{trained}.png"]


SHOT = st.tuples(st.integers(0, 40), st.integers(1, 150), st.sampled_from([None, True, False]))


@given(st.lists(st.lists(SHOT, max_size=25), min_size=2, max_size=4))
def test_whatever_arrives_no_scene_is_in_use_in_two_splits(rounds):
    history, placed = [], {}
    for shots in rounds:
        raws = [
            Picture(
                f"{i}",
                "dive",
                "raw",
                sha256=f"{look} {time}",
                fingerprint=np.random.default_rng(look).bytes(256),
                captured_at=float(time),
                listed=listed,
            )
            for i, (look, time, listed) in enumerate(shots)
        ]
        result = split(raws, [], history, PairParams(), 5)
        history = list(result.placements.values())
        assert placed.items() <= {row.sha256: row.split for row in history}.items()
        placed = {row.sha256: row.split for row in history}

        used = defaultdict(set)
        for raw in (raw for raw in raws if raw.path not in result.conflicts):
            row = result.placements[raw.sha256]
            assert raw.listed in (None, row.split == "test")
            used[raw.fingerprint].add(row.split)
            used[raw.captured_at].add(row.split)
            used[raw.captured_at + 1].add(row.split)
        assert all(len(splits) == 1 for splits in used.values())


@given(st.integers(0, 1000), st.integers(0, 40))
def test_scenes_are_the_connected_groups_of_near_duplicates(seed, already_placed):
    rng = np.random.default_rng(seed)
    drifting = rng.normal(0, 14, (40, 256)) * rng.choice([0.3, 1, 4], (40, 1))
    for i in range(1, 40):  # Chains, in which a frame is like its neighbours alone.
        drifting[i] += 0.8 * drifting[i - 1]
    prints = rng.permutation(drifting.clip(-127, 127).astype(np.int8))
    rows = [Placement(f"{i:02}", p.tobytes(), None, None, "", "") for i, p in enumerate(prints)]
    with patch("mixrformer.data.fingerprints._BLOCK", 7):
        first = group_scenes([], rows[:already_placed], [], PairParams())
        old = [replace(row, scene=first[row.sha256]) for row in rows[:already_placed]]
        scenes = group_scenes(old, rows[already_placed:], [], PairParams())
    alike = np.stack(list(similarities(prints, prints)))
    count, labels = connected_components(alike >= PairParams().duplicate_similarity)
    assert 1 < count < 40
    assert scenes == {
        f"{i:02}": f"{(labels == label).argmax():02}" for i, label in enumerate(labels)
    }
