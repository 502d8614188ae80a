"""The grey patches of the colour charts in six scenes of SQUID (Berman et al., TPAMI 2020).

Their places are model-labelled. A chart too far away to tell its patches apart is left out.
"""

import numpy as np

# For each chart: x and y of the middle of its white patch and of its black one, in pixels.
CHARTS = {
    "RGT_3008_input_rgb.jpg": [(1067, 673, 1126, 688), (672, 507, 717, 509)],
    "RGT_3204_input_rgb.jpg": [(565, 652, 626, 655), (364, 446, 402, 450)],
    "RGT_4491_input_rgb.jpg": [(803, 740, 843, 745)],
    "RGT_5450_input_rgb.jpg": [(515, 754, 695, 770), (492, 321, 556, 328)],
    "RGT_5469_input_rgb.jpg": [(948, 640, 1073, 651), (562, 245, 606, 254)],
    "nachsholim_LFT_3266.jpg": [(1514, 3201, 1902, 3221), (3835, 2614, 4103, 2652)],
}
_PATCHES = 6


def angular_error(picture: np.ndarray, name: str) -> float:
    """In degrees: how far the mean colours of the scene's grey patches lie from grey."""
    colours = []
    for chart in CHARTS[name]:
        white, black = np.reshape(chart, (2, 2))
        reach = round(np.linalg.norm(black - white) / (_PATCHES - 1) / 4)
        for x, y in np.linspace(white, black, _PATCHES).round().astype(int):
            colours.append(
                picture[y - reach : y + reach + 1, x - reach : x + reach + 1].mean((0, 1))
            )
    # A patch that is crushed to black has no hue, and counts as grey.
    units = (np.array(colours) + 1e-6) / np.linalg.norm(np.array(colours) + 1e-6, axis=1)[:, None]
    return float(np.degrees(np.arccos((units.sum(1) / 3**0.5).clip(max=1))).mean())
