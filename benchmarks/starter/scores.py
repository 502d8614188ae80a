"""Judge starter models: under lamps, on colour charts, and on pairs that they never saw.

    python -m benchmarks.starter.scores DATA PEER.onnx [--model FILE]

DATA holds survey, oceandark, camera and lsui-400, and PEER.onnx is MobileIE.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import typer

from benchmarks import sets
from benchmarks.measuring import header, paired_gain, row
from benchmarks.starter import measures
from benchmarks.starter.charts import CHARTS, angular_error
from mixrformer.enhancer import Enhancer
from mixrformer.evaluation.baselines import BASELINES
from mixrformer.evaluation.metrics import psnr
from mixrformer.pictures.levels import from_unit, to_unit
from mixrformer.pictures.reading import read_picture

Methods = dict[str, Callable[[np.ndarray], np.ndarray]]
_OURS, _SIZE = "starter", (256, 256)
_LAMP_LIT = ("survey/transect/*", "camera/202*", "oceandark/*")
_COLOURED, _TURNED_DEGREES = 8, 30
_SPECKLED = "RGT_4491_input_rgb.jpg"


def under_lamps(data: Path, methods: Methods) -> None:
    files = [file for pattern in _LAMP_LIT for file in sorted(data.glob(pattern))]
    raws = [read_picture(file, _SIZE) for file in files]
    dark = [measures.median_luma(raw) < measures.DARK for raw in raws]
    transect = [file.parent.name == "transect" for file in files]
    header(
        "Method",
        f"Median luma of the {sum(dark)} dark photos (lowest)",
        "The transect's channel means",
        f"Of {len(raws)} photos: more crushed, more clipped",
    )
    for name, method in methods.items():
        results = np.array([method(raw) for raw in raws])
        lumas = [measures.median_luma(result) for result in results[dark]]
        before, after = ([measures.lost_shares(p) for p in side] for side in (raws, results))
        row(
            name,
            f"{np.median(lumas):.0f} ({min(lumas):.0f})",
            ", ".join(f"{mean:.2f}" for mean in measures.channel_balance(results[transect])),
            ", ".join(map(str, (np.subtract(after, before) > 1).sum(0))),
        )


def on_charts(data: Path, methods: Methods) -> None:
    errors, speckles = {name: [] for name in methods}, {}
    for scene in CHARTS:
        raw = read_picture(data / "camera" / scene)
        for name, method in methods.items():
            errors[name].append(angular_error(result := method(raw), scene))
            if scene == _SPECKLED:
                speckles[name] = measures.speckle(result)
    header("Method", "Angular error (degrees)", "The starter's, less this", "Speckle in RGT_4491")
    for name, own in errors.items():
        gain = "" if name == _OURS else paired_gain(errors[_OURS], own)
        row(name, f"{np.mean(own):.1f}", gain, f"{speckles[name]:.2f}%")


def on_close_ups(data: Path, methods: Methods) -> None:
    """These are graded already, so their hues should stay."""
    patches = [read_picture(file, _SIZE) for file in sorted(data.glob("survey/graded-patches/*"))]
    coloured = [patch for patch in patches if abs(measures.mean_chroma(patch)) > _COLOURED]
    header("Method", f"Of {len(coloured)} coloured close-ups, those turned", "Chroma kept")
    for name, method in methods.items():
        ratios = [measures.mean_chroma(method(p)) / measures.mean_chroma(p) for p in coloured]
        turned = np.abs(np.angle(ratios, deg=True)) > _TURNED_DEGREES
        row(name, turned.sum(), f"{np.median(np.abs(ratios)):.0%}")


def matching(data: Path, methods: Methods) -> None:
    raws = [read_picture(file) for file in sorted(data.glob(_LAMP_LIT[0]))]
    header("Method", "Median SIFT inliers", "Over the raw photos'")
    counts = {
        name: np.median(measures.sift_inliers([methods[name](raw) for raw in raws]))
        for name in (_OURS, "input")
    }
    for name, count in counts.items():
        row(name, f"{count:.0f}", f"{count / counts['input']:.1f}")


def on_lsui(data: Path, methods: Methods) -> None:
    pairs = sets.listed_tests(data / "lsui-400")
    scores = pd.DataFrame(
        {
            name: [psnr(method(raw), reference) for raw, reference in pairs.values()]
            for name, method in methods.items()
        }
    )
    header("Method", f"PSNR on LSUI's {len(pairs)} test pictures", "The starter's, less this")
    for name, own in scores.items():
        row(name, f"{own.mean():.2f}", "" if name == _OURS else paired_gain(scores[_OURS], own))


def peer_from(file: Path) -> Callable[[np.ndarray], np.ndarray]:
    session = onnxruntime.InferenceSession(file)

    def peer(picture: np.ndarray) -> np.ndarray:
        batch = to_unit(picture).transpose(2, 0, 1)[None]
        (result,) = session.run(None, {session.get_inputs()[0].name: batch})
        return from_unit(result[0].transpose(1, 2, 0).clip(0, 1), np.uint8)

    return peer


def main(data: Path, peer: Path, model: str = "starter") -> None:
    methods = {_OURS: Enhancer.load(model), **BASELINES}
    methods |= {"grey world": measures.grey_world, "MobileIE": peer_from(peer)}
    for table in (under_lamps, on_charts, on_close_ups, matching, on_lsui):
        table(data, methods)
        print()


if __name__ == "__main__":
    typer.run(main)
