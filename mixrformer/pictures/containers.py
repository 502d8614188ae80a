"""The names of video files, and those of their results. It imports no codec."""

from pathlib import PurePath


def _each(suffixes: str, value: str) -> dict[str, str]:
    return dict.fromkeys(suffixes.split(), value)


WRITERS = {
    **_each(".mp4 .m4v .3gp .3g2 .3gpp .f4v .insv .360 .osv .ismv .mj2", "mp4"),
    **_each(".mov .qt .mqv", "mov"),
    **_each(".mts .m2ts .m2t .ts .tod .trp .tp", "mpegts"),
    **_each(".mpg .mpeg .mpe .m2p .vob .vro .mod", "vob"),
    **_each(".mkv .mk3d", "matroska"),
    **_each(".avi .divx", "avi"),
    **_each(".wmv .asf", "asf"),
    ".webm": "webm",
    ".flv": "flv",
}
"""FFmpeg's writer for each suffix that a result keeps."""
_ADDED = {
    # FFmpeg writes these only at a few sizes and rates. Editing programs take MOV as readily.
    **_each(".mxf .dv .dif .gxf .lxf", ".mov"),
    # Bare streams, which have no place for a time or a record.
    **_each(".h264 .264 .avc .h265 .265 .hevc .h263 .m1v .m2v .mpv .mjpeg .mjpg", ".mp4"),
    **_each(".vc1 .obu .ivf .y4m", ".mp4"),
    **_each(".ogv .ogm .rm .rmvb .dav .wtv .dvr-ms .nut .nsv .amv .mxg .cine", ".mkv"),
}
VIDEO_SUFFIXES = {*WRITERS, *_ADDED}


def added_suffix(video: PurePath) -> str:
    """What its result's name gains, where its own container cannot be written. Else ""."""
    return _ADDED.get(video.suffix.lower(), "")
