"""MixRformer (Sensors 2025, 25(11), 3302): a U-shape of DFCBs between a DWT and an IWT."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mixrformer.model.architecture import Architecture
from mixrformer.model.blocks import DFCB, CoarseSkip
from mixrformer.model.statistics import ColourStatistics, FeatureStatistics, Modulation
from mixrformer.model.wavelet import DWT, IWT


class MixRformer(nn.Module):
    """(B, 3, H, W) -> (B, 3, H, W), RGB in 0..1, not clamped.

    With a tone curve, a fourth channel is the logarithm of the lift that those colours still get.
    """

    def __init__(self, arch: Architecture) -> None:
        super().__init__()
        self.arch = arch
        dims = [arch.width * 2**level for level in range(arch.levels)]
        block_dims = [*dims, 2 * dims[-1], 2 * dims[-1], *reversed(dims)]
        inputs = 6 if arch.statistics else 3

        self.dwt = DWT(inputs) if arch.wavelets else nn.PixelUnshuffle(2)
        self.fuse = nn.Conv2d(4 * inputs, arch.width, 3, padding=1)
        # Encoder, the two of the bottleneck, decoder. Alternate blocks shift their windows.
        self.blocks = nn.ModuleList(DFCB(dim, arch, i % 2 == 1) for i, dim in enumerate(block_dims))
        self.down = nn.ModuleList(
            nn.Sequential(nn.AvgPool2d(2), nn.Conv2d(dim, 2 * dim, 1)) for dim in dims
        )
        self.coarse_skips = nn.ModuleList(CoarseSkip(dim) for dim in dims if arch.coarse_skips)
        self.up = nn.ModuleList(
            nn.Sequential(nn.Conv2d(2 * dim, dim, 1), nn.Upsample(scale_factor=2)) for dim in dims
        )
        self.join = nn.ModuleList(nn.Conv2d(2 * dim, dim, 1) for dim in dims)
        self.head = nn.Conv2d(arch.width, 12, 3, padding=1)
        self.iwt = IWT(3) if arch.wavelets else nn.PixelShuffle(2)
        self.slopes = nn.Conv2d(arch.width, 9, 3, padding=1) if arch.slopes else None
        self.lift = nn.Conv2d(arch.width, 1, 3, padding=1) if arch.lifts else None
        for layer in filter(None, (self.head, self.slopes, self.lift)):
            for parameter in layer.parameters():
                nn.init.zeros_(parameter)

        if arch.statistics:
            assert arch.working_size, "statistics are of a whole picture, at the working size"
            self.statistics = ColourStatistics(arch.working_size, arch.lifts)
            self.feature_statistics = FeatureStatistics(2 * dims[-1])
            self.modulations = nn.ModuleList(Modulation(dim) for dim in block_dims)

    def forward(self, picture: Tensor) -> Tensor:
        arch = self.arch
        inputs, context, evidence = picture, None, 1.0
        if arch.statistics:
            stretched, context, evidence = self.statistics(picture)
            inputs = 4 * torch.cat([picture, stretched], 1) - 2

        def block(i: int, x: Tensor) -> Tensor:
            """The DFCB of that number, told the colour statistics where the network has them."""
            return self.blocks[i](x if context is None else self.modulations[i](x, context))

        height, width = picture.shape[2:]
        step = 2 ** (arch.levels + 1)
        padding = (0, (step - width % step) % step, 0, (step - height % step) % step)
        bands = self.dwt(F.pad(inputs, padding, mode="replicate"))
        x = coarse = self.fuse(bands.contiguous(memory_format=torch.channels_last))

        skips = []
        for level in range(arch.levels):  # Down the encoder, halving the side.
            x = block(level, x)
            skips.append(x)
            x = self.down[level](x)
            if arch.coarse_skips:
                x, coarse = self.coarse_skips[level](x, coarse)

        for i in (arch.levels, arch.levels + 1):  # The bottleneck.
            x = block(i, x)
        if context is not None:
            context = self.feature_statistics(x, context)

        for i, level in enumerate(reversed(range(arch.levels)), arch.levels + 2):  # Up the decoder.
            x = self.up[level](x)
            x = self.join[level](torch.cat([x, skips[level]], 1))
            x = block(i, x)

        change = self.iwt(self.head(x))[:, :, :height, :width]
        if self.slopes:
            matrices = F.interpolate(self.slopes(x), scale_factor=2)[:, :, :height, :width]
            centred = picture - picture.mean((2, 3), keepdim=True)
            columns = zip(matrices.split(3, 1), centred.split(1, 1), strict=True)
            change = change + sum(column * channel for column, channel in columns)
        result = picture + evidence * change
        if not self.lift:
            return result
        lift = F.interpolate(self.lift(x), scale_factor=2)[:, :, :height, :width]
        return torch.cat([result, evidence * lift], 1)
