"""The sliders, and what they do to a picture. Previews and saved grades both come through here.

Tones move in stops of x / (1 - x), where x is linear light. In the shadows that is plain exposure,
and near white it eases off, so that no slider clips a tone or tints a burnt-out highlight.
"""

from typing import Annotated, Self

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy.special import expit

Percent = Annotated[float, Field(ge=-100, le=100)]
_BALANCE_STOPS, _TONE_STOPS, _CONTRAST_STOPS = 1.5, 2.0, 0.6  # At either end of a slider.
_MIDDLE_GREY = np.log2(0.18 / 0.82)
_WARMER, _MORE_MAGENTA = np.array([1, 0, -1]), np.array([1, -2, 1]) / 3
_LUMA = np.array([0.299, 0.587, 0.114])
_WHITE = 65535
_KNOTS = np.linspace(0, 1, 4096)


class Adjustments(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    exposure: float = Field(default=0, ge=-3, le=3)
    """In stops."""
    temperature: Percent = 0
    tint: Percent = 0
    contrast: Percent = 0
    shadows: Percent = 0
    highlights: Percent = 0
    saturation: Percent = 0

    def __str__(self) -> str:
        return ", ".join(f"{name} {value:+g}" for name, value in self if value)

    @classmethod
    def from_text(cls, text: str) -> Self:
        return cls.model_validate(dict(part.split() for part in text.split(", ") if part))

    def __call__(self, picture: np.ndarray) -> np.ndarray:
        """(H, W, 3) uint16 in sRGB -> the same."""
        levels = np.linspace(0, 1, _WHITE + 1)
        curves = [np.interp(levels, _KNOTS, curve) for curve in self._toned(_KNOTS[:, None]).T]
        result = cv2.LUT(picture, (_WHITE * np.dstack(curves)).round().astype(np.uint16))
        if self.saturation:
            more = self.saturation / 100
            cv2.transform(result, (1 + more) * np.eye(3) - more * _LUMA, result)
        return result

    def neutralising(self, colour: np.ndarray) -> Self:
        """With the white balance that makes this unadjusted colour, in 0..1, a grey."""
        red, green, blue = _to_stops(colour.clip(0.01, 0.99))
        stops = {"temperature": (blue - red) / 2, "tint": green - (red + blue) / 2}
        percents = {name: np.clip(100 * s / _BALANCE_STOPS, -100, 100) for name, s in stops.items()}
        return self.model_copy(update={name: float(round(p)) for name, p in percents.items()})

    def _toned(self, levels: np.ndarray) -> np.ndarray:
        balance = _BALANCE_STOPS * (self.temperature * _WARMER + self.tint * _MORE_MAGENTA) / 100
        stops = _to_stops(levels) + self.exposure + balance - _MIDDLE_GREY
        stops *= 2 ** (_CONTRAST_STOPS * self.contrast / 100)
        stops += _TONE_STOPS * self.shadows / 100 * expit(-stops - 1)
        stops += _TONE_STOPS * self.highlights / 100 * expit(stops - 2)
        return _from_stops(stops + _MIDDLE_GREY)


def _to_stops(levels: np.ndarray) -> np.ndarray:
    light = np.where(levels < 0.04045, levels / 12.92, ((levels + 0.055) / 1.055) ** 2.4)
    with np.errstate(divide="ignore"):  # Black and white lie at infinity, and stay there.
        return np.log2(light) - np.log2((1 - light).clip(0))


def _from_stops(stops: np.ndarray) -> np.ndarray:
    light = expit(stops * np.log(2))
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
