"""Pictures, dives and models for tests, and running the command."""

import errno
import io
import os
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import ExifTags, Image
from PIL.PngImagePlugin import PngInfo

from mixrformer.data.demo.reef import simulate_pair
from mixrformer.model.stored import StoredModel


@cache
def scene(number, width=128):
    """A raw picture and its reference. Saved without the demo's mark, they count as real."""
    return simulate_pair(np.random.default_rng([99, number]), width)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.ascontiguousarray(pixels)).save(path, **options)
    return path


def load(path):
    with Image.open(path) as image:
        return np.asarray(image)


def make_dive(folder, numbers, raw="raw", reference="reference"):
    for number in numbers:
        for name, pixels in zip((raw, reference), scene(number), strict=True):
            if name:
                save(folder / name / f"{number}.png", pixels)
    return folder


def edit(path):
    """Paint on a PNG and save it in place with its metadata. Returns its bytes."""
    with Image.open(path) as image:
        metadata = PngInfo()
        for name, text in image.text.items():
            metadata.add_text(name, text)
        image.paste((255, 0, 255), (0, 0, 8, 8))
        image.save(path, pnginfo=metadata)
    return Path(path).read_bytes()


def zero_a_block(path, share=0.5):
    with Path(path).open("r+b") as file:
        file.seek(int(share * Path(path).stat().st_size) // 4096 * 4096)
        file.write(bytes(4096))


def unopenable(monkeypatch, folder):
    """As `lost+found` is to all but root, who may be running the tests."""
    folder.mkdir(exist_ok=True)
    scandir, locked = os.scandir, folder.resolve()

    def refusing(path="."):
        if not isinstance(path, int) and Path(os.fsdecode(path)).resolve() == locked:
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)


def taken_at(time):
    exif = Image.Exif()
    exif[ExifTags.Base.Make], exif[ExifTags.Base.Model] = "GoPro  ", "HERO12\0\0"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"2025:01:22 {time}"
    return exif


@cache
def random_model(arch, seed=0, fill=None):
    """Untrained, but with every layer at work. `fill` overwrites the last layer's bias."""
    import torch

    from mixrformer.model.export import with_graph
    from mixrformer.model.picture_model import PictureModel

    torch.manual_seed(seed)
    model = PictureModel(arch)
    network, stages = model.network, {"look": model.look, "detail": model.detail}
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            parameter += 0.01 * torch.randn_like(parameter)
            if name.endswith("head.bias"):
                parameter[::4] = torch.tensor([0.3, -0.05, -0.1]) if fill is None else fill
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    for prefix, stage in stages.items():
        for parameter in stage.parameters() if stage else ():
            parameter.data += (0.15 if prefix == "detail" else 0.06) * torch.randn_like(parameter)
        weights |= (
            {f"{prefix}.{k}": v.numpy() for k, v in stage.state_dict().items()} if stage else {}
        )
    seen, waters = np.ones((2, 256), "i1"), np.arange(18, dtype="u1").reshape(2, 9)
    return with_graph(StoredModel(arch, weights, seen, waters))


def gap(one, other):
    """The largest difference, in 8-bit levels."""
    scale = [255 / np.iinfo(a.dtype).max if a.dtype.kind == "u" else 255 for a in (one, other)]
    return np.abs(one.astype(float) * scale[0] - other.astype(float) * scale[1]).max()


@dataclass
class Result:
    status: int
    text: str


def command(*arguments):
    """Run `mixrformer` in this process. A traceback fails the test."""
    from mixrformer.cli.main import main

    output, status = io.StringIO(), 0
    argv = ["mixrformer", *map(str, arguments)]
    with patch("sys.argv", argv), redirect_stdout(output), redirect_stderr(output):
        try:
            main()
        except SystemExit as exit:
            status = exit.code or 0
    if isinstance(status, str):
        return Result(1, output.getvalue() + status)
    return Result(int(status), output.getvalue())


VGG16 = [(0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)]
VGG19 = [(0, 2), (5, 7), (10, 12, 14, 16), (19, 21, 23, 25), (28, 30, 32, 34)]


def narrow_vgg(path, blocks=VGG19):
    """Random weights under a real VGG's names, so that no test downloads anything."""
    import torch
    from safetensors.torch import save_file

    torch.manual_seed(0)
    weights = {}
    for i in (i for block in blocks for i in block):
        weights[f"features.{i}.weight"] = 0.2 * torch.randn(4, 4 if i else 3, 3, 3)
        weights[f"features.{i}.bias"] = 0.1 * torch.rand(4)
    save_file(weights, path)
    return weights
