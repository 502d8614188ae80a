"""Which dives a promotion changes."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mixrformer.data.manifests import Pair
from mixrformer.enhancing.looks import best_look
from mixrformer.model.architecture import Architecture
from mixrformer.model.stored import StoredModel
from mixrformer.promotion.composing import composed
from mixrformer.promotion.grades import Grades
from mixrformer.promotion.incumbent import Incumbent
from mixrformer.promotion.parts import Part

DIVES = "abcde"
WATERS = {dive: np.full((1, 9), 40 * number, np.uint8) for number, dive in enumerate(DIVES)}


def trained(number, dive=None):
    weights, seen = {"bias": np.float32([number])}, np.ones((1, 256), "i1")
    return StoredModel(Architecture(), weights, seen, WATERS["a"], {"dive": dive})


def grades(dives):
    return Grades([Pair(dive, "raw", "reference", fingerprint=bytes(256)) for dive in dives], 8)


SOME = st.sets(st.sampled_from(DIVES))


@given(st.lists(st.tuples(SOME, SOME, SOME), max_size=4))
def test_a_graded_dive_changes_only_by_a_part_that_learnt_from_it(promotions):
    model, numbers = trained(0), iter(range(1, 100))
    for others, sharing, with_a_look in promotions:
        incumbent, graded = Incumbent(None, model, WATERS), others | sharing | with_a_look
        shared = trained(next(numbers))
        looks = {dive: trained(next(numbers), dive) for dive in sorted(with_a_look)}
        parts = [(Part(dive, grades(dive)), look) for dive, look in looks.items()]
        parts += [(Part(None, grades(sharing)), shared)] if sharing else []
        model = composed(incumbent, grades(graded), parts)
        for dive in graded:
            expected = looks.get(dive, shared if dive in sharing else incumbent.look_for(dive))
            assert model.look(best_look(model, WATERS[dive], dive)).id == expected.id


def test_a_renamed_dive_takes_its_look_along():
    look = replace(trained(1, "old"), seen=np.zeros((1, 256), "i1"))
    model = replace(trained(0), looks={"old": look}, dives={"old": WATERS["b"], "a": WATERS["a"]})
    renamed = composed(Incumbent(None, model, WATERS), grades("ab"), [])
    assert ({dive: own.id for dive, own in renamed.looks.items()}, {*renamed.dives}) == (
        {"b": look.id},
        {"a", "b"},
    )


def test_dives_that_swap_names_keep_their_looks():
    model = replace(trained(0), looks={"b": trained(1, "b")}, dives=WATERS)
    assert (best_look(model, WATERS["b"], "a"), best_look(model, WATERS["a"], "b")) == ("b", None)
    # With new pictures the name decides, unless it is used again for quite other water.
    assert [best_look(model, WATERS["a"] + level, "b") for level in (18, 1)] == ["b", None]


def test_water_that_is_like_no_dives_keeps_the_shared_look():
    dives = {"a": WATERS["a"], "b": WATERS["b"]}
    model = replace(trained(0), looks={"b": trained(1, "b")}, dives=dives)
    found = [best_look(model, np.full((1, 9), level, np.uint8)) for level in (10, 22, 70, 160)]
    assert found == [None, "b", "b", None]
