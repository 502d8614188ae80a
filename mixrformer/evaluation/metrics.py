"""Scores of (H, W, 3) RGB pictures of any pixel type."""

from functools import reduce

import numpy as np

from mixrformer.pictures.levels import to_unit

_MAX_PSNR = 100.0  # Stands for identical pictures, so that means stay finite.
_SSIM_WINDOW = 7
_STRIP = 16
_BLOCK = 10
_CHUNK = 16_000  # Pixels. Such parts, like SSIM's strips, stay in the processor's cache.
_SRGB_TO_XYZ = np.array(
    [
        [0.412453, 0.357580, 0.180423],
        [0.212671, 0.715160, 0.072169],
        [0.019334, 0.119193, 0.950227],
    ],
    np.float32,
)


def psnr(picture: np.ndarray, reference: np.ndarray) -> float:
    """Over all RGB values."""
    error = np.square(to_unit(picture) - to_unit(reference)).mean(dtype=np.float64)
    return float(-10 * np.log10(max(error, 10 ** (-_MAX_PSNR / 10))))


def ssim(picture: np.ndarray, reference: np.ndarray) -> float:
    """Wang et al. 2004 as scikit-image has it: uniform 7x7 windows, the mean of R, G and B."""
    height, width = picture.shape[:2]
    window = min(_SSIM_WINDOW, *(side - 1 + side % 2 for side in (height, width)))
    strips = (np.s_[y : y + _STRIP + window - 1] for y in range(0, height - window + 1, _STRIP))
    total = sum(
        _ssim_map(to_unit(picture[rows]), to_unit(reference[rows]), window).sum(dtype=np.float64)
        for rows in strips
    )
    return float(total / (3 * (height - window + 1) * (width - window + 1)))


def _ssim_map(x: np.ndarray, y: np.ndarray, window: int) -> np.ndarray:
    def local(values: np.ndarray) -> np.ndarray:
        rows, columns = (side - window + 1 for side in values.shape[:2])
        down = reduce(np.add, (values[i : i + rows] for i in range(window)))
        return reduce(np.add, (down[:, i : i + columns] for i in range(window))) / window**2

    mean_x, mean_y = local(x), local(y)
    product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
    unbiased = window**2 / max(window**2 - 1, 1)
    covariance = unbiased * (local(x * y) - product)
    variances = unbiased * (local(x * x + y * y) - squares)
    luminance = (2 * product + 0.01**2) / (squares + 0.01**2)
    return luminance * (2 * covariance + 0.03**2) / (variances + 0.03**2)


def uiqm(picture: np.ndarray) -> float:
    """Panetta et al. 2016 in FUnIE-GAN's variant (10-pixel blocks), but with 0.114 for blue."""
    planes = _planes(picture) * 255
    return 0.0282 * _uicm(planes) + 0.2953 * _uism(planes) + 3.5753 * _uiconm(planes)


def uciqe(picture: np.ndarray) -> float:
    """Yang and Sowmya 2015 on 8-bit Lab divided by 255, the scale that papers quote."""
    rgb = _planes(picture).reshape(3, -1)
    parts = np.array_split(rgb, 1 + rgb.shape[1] // _CHUNK, axis=1)
    lightness, chroma = np.hstack([_lightness_and_chroma(part) for part in parts])
    spread = np.sqrt(np.abs(1 - (chroma.mean() / chroma) ** 2).mean())
    low, high = np.percentile(np.sort(lightness), [1, 99])  # Sorting first is faster.
    saturation = (chroma / _length(chroma, lightness)).mean()
    return float(0.4680 * spread + 0.2745 * (high - low) + 0.2576 * saturation)


def _lightness_and_chroma(rgb: np.ndarray) -> np.ndarray:
    linear = np.where(rgb > 0.04045, ((rgb.clip(0) + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = _SRGB_TO_XYZ / _SRGB_TO_XYZ.sum(1, keepdims=True) @ linear
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    return np.stack([1.16 * y - 0.16, _length(500 * (x - y) + 128, 200 * (y - z) + 128) / 255])


def _length(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.sqrt(x * x + y * y)  # Several times faster than hypot.


def _planes(picture: np.ndarray) -> np.ndarray:
    return to_unit(np.ascontiguousarray(picture.transpose(2, 0, 1)))


def _uicm(planes: np.ndarray) -> float:
    red, green, blue = planes.reshape(3, -1)
    opponents = np.sort([red - green, (red + green) / 2 - blue])
    cut = red.size // 10
    means = opponents[:, cut : red.size - cut].mean(1, keepdims=True)
    variance = np.square(opponents - means).mean(1).sum()
    return float(-0.0268 * np.linalg.norm(means) + 0.1586 * np.sqrt(variance))


def _uism(planes: np.ndarray) -> float:
    total = 0.0
    for weight, plane in zip((0.299, 0.587, 0.114), planes, strict=True):
        padded = np.pad(plane, 1, "edge")
        edges = _length(_sobel(padded), _sobel(padded.T).T) * plane
        low, high = _block_extremes(edges[None])
        usable = low > 1e-2  # Zero, but for rounding.
        total += weight * 2 * np.log(high[usable] / low[usable]).sum() / max(low.size, 1)
    return float(total)


def _sobel(padded: np.ndarray) -> np.ndarray:
    slope = padded[2:] - padded[:-2]
    return slope[:, :-2] + slope[:, 2:] + 2 * slope[:, 1:-1]


def _uiconm(planes: np.ndarray) -> float:
    low, high = _block_extremes(planes)
    contrast = (high - low)[high > low] / (high + low)[high > low]
    return float(-(contrast * np.log(contrast)).sum() / max(low.size, 1))


def _block_extremes(planes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    channels, down, across = planes.shape[0], planes.shape[1] // _BLOCK, planes.shape[2] // _BLOCK
    blocks = planes[:, : down * _BLOCK, : across * _BLOCK]
    blocks = blocks.reshape(channels, down, _BLOCK, across, _BLOCK)
    return blocks.min((0, 2)).min(2), blocks.max((0, 2)).max(2)
