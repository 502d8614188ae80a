"""The one inference entry: the gate, the commands, the server and MLflow all come through here."""

import copy
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np
import onnxruntime

from mixrformer.enhancing.looks import SHARED, best_look, in_words, named_look
from mixrformer.enhancing.painting import Painter, through_srgb
from mixrformer.enhancing.pixels import Frame, Grid, apply_field, sample_places, working_copy
from mixrformer.errors import UserError
from mixrformer.model.architecture import BASE_LIFT
from mixrformer.model.stored import StoredModel
from mixrformer.parallel import cores
from mixrformer.pictures.orientation import as_stored, upright

if TYPE_CHECKING:
    from mixrformer.enhancing.torch_runner import TorchRunner
    from mixrformer.pictures.gamut import Space

_TYPES = ("uint8", "uint16", "float16", "float32", "float64")
_THUMBNAIL = 64
_FLOAT_RANGE = (-1.0, 4.0)  # Room for highlights and overshoot; 0..255 is a mistake.


class NonFiniteOutput(UserError):
    def __init__(
        self, message: str = "the model's output is not finite; use another model"
    ) -> None:
        super().__init__(message)


class OutOfRange(UserError):
    pass


class Engine:
    """Enhances arrays with one model. Safe to share between threads.

    If the model has several looks, each picture gets its best match. `with_look`, `matching` and
    `for_waters` give an engine that keeps to one.
    """

    def __init__(
        self,
        model: StoredModel,
        strength: float = 1.0,
        device: str = "auto",
        name: str = "",
        threads: int = 0,
    ) -> None:
        self.strength, self.name = checked(strength), name or model.id
        self.threads, self._device = threads or cores(), device
        self.whole = model
        """The model with all its looks. `model` is the one in use, once that is chosen."""
        self.own_look: str | None = None
        """The dive whose own look is in use."""
        self._loaded: dict[str, Self] = {}
        self._load(model)

    def _load(self, model: StoredModel) -> None:
        self.model, self._painter = model, Painter(model)
        self._torch: TorchRunner | None = None
        # A small working copy costs less on the CPU than importing torch and moving the pixels.
        if self.native or self._device in ("cuda", "mps"):
            from mixrformer.enhancing import torch_runner

            self._torch = torch_runner.TorchRunner(model, self._device)
        if not self.native:
            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1  # Too small to share out.
            options.log_severity_level = 3
            self._session = onnxruntime.InferenceSession(model.graph, options)

    def __copy__(self) -> Self:
        engine = object.__new__(type(self))
        engine.__dict__.update(self.__dict__)
        return engine

    def __getstate__(self) -> dict[str, object]:
        """Another process loads the model anew."""
        loaded = ("_painter", "_torch", "_session")
        return {k: v for k, v in vars(self).items() if k not in loaded} | {"_loaded": {}}

    def __setstate__(self, state: dict[str, object]) -> None:
        self.__dict__.update(state)
        self._load(self.model)

    @property
    def uses_torch(self) -> bool:
        native = any(part.arch.working_size is None for part in self.model.parts)
        return native or self._device in ("cuda", "mps")

    @property
    def look(self) -> str | None:
        """The name of the look in use. None while each picture gets its best match."""
        return None if self.model.looks else self.own_look or SHARED

    @property
    def described(self) -> str:
        """Its name, and its look if that is one of several."""
        chosen = self.whole.looks and not self.model.looks
        return f"{self.name} ({in_words(self.own_look)})" if chosen else self.name

    def with_look(self, dive: str) -> Self:
        """An engine for the look of that dive, or for the "shared" one."""
        return self._keeping_to(named_look(self.whole, dive))

    def matching(self, pictures: Iterable[np.ndarray], space: Space | None = None) -> Self:
        """An engine for the look that suits these pictures best, unless one is chosen already."""
        if not self.model.looks:
            return self
        from mixrformer.data.drift import stack_waters, water_of

        smalls = (_small(_as_source(picture, 4), _THUMBNAIL, space) for picture in pictures)
        return self.for_waters(stack_waters([water_of(255 * s.clip(0, 1).T) for s in smalls]))

    def for_waters(self, waters: np.ndarray, dive: str | None = None) -> Self:
        """As `matching`, by the pictures' waters. A `dive` that the model knows gets its look."""
        return self._keeping_to(best_look(self.model, waters, dive)) if self.model.looks else self

    def _keeping_to(self, look: str | None) -> Self:
        part = self.whole.look(look)
        if part.id not in self._loaded:
            loaded = copy.copy(self)
            if part.id != self.model.shared.id:
                loaded._load(part)
            self._loaded[part.id] = loaded
        engine = copy.copy(self._loaded[part.id])
        engine.model, engine.own_look = part, look
        engine.threads, engine.strength = self.threads, self.strength
        return engine

    def with_model(self, model: StoredModel, strength: float) -> Engine:
        """An engine for another model, on the same device and threads."""
        return Engine(model, strength, self._device, threads=self.threads)

    def at_strength(self, strength: float) -> Self:
        engine = copy.copy(self)
        engine.strength = checked(strength)
        return engine

    def on_one_thread(self) -> Engine:
        """A copy that uses one thread, for callers that work on several pictures at once."""
        engine = copy.copy(self)
        engine.threads = 1
        return engine

    @property
    def native(self) -> bool:
        """Whether the network runs at the picture's own size, and so has no field."""
        return self.model.arch.working_size is None

    def __call__(self, picture: np.ndarray, strength: float | None = None) -> np.ndarray:
        """An HxWx3 RGB array (uint8, uint16, or float in 0..1) -> one of that shape and type."""
        source = _as_source(picture)
        out = np.empty_like(source)
        self.correct(source, out, strength=strength)
        return out.astype(np.asarray(picture).dtype, copy=False)

    def correct(
        self,
        stored: np.ndarray,
        out: np.ndarray,
        orientation: int = 1,
        strength: float | None = None,
        field: np.ndarray | None = None,
        space: Space | None = None,
    ) -> None:
        """Enhance contiguous (H, W, 3 or 4) pixels into `out`, which may be the same array.

        The model sees them upright. A `field` for the upright picture replaces the model's own.
        `space` is their colour space, unless that is sRGB.
        """
        strength = self.strength if strength is None else checked(strength)
        _check_range(stored)
        if strength == 0:
            out[:] = stored
        elif self.model.looks:
            self.matching([stored], space).correct(stored, out, orientation, strength, field, space)
        elif self.native and space and field is None:
            through_srgb(
                space,
                stored,
                out,
                (0, 1),
                partial(self.correct, orientation=orientation, strength=strength),
            )
        elif self._torch and field is None and not space:
            result = self._torch(upright(stored[..., :3], orientation), strength)
            if result is None:
                raise NonFiniteOutput
            out[..., :3], out[..., 3:] = as_stored(result, orientation), stored[..., 3:]
        else:
            if field is None:
                field = self.field(self.working_copy(upright(stored, orientation), space))
            self._painter.paint(
                as_stored(field, orientation), stored, out, strength, space, self.threads
            )

    def paint(
        self,
        field: np.ndarray,
        pixels: np.ndarray,
        space: Space | None,
        frame: Frame,
        detail: bool,
    ) -> None:
        """As `correct` in place, where the field covers `frame`, and lies as the pixels do."""
        _check_range(pixels)
        if self.strength:
            paint = self._painter.paint if detail else self._painter.colour
            paint(field, pixels, pixels, self.strength, space, self.threads, frame)

    def colours(self, pixels: np.ndarray, field: np.ndarray, strength: float) -> np.ndarray:
        """What a field of one cell makes of each of the (H, W, 3) colours, without any detail."""
        out = np.empty_like(pixels)
        self._painter.colour(field, pixels, out, strength, None, 1)
        return out

    def before_the_look(self, picture: np.ndarray) -> np.ndarray:
        """The result of the model's base; or, without one, the picture itself."""
        if not self.model.arch.base:
            return picture
        field = self.field(self.working_copy(picture))[..., [*range(12), BASE_LIFT]]
        apply_field(Grid.over(field, picture.shape), picture, out := np.empty_like(picture))
        return out

    def working_copy(self, picture: np.ndarray, space: Space | None = None) -> np.ndarray:
        side = self.model.arch.working_size
        assert side
        _check_range(picture)
        return _small(picture, side, space)

    def field(self, small: np.ndarray) -> np.ndarray:
        """A working copy -> its (G, G, channels) field."""
        (field,) = self._session.run(None, {"small": small[None]})
        if not np.isfinite(field).all():
            raise NonFiniteOutput
        return field[0].transpose(1, 2, 0)


def _as_source(picture: np.ndarray, most_channels: int = 3) -> np.ndarray:
    picture = np.asarray(picture)
    if picture.ndim != 3 or not 3 <= picture.shape[2] <= most_channels or not picture.size:
        raise UserError(f"expected an HxWx3 RGB array, not one of shape {picture.shape}")
    if picture.dtype.name not in _TYPES:
        raise UserError(f"expected uint8, uint16 or float pixels, not {picture.dtype}")
    dtype = "float32" if picture.dtype.name == "float16" else picture.dtype.name
    return np.ascontiguousarray(picture, dtype)


def _check_range(pixels: np.ndarray) -> None:
    low, high = _FLOAT_RANGE
    if pixels.dtype.kind == "f" and not (low <= pixels.min() and pixels.max() <= high):
        raise OutOfRange(
            "float pixels must be finite and scaled to 0..1; scale them, or use 16 bits"
        )


def _small(picture: np.ndarray, side: int, space: Space | None) -> np.ndarray:
    if space:
        samples = picture[np.ix_(*sample_places(picture.shape, side))]
        picture = space.to_extended(samples).clip(0, 1)
    return working_copy(picture, side)


def checked(strength: float) -> float:
    if not 0 <= strength <= 1:
        raise UserError(f"strength must be between 0 and 1, not {strength}")
    return strength
