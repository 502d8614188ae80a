"""Files past the stated limits, which take no room on the disk, and a cap on memory."""

import io
import os
import struct
import zlib

import av
import numpy as np
import tifffile
from PIL import Image


def small(format):
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), format)
    return buffer.getvalue()


def claiming(side):
    """A JPEG whose header gives that size."""
    return small("JPEG").replace(b"\x08\x00\x08\x00\x08", b"\x08" + struct.pack(">HH", side, side))


def oversized(folder):
    png = small("PNG")
    header = b"IHDR" + struct.pack(">II", 40_000, 40_000) + png[24:29]
    png = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    for name, data, size in (
        ("1600 megapixels in 1 kB.png", png, 1000),
        ("1600 megapixels in 2 GB.jpg", claiming(40_000), 2 * 10**9),
        ("5 GB.jpg", small("JPEG"), 5 * 10**9),
    ):
        (folder / name).write_bytes(data)
        os.truncate(folder / name, size)
    tifffile.imwrite(folder / "600000 pixels wide.tif", shape=(2_000, 600_000, 3), dtype="u1")
    with av.open(folder / "9000 pixels wide.mp4", "w") as file:
        stream = file.add_stream("libx264", 30, width=9000, height=16)
        frame = av.VideoFrame.from_ndarray(np.zeros((16, 9000, 3), np.uint8))
        file.mux(stream.encode(frame) + stream.encode(None))
    return sorted(folder.glob("*.*"))


def capped(*command):
    return "sh", "-c", 'ulimit -d 1000000 && exec "$@"', "sh", *command
