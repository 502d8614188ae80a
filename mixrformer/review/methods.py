"""A paragraph for a paper's methods section. It says only what the records hold."""

from collections.abc import Iterator

import pandas as pd

from mixrformer import __version__
from mixrformer.enhancing.engine import Engine
from mixrformer.registry import opened_registry
from mixrformer.registry.starters import starters
from mixrformer.text import counted
from mixrformer.workspace import Workspace

_PAPER = "Sensors 2025, 25(11), 3302 (doi:10.3390/s25113302)"
_STARTER = (
    "This is the general model that the software ships with. It was trained on simulated pictures "
    "and on LSUI, UFO-120 and EUVP, and was neither trained nor tested on this survey."
)


def methods_paragraph(
    workspace: Workspace, engine: Engine, dive: str, files: pd.DataFrame, transect: bool
) -> str:
    """`files` has the rows of the table that was handed over."""
    corrected, general = files[files.correction.notna()], starters(workspace)
    sentences = [f"Colour was corrected with MixRformer {__version__}, which builds on {_PAPER}."]
    if plain := len(files) - len(corrected):
        sentences += [
            f"Model {engine.whole.id} enhanced {counted(plain, 'file')}, at a strength of "
            f"{engine.strength:g}."
        ]
        is_starter = engine.whole.id in general
        sentences += [_STARTER] if is_starter else _evidence(workspace, engine, dive)
        if transect:
            sentences += ["It gave all photos of a folder the same correction."]
    for model_id, own in corrected.groupby("model_id"):
        whose = "the software's general model" if model_id in general else "model"
        sentences += [
            f"For {counted(len(own), 'other photo' if plain else 'photo')}, the result of {whose} "
            f"{model_id} was adjusted by hand, with the settings in the accompanying table."
        ]
    return " ".join([*sentences, "The colours follow a visual grade, and are not calibrated."])


def _evidence(workspace: Workspace, engine: Engine, dive: str) -> Iterator[str]:
    from mixrformer.promotion.comparing import grades_of, held_out_score
    from mixrformer.registry.standing import choices_of

    with opened_registry(workspace) as registry:
        versions = [v for v in registry.versions() if v.tags.get("model_id") == engine.whole.id]
        version = versions[-1]
        run = engine.model.facts.get("run", version.run_id)
        grades = grades_of(registry, run, engine.model)
        score = held_out_score(registry, run, engine.model.id)
    corrected = sum(bool(pair.started_from) for pair in grades)
    of_them = f", of which {corrected} began as an earlier model's results" if corrected else ""
    kind = "simulated" if version.simulated else "graded"
    yield f"The model was fitted and tested on {counted(len(grades), f'{kind} photo')}{of_them}."
    if score:
        yield (
            f"On {counted(score.scenes, 'scene')} held out from its training, it reproduced the "
            f"grades with a mean PSNR of {score.mean:.1f} dB"
            + (f" (95% interval: ± {score.margin:.1f} dB)." if score.margin else ".")
        )
    if dive not in {pair.dive for pair in grades}:
        yield "None of those photos is from this dive."
    if choices_of(version):
        yield "It was chosen by a person, and not by the automatic comparison alone."
