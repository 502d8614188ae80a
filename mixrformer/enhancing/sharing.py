"""One correction for many pictures, the same everywhere in the frame.

A spot of seabed then gets the same colour in each photo that shows it.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.pixels import OFFSETS
from mixrformer.errors import FILE_ERRORS
from mixrformer.isolation import Isolated
from mixrformer.model.architecture import BASE_LIFT
from mixrformer.parallel import in_parallel
from mixrformer.pictures.kinds import frame_path, is_video
from mixrformer.pictures.levels import to_unit
from mixrformer.pictures.reading import read_picture

_SAMPLE = 200  # Pictures that it is fitted to.
_SIZE = (128, 128)
_STRAY_TIMES, _STRAY_LIGHT = 3, 0.7  # Of the median distance; and the least, in logarithms.
_FITTED_PIXELS = 50_000
_MATCHED, _MATCHED_FRAMES = 24, 5  # Photos of a folder, and frames of a video, that choose a look.


def best_match[AnyEngine: Engine](paths: Sequence[Path], engine: AnyEngine) -> AnyEngine:
    """The engine's look that suits these photos or videos best."""
    if not engine.model.looks:
        return engine
    pictures = [path for path in paths if not is_video(path)]
    for video in filter(is_video, paths):
        with suppress(*FILE_ERRORS):  # It is named when it is enhanced.
            pictures += frames_of(video, _MATCHED_FRAMES)
    return engine.matching(measured(pictures, _MATCHED, _SIZE, np.asarray, engine.threads))


def frames_of(video: Path, count: int) -> list[Path]:
    from mixrformer.pictures.video import spread_times

    with Isolated(spread_times) as times_in:
        return [Path(frame_path(str(video), time)) for time in times_in(video, count)]


def shared_field(paths: Sequence[Path], engine: Engine) -> np.ndarray | None:
    """The field of one cell that comes closest to the model's results. None if none can be read."""

    def with_result(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, Any]:
        field = None if engine.native else engine.field(engine.working_copy(picture))
        engine.correct(picture, result := np.empty_like(picture), strength=1, field=field)
        return picture, result, field

    if not (found := measured(paths, _SAMPLE, _SIZE, with_result, engine.threads)):
        return None
    before, after, fields = map(np.array, zip(*found, strict=True))
    if engine.model.arch.adds_to_a_look:
        # The mean field, with its gains and its tone then fitted to the results.
        return _fitted(engine, before, after, fields.mean((0, 1, 2)), free=np.arange(12, 18))
    if engine.model.arch.lifts:
        return _with_a_tone_curve(engine, before, after, fields)
    import torch

    from mixrformer.model.transfer import fit_global

    raw, result = (torch.from_numpy(x).permute(0, 3, 1, 2)[..., ::2, ::2] for x in (before, after))
    return fit_global(raw, result)[0].permute(1, 2, 0).numpy()


def _with_a_tone_curve(
    engine: Engine, before: np.ndarray, after: np.ndarray, fields: np.ndarray
) -> np.ndarray:
    """The median of the pictures' fields, with its matrix and its lift then fitted to the results.

    Free offsets would answer the pictures' differences in exposure with a milky black, so none is
    above zero, or so low as to crush the shadows. A stray photo, whose light is far from the
    others', takes no part.
    """
    light = np.log(before.mean((1, 2)) + 1e-2)
    distances = np.linalg.norm(light - np.median(light, 0), axis=1)
    usual = distances <= max(_STRAY_TIMES * np.median(distances), _STRAY_LIGHT)
    before, after, fields = before[usual], after[usual], fields[usual]
    median = np.median(fields, (0, 1, 2))
    darkest = np.percentile(
        before[:, ::4, ::4] @ median[:12].reshape(3, 4)[:, :3].T, 0.5, (0, 1, 2)
    )
    median[OFFSETS] = median[OFFSETS].clip(-darkest.clip(0) / 2, 0)
    lift = BASE_LIFT if engine.model.arch.base else 12
    free = np.append(np.delete(np.arange(12), OFFSETS), lift)
    return _fitted(engine, before, after, median, free, loss="soft_l1", f_scale=0.02)


def _fitted(
    engine: Engine,
    before: np.ndarray,
    after: np.ndarray,
    start: np.ndarray,
    free: np.ndarray,
    **options: Any,
) -> np.ndarray:
    """A field of one cell: `start`, with its `free` channels fitted by least squares."""
    from scipy.optimize import least_squares

    step = 1 + before[..., 0].size // _FITTED_PIXELS
    pixels, wanted = (side.reshape(1, -1, 3)[:, ::step].copy() for side in (before, after))

    def field(change: np.ndarray) -> np.ndarray:
        changed = start.astype(float)
        changed[free] += change - 1
        return changed.astype(np.float32)[None, None]

    def errors(change: np.ndarray) -> np.ndarray:
        return (engine.colours(pixels, field(change), 1) - wanted).ravel().astype(float)

    # It starts from ones, as its steps are relative.
    return field(
        least_squares(errors, np.ones(len(free)), diff_step=1e-3, max_nfev=10, **options).x
    )


def measured[T](
    paths: Sequence[Path],
    most: int,
    size: tuple[int, int] | None,
    measure: Callable[[np.ndarray], T],
    threads: int,
) -> list[T]:
    """`measure` of each readable picture, in floats, among at most `most` spread evenly."""

    def attempt(path: Path) -> T | None:
        try:
            picture = to_unit(read(path, size))
        except FILE_ERRORS:
            return None  # It is named when it is enhanced.
        return measure(picture)

    sample = paths[:: -(-len(paths) // most) or 1]
    with Isolated(read_picture) as read:
        results = events.progress(in_parallel(attempt, sample, threads), "Measuring", len(sample))
        return [result for result in results if result is not None]
