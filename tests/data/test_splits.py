import hashlib
import shutil
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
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


@pytest.mark.long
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


def test_few_grades_all_train_and_three_scenes_are_enough(dives):
    make_dive(Path("data/a"), range(1))
    assert "Grade 2 more pictures" in dives.validate().shortfall
    make_dive(Path("data/a"), range(2))
    assert "Grade 1 more picture," in dives.validate().shortfall
    make_dive(Path("data/b"), [2])
    result = dives.validate()
    assert ([pair.split for pair in result.valid], result.shortfall) == (["train"] * 3, None)


def along(places, reach=0, history=(), listed=None):
    """The ledger and the conflicts, for shots that overlap those within `reach` of their place."""
    raws = [
        Picture(
            str(place),
            "dive",
            "raw",
            sha256=hashlib.sha256(str(place).encode()).hexdigest(),
            fingerprint=np.random.default_rng(place).bytes(256),
            captured_at=60.0 * place,
            listed=None if listed is None else place in listed,
        )
        for place in places
    ]
    overlaps = [
        (one.sha256, other.sha256)
        for one, other in combinations(raws, 2)
        if abs(int(one.path) - int(other.path)) <= reach
    ]
    result = split(raws, [], overlaps, history, PairParams(), 8)
    return list(result.placements.values()), {int(path) for path in result.conflicts}


def by_place(ledger):
    return {round(row.captured_at / 60): row.split for row in ledger}


def counts(ledger):
    return Counter(row.split for row in ledger)


def test_a_short_transect_all_trains_and_a_long_one_is_cut_with_gaps():
    assert counts(along(range(25), 3)[0]) == {"train": 25}
    splits = by_place(along(range(150), 3)[0])
    tests = sorted(place for place in splits if splits[place] == "test")
    assert len(tests) >= 8
    assert min(np.diff(tests)) > 3
    assert Counter(splits.values())["train"] > 100


@pytest.mark.parametrize("first", [3, 40])
def test_every_later_grade_teaches_unless_it_is_listed_or_beside_a_test(first):
    ledger, _ = along(range(0, 3 * first, 3), 1)
    before = by_place(ledger)
    later = {*(place + 1 for place in before), *range(200, 260)}
    splits = by_place(along([*before, *later], 1, ledger)[0])
    for place in later:
        assert splits[place] == ("gap" if before.get(place - 1) == "test" else "train")


def test_with_few_grades_only_a_listed_picture_and_its_neighbours_do_not_train():
    splits = by_place(along(range(6), 1, listed={0})[0])
    assert [splits[place] for place in range(6)] == ["test", "gap"] + ["train"] * 4


@pytest.mark.parametrize(
    ("count", "reach", "expected"),
    [
        (12, 0, {"train": 12}),
        (25, 2, {"train": 25}),
        (20, 0, {"test": 8, "validation": 2, "train": 10}),
    ],
    ids=["too few", "interleaved", "sound"],
)
def test_an_earlier_releases_ledger_keeps_only_a_fair_test_split(count, reach, expected):
    dealt = ["test"] * 8 + ["validation"] * 2 + ["train"] * 15
    rows = zip(along(range(count))[0], dealt, strict=False)
    old = [replace(row, split=split, by_seabed=False) for row, split in rows]
    assert counts(along(range(count), reach, old)[0]) == expected


def test_a_shot_near_a_removed_training_one_never_tests():
    ledger, _ = along([0])
    gone = [replace(ledger[0], captured_at=60.0 * 5 - 10)]
    assert along([5, 9], history=gone, listed={5, 9})[1] == {5}


@given(
    st.lists(st.sets(st.integers(0, 120), min_size=20), min_size=1, max_size=3),
    st.integers(0, 3),
    st.none() | st.sets(st.integers(0, 120), max_size=12),
)
@example([set(range(20))], 1, set(range(9)))
def test_no_test_picture_shares_seabed_with_one_that_teaches(rounds, reach, listed):
    ledger, places = [], set()
    for arrived in rounds:
        places |= arrived
        before = {item for item in by_place(ledger).items() if item[1] != "gap"}
        ledger, conflicts = along(places, reach, ledger, listed)
        assert along(places, reach, ledger, listed) == (ledger, conflicts)
        splits = by_place(ledger)
        assert before <= splits.items()
        tests = [place for place in places - conflicts if splits[place] == "test"]
        taught = [place for place in places if splits[place] in ("train", "validation")]
        touching = {test for test in tests for place in taught if abs(test - place) <= reach}
        # Only a list that mostly lies apart gets no gaps. The gate passes over the rest of it.
        apart = len(tests) - len(touching)
        assert not touching or (touching <= listed and apart >= 8 and apart > len(touching))


@pytest.mark.long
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
        result = split(raws, [], [], history, PairParams(), 5)
        history = list(result.placements.values())
        assert placed.items() <= {row.sha256: row.split for row in history}.items()
        placed = {row.sha256: row.split for row in history if row.split != "gap"}

        used = defaultdict(set)
        for raw in (raw for raw in raws if raw.path not in result.conflicts):
            row = result.placements[raw.sha256]
            if row.split == "gap":
                continue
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
