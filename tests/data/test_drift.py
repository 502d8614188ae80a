import numpy as np

from mixrformer.data import drift


def waters(level, count, seed=0):
    return np.random.default_rng(seed).normal(level, 3, (count, 9)).round().astype(np.uint8)


def test_new_water_is_unfamiliar_and_known_water_is_not():
    known = waters(100, 200)
    limit = drift.familiar_distance(known)
    assert np.mean(drift.distances(waters(100, 200, 1), known) > limit) < 0.15
    assert (drift.distances(waters(140, 50), known) > limit).all()


def test_frames_to_grade_cover_each_kind_of_new_water_before_an_odd_frame():
    dive = np.vstack([waters(100, 30, 1), waters(160, 20), waters(40, 10), waters(240, 1)])
    first, second = drift.most_instructive(dive, waters(100, 200), 2)
    assert 30 <= first < 50 <= second < 60
