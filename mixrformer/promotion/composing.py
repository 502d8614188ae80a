"""One model from the champion and the parts that passed."""

from collections.abc import Sequence
from dataclasses import replace

from mixrformer.model.stored import StoredModel
from mixrformer.promotion.grades import Grades
from mixrformer.promotion.incumbent import Incumbent
from mixrformer.promotion.parts import Part


def composed(
    incumbent: Incumbent, grades: Grades, parts: Sequence[tuple[Part, StoredModel]]
) -> StoredModel:
    """A graded dive keeps its pixels, unless one of the `parts` has learnt from it."""
    old = incumbent.model
    shared = next((model for part, model in parts if not part.dive), old.shared)
    looks, waters = dict(old.looks), dict(old.dives)
    for dive in grades.dives:
        looks[dive], waters[dive] = incumbent.look_for(dive), incumbent.waters[dive]
        name = incumbent.look_name(dive)
        is_renamed = name not in incumbent.waters and incumbent.has_own_look(
            dive, grades.of({dive}).pairs
        )
        if name and is_renamed:
            looks.pop(name, None)
            waters.pop(name, None)
    for part, model in sorted(parts, key=lambda item: item[0].dive is not None):
        looks |= dict.fromkeys(part.grades.dives, model)
    own = {dive: look for dive, look in sorted(looks.items()) if look.id != shared.id}
    return replace(shared, looks=own, dives=waters)
