from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from mixrformer.data.manifests import Pair
from mixrformer.data.splitting.folds import folds, single_fold


def transect(places, reach, timed=True):
    """A pair at each place, which overlaps those within `reach`. Hashes are in another order."""
    name = {place: f"{place * 37 % 101:03}" for place in places}
    return [
        Pair(
            "dive",
            str(place),
            "reference",
            raw_sha256=name[place],
            scene=name[place],
            split="train",
            overlaps=" ".join(name[p] for p in places if 0 < abs(p - place) <= reach),
            captured_at=3.0 * place if timed else None,
        )
        for place in places
    ]


def places(pairs):
    return sorted(int(pair.raw) for pair in pairs)


def test_five_neighbours_give_the_folds_that_have_a_teacher():
    found = [(places(f.tests), places(f.teachers)) for f in folds(transect(range(5), 2))]
    assert found == [([0], [3, 4]), ([1], [4]), ([3], [0]), ([4], [0, 1])]
    assert folds(transect(range(5), 3)) == folds([]) == []


def test_without_capture_times_neighbours_still_share_a_fold():
    stretches = sorted(places(fold.tests) for fold in folds(transect(range(25), 2, timed=False)))
    assert stretches == [list(range(start, start + 5)) for start in range(0, 25, 5)]


def test_each_fold_learns_from_every_dive():
    pairs = [replace(p, dive="reef" if int(p.raw) < 3 else "kelp") for p in transect(range(14), 0)]
    found = folds(pairs)
    assert sorted(len(fold.tests) for fold in found) == [2, 3, 3, 3, 3]
    assert [sum(p.dive == "reef" for p in fold.teachers) >= 2 for fold in found] == [True] * 5


@given(st.sets(st.integers(0, 40), min_size=4), st.integers(0, 6), st.booleans(), st.integers(2, 6))
def test_no_teacher_shares_seabed_with_a_test_of_its_fold(where, reach, timed, most):
    listed, *pairs = transect(sorted(where), reach, timed)
    pairs.append(replace(listed, split="test"))
    found = folds(pairs, most)
    assert found == folds(pairs[::-1], most)
    assert len(found) <= most
    tested = [place for fold in found for place in places(fold.tests)]
    assert len(tested) == len(set(tested))
    for fold in found:
        tests = places(fold.tests)
        apart = [p for p in sorted(where)[1:] if all(abs(p - test) > reach for test in tests)]
        assert places(fold.teachers) == apart != []
        assert min(where) not in tests


def test_a_single_fold_holds_a_fixed_fifth_of_the_late_scenes_apart_from_their_seabed():
    def late(count):
        return [
            Pair(
                "dive",
                str(place),
                "reference",
                raw_sha256=str(place),
                scene=str(place),
                split="train",
                overlaps=f"{place - 1} {place + 1}",
                captured_at=30.0 * place,
                late=place >= 50,
            )
            for place in range(count)
        ]

    (smaller,), (larger,) = single_fold(late(200), 4), single_fold(late(450), 4)
    tests = places(larger.tests)
    assert places(smaller.tests) == [place for place in tests if place < 200]
    assert min(tests) >= 50
    assert 50 < len(tests) < 110
    assert all(abs(test - place) > 1 for test in tests for place in places(larger.teachers))
    assert single_fold(late(52), 4) == []
