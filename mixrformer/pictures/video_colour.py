"""A video's frames as RGB, by the range, matrix, curve and primaries that the file gives."""

from functools import cache
from typing import TYPE_CHECKING

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import (
    ColorPrimaries,
    ColorRange,
    Colorspace,
    ColorTrc,
    Interpolation,
    VideoReformatter,
)

from mixrformer.errors import UserError
from mixrformer.pictures.highlights import hlg_light, pq_light, rolled_off, srgb_light
from mixrformer.pictures.levels import from_unit

if TYPE_CHECKING:
    from mixrformer.pictures.gamut import Space

# The matrix for each of FFmpeg's colour space tags.
_MATRICES = {1: Colorspace.ITU709, 4: Colorspace.FCC, 5: Colorspace.ITU601, 6: Colorspace.ITU601}
_MATRICES |= {7: Colorspace.SMPTE240M, 9: Colorspace.BT2020, 10: Colorspace.BT2020}
_UNTAGGED = (0, 2, 3)
# Chroma is repeated and then averaged, which blurs nothing. Without the other flags FFmpeg
# darkens each round trip by a level or two.
_TO_RGB = Interpolation.POINT | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_RESIZED = Interpolation.BICUBIC | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
_FROM_RGB = Interpolation.AREA | Interpolation.ACCURATE_RND
# The x and y of red, green and blue. Those of standard definition pass for sRGB's, as in players.
_SRGB = ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06))
_P3 = ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060))
_WIDE_PRIMARIES: dict[int, tuple] = {
    ColorPrimaries.BT2020: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),
    ColorPrimaries.SMPTE431: _P3,
    ColorPrimaries.SMPTE432: _P3,
}
_D65 = (0.3127, 0.3290)
_HLG_WHITE, _PQ_WHITE = 0.75, 0.58  # The levels of white paper.
PQ_PEAK = 0.7518  # The level of 1000 nits. A correction may push no highlight past it.
_KNEE = 0.25  # Of that white. Brighter HDR light is rolled off, so that its peak comes to 1.


def depth_of(frame: av.VideoFrame) -> int:
    return max(component.bits for component in frame.format.components)


def is_rgb(frame: av.VideoFrame) -> bool:
    return frame.format.is_rgb or frame.format.has_palette


def is_grey(frame: av.VideoFrame) -> bool:
    return len(frame.format.components) < 3 and not frame.format.has_palette


def has_alpha(frame: av.VideoFrame) -> bool:
    return not frame.format.has_palette and any(part.is_alpha for part in frame.format.components)


def check_colours(frame: av.VideoFrame) -> None:
    if not is_rgb(frame) and frame.colorspace not in (*_MATRICES, *_UNTAGGED):
        raise UserError("its colours are not stored as YCbCr or RGB; convert it to BT.709")
    if frame.color_trc == ColorTrc.UNSPECIFIED and "DOVI_METADATA" in side_data_kinds(frame):
        raise UserError(
            "it is Dolby Vision with no ordinary picture in it; export it as HLG or SDR"
        )


def side_data(frame: av.VideoFrame) -> list:
    # `frame.side_data` refers back to the frame, which then stays until garbage is collected.
    return list(SideDataContainer(frame)[:])  # type: ignore[call-arg]


def side_data_kinds(frame: av.VideoFrame) -> set[str]:
    return {data.type.name for data in side_data(frame)}


def space_of(frame: av.VideoFrame) -> Space | None:
    """None where its RGB can be taken for sRGB."""
    is_plain = frame.color_trc not in (ColorTrc.ARIB_STD_B67, ColorTrc.SMPTE2084, ColorTrc.LINEAR)
    if is_plain and frame.color_primaries not in _WIDE_PRIMARIES:
        return None
    return _space(frame.color_trc, frame.color_primaries)


class RgbConverter:
    """To RGB at the size of the first frame, and back. FFmpeg keeps interlaced fields apart."""

    def __init__(self, first: av.VideoFrame, threads: int = 1, alpha: bool = False) -> None:
        formats = ("rgba", "rgba64le") if alpha else ("rgb24", "rgb48le")
        self._rgb, self._threads = formats[depth_of(first) > 8], threads
        self._size = first.width, first.height
        self._matrix = _matrix_of(first)
        self._decoder, self._encoder = VideoReformatter(), VideoReformatter()

    def to_rgb(self, frame: av.VideoFrame) -> av.VideoFrame:
        """It has the frame's time, fields and side data, and may be painted on."""
        rgb = self._decoder.reformat(
            frame,
            *self._size,
            self._rgb,
            src_colorspace=_matrix_of(frame),
            dst_colorspace=self._matrix,
            src_color_range=frame.color_range or ColorRange.MPEG,
            dst_color_range=ColorRange.JPEG,
            interpolation=_TO_RGB if (frame.width, frame.height) == self._size else _RESIZED,
            threads=self._threads,
        )
        rgb.make_writable()  # An RGB frame is still the decoder's own.
        return rgb

    def from_rgb(self, rgb: av.VideoFrame, pixel_format: str, color_range: int) -> av.VideoFrame:
        return self._encoder.reformat(
            rgb,
            format=pixel_format,
            src_colorspace=self._matrix,
            dst_colorspace=self._matrix,
            src_color_range=ColorRange.JPEG,
            dst_color_range=color_range or ColorRange.MPEG,
            interpolation=_FROM_RGB,
            threads=self._threads,
        )


def pixels_of(rgb: av.VideoFrame) -> np.ndarray:
    """(H, W, 3 or 4): a view of an RGB frame's own memory."""
    plane, channels = rgb.planes[0], len(rgb.format.components)
    size = depth_of(rgb) // 8
    strides = plane.line_size, channels * size, size
    return np.ndarray((rgb.height, rgb.width, channels), f"<u{size}", memoryview(plane), 0, strides)


def in_srgb(pixels: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
    """The RGB pixels of that frame, as the model sees them."""
    space = space_of(frame)
    return from_unit(space.to_extended(pixels), pixels.dtype) if space else pixels


def _matrix_of(frame: av.VideoFrame) -> Colorspace:
    if is_rgb(frame):
        return Colorspace.ITU709
    # Untagged video is BT.709 from HD upward, as players take it.
    untagged = Colorspace.ITU709 if frame.height > 576 else Colorspace.ITU601
    return _MATRICES.get(frame.colorspace, untagged)


@cache
def _space(curve: int, primaries: int) -> Space:
    from mixrformer.pictures.gamut import Space

    levels = np.linspace(0, 1, 1 << 16)
    if curve == ColorTrc.ARIB_STD_B67:
        light = _rolled_off(hlg_light(levels) / hlg_light(np.array(_HLG_WHITE)))
    elif curve == ColorTrc.SMPTE2084:
        light = _rolled_off(pq_light(levels.clip(max=PQ_PEAK)) / pq_light(np.array(_PQ_WHITE)))
    elif curve == ColorTrc.LINEAR:
        light = levels
    else:  # Like all ordinary video, it is taken to have sRGB's curve.
        light = srgb_light(levels)
    rising = slice(1 + light.argmax())
    encoding = np.interp(levels, np.sqrt(light[rising]), levels[rising])
    matrix = np.linalg.solve(_to_xyz(_SRGB), _to_xyz(_WIDE_PRIMARIES.get(primaries, _SRGB)))
    return Space(
        np.tile(light, (3, 1)).astype(np.float32),
        np.tile(encoding, (3, 1)).astype(np.float32),
        np.ascontiguousarray(matrix, np.float32),
    )


def _rolled_off(light: np.ndarray) -> np.ndarray:
    return rolled_off(light, light[-1], _KNEE)


def _to_xyz(primaries: tuple) -> np.ndarray:
    *columns, white = ((x / y, 1, (1 - x - y) / y) for x, y in (*primaries, _D65))
    matrix = np.array(columns).T
    return matrix * np.linalg.solve(matrix, white)
