import numpy as np

from mixrformer.data import drift


def waters(level, count, seed=0):
    return np.random.default_rng(seed).normal(level, 3, (count, 9)).round().astype(np.uint8)


def test_water_is_strange_by_the_ratio_of_its_levels_to_known_ones():
    def strangeness(level, known):
        return np.median(drift.strangeness(waters(level, 50, 1), waters(known, 200)))

    assert strangeness(100, 100) < strangeness(140, 100) < strangeness(60, 20)


def test_frames_to_grade_cover_each_kind_of_new_water_before_an_odd_frame():
    dive = np.vstack([waters(100, 30, 1), waters(160, 20), waters(40, 10), waters(240, 1)])
    first, second = drift.most_instructive(dive, waters(100, 200), 2)
    assert 30 <= first < 50 <= second < 60


def test_frames_to_grade_follow_their_weights_and_need_no_known_water():
    dive, nothing = np.vstack([waters(60, 30), waters(160, 10)]), waters(0, 0)
    assert drift.most_instructive(dive, nothing, 1)[0] < 30
    first, second = drift.most_instructive(dive, nothing, 2, np.repeat([1, 9], [30, 10]))
    assert second < 30 <= first
