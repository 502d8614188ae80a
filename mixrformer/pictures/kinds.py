"""Which files are photos or videos: by name, and by content where the name does not tell."""

import re
from contextlib import suppress
from pathlib import Path, PurePath

from mixrformer.pictures.containers import VIDEO_SUFFIXES

RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr", ".iiq"),
    *(".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef", ".raf", ".rw2"),
    *(".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}
JPEG_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jps", ".insp"}
TIFF_SUFFIXES = {".tif", ".tiff", ".btf", ".gtif"}
READ_ONLY_SUFFIXES = {
    *(".jp2", ".j2k", ".j2c", ".jpc", ".jpf", ".jpx", ".jxl", ".jxr", ".wdp", ".psd", ".psb"),
    *(".gif", ".tga", ".pcx", ".ppm", ".pgm", ".pbm", ".pnm", ".sgi", ".ras", ".qoi", ".dds"),
    *(".dpx", ".exr", ".hdr", *RAW_SUFFIXES),
}
"""Their results are TIFFs."""
_UNREAD_SUFFIXES = {".braw", ".ecw", ".r3d", ".sid", ".xcf"}
"""Pictures all the same, so they are refused with a remedy."""
PHOTO_SUFFIXES = {
    *(".png", ".webp", ".bmp", ".heic", ".heif", ".hif", ".avif"),
    *(JPEG_SUFFIXES | TIFF_SUFFIXES | READ_ONLY_SUFFIXES | _UNREAD_SUFFIXES),
}
WORLD_FILES = (".tfw", ".tifw", ".tiffw", ".jgw", ".jpgw", ".pgw", ".pngw", ".bpw", ".j2w", ".gfw")
_OF_A_MOSAIC = "it belongs to the mosaic beside it"
_COMPANIONS = {
    **dict.fromkeys((".thm", ".lrv", ".lrf"), "it is a camera's small preview of another file"),
    **dict.fromkeys((".ovr", ".msk", ".wld", ".prj", *WORLD_FILES), _OF_A_MOSAIC),
}
# A .hdr is as often the text header of a GIS raster.
_TELLING = {*PHOTO_SUFFIXES, *VIDEO_SUFFIXES, *_COMPANIONS} - {".hdr"}

HEAD_BYTES = 600
_SIGNATURES = {
    ".jpg": rb"\xff\xd8\xff",
    ".png": rb"\x89PNG\r\n",
    ".cr2": rb"II\*\0.{4}CR",
    ".tif": rb"II[*+]\0|MM\0[*+]",  # Most RAW formats are TIFFs too.
    ".orf": rb"IIR[OS]|MMOR",
    ".rw2": rb"IIU\0",
    ".raf": rb"FUJIFILM",
    ".crw": rb"II.{4}HEAPCCDR",
    ".mrw": rb"\0MRM",
    ".x3f": rb"FOVb",
    ".cr3": rb".{4}ftypcrx ",
    ".avif": rb".{4}ftyp(.{4}){0,8}avi[fs]",
    ".heic": rb".{4}ftyp(.{4}){0,8}(hei[cxms]|hev[cxms]|mif1|msf1)",
    ".webp": rb"RIFF.{4}WEBP",
    ".gif": rb"GIF8[79]a",
    ".psd": rb"8BPS\0",
    ".jp2": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    ".jxl": rb"\0\0\0\x0cJXL ",
    ".jxr": rb"II\xbc\x01",
    ".dpx": rb"SDPX\0|XPDS.{3}\0",
    ".exr": rb"v/1\x01",
    ".hdr": rb"#\?(RADIANCE|RGBE)",
    ".bmp": rb"BM.{4}\0{4}",
    ".mov": rb".{4}ftypqt|\0.{3}(moov|mdat|wide)",
    ".mp4": rb".{4}ftyp",
    ".webm": rb"\x1a\x45\xdf\xa3.{,40}webm",
    ".mkv": rb"\x1a\x45\xdf\xa3",
    ".avi": rb"RIFF.{4}AVI ",
    ".wmv": rb"\x30\x26\xb2\x75\x8e\x66",
    ".mpg": rb"\0\0\x01[\xba\xb3]",
    ".mts": rb"(.{4}G.{187}){3}(?<=[^\n -~])",
    ".ts": rb"(G[\0-\x1f\x40-\x5f].{186}){3}(?<=[^\n -~])",
    ".mxf": rb"\x06\x0e\x2b\x34\x02\x05",
    ".flv": rb"FLV\x01",
}


def true_suffix(head: bytes) -> str:
    """The usual suffix of a file that starts so, or "" if it is of no kind that we know."""
    return next((s for s, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), "")


def head_of(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(HEAD_BYTES)
    return b""


def suffix_of(path: Path) -> str:
    """Its own, if that is a photo's or a video's. Else the one that its content would have."""
    suffix = path.suffix.lower()
    return suffix if suffix in _TELLING else true_suffix(head_of(path))


def is_photo(path: Path) -> bool:
    return suffix_of(path) in PHOTO_SUFFIXES


def is_camera_raw(path: PurePath) -> bool:
    return path.suffix.lower() in RAW_SUFFIXES


def is_video(path: Path) -> bool:
    return suffix_of(path) in VIDEO_SUFFIXES


def why_no_picture(path: Path) -> str | None:
    """None for a photo or a video."""
    if is_photo(path) or is_video(path):
        return None
    if path.name.lower().endswith(".aux.xml"):
        return _OF_A_MOSAIC
    return _COMPANIONS.get(path.suffix.lower(), "it is not a photo or a video")


def frame_path(video: str, seconds: float) -> str:
    """Names one frame of a video, wherever a photo's path would stand."""
    return f"{video} at {seconds:.3f}s"


def file_and_time(path: str) -> tuple[str, float | None]:
    """Undoes `frame_path`. A photo has no time."""
    found = re.fullmatch(r"(.*) at (-?\d+\.\d{3})s", path, re.DOTALL)
    return (found[1], float(found[2])) if found else (path, None)


def is_frame(path: str) -> bool:
    return file_and_time(path)[1] is not None
