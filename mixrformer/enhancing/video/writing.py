"""From a video to its result, by the way that its container needs."""

import tempfile
from pathlib import Path
from uuid import UUID

import av

from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.video import avi
from mixrformer.enhancing.video.losses import losses
from mixrformer.enhancing.video.movie import Movie
from mixrformer.enhancing.video.transcoding import Transcoding
from mixrformer.enhancing.video_format import container_for
from mixrformer.errors import UserError
from mixrformer.pictures.findings import Findings
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.video_headers import transport_packet_size

_ASF_PADDING = UUID("1806d474-cadf-4509-a4ba-9aabcb96aae8").bytes_le


def enhance_video(source: Path, target: Path, engine: Engine, changes: Changes) -> Findings:
    work = Transcoding(source, container_for(source), engine, changes.remove_location)
    try:
        if work.container in ("mp4", "mov") and (movie := Movie.read(source)):
            _write_movie(work, movie, target, changes)
        elif work.container == "avi":
            _write_avi(work, target, changes)
        else:
            _write_other(work, target, changes.record)
    except av.FFmpegError as error:
        if isinstance(error, OSError | MemoryError):
            raise
        raise UserError(
            f"its tracks cannot be written as {work.container} again ({error.strerror}); "
            "convert it to MP4 or MKV"
        ) from None
    findings = work.findings
    findings.lost = list(dict.fromkeys([*losses(work, target), *findings.lost]))
    if findings.cut_short:
        ending = f"it is cut short after {work.frames} frames"
        findings.damage = f"{ending}, and {findings.damage}" if findings.damage else ending
    return findings


def _write_movie(work: Transcoding, movie: Movie, target: Path, changes: Changes) -> None:
    with tempfile.TemporaryFile(dir=target.parent) as pictures:
        options = {"movie_timescale": str(movie.timescale), "write_tmcd": "0"}
        work.run(pictures, options, leave_out=movie.whole_tracks, describe=False)
        pictures.flush()
        movie.write(target, pictures, work, changes)


def _write_avi(work: Transcoding, target: Path, changes: Changes) -> None:
    chunks = avi.chunks_to_carry(work.source, work.time, changes)
    # Without "bitexact", FFmpeg would put its own name in the place of the camera's.
    options = {"metadata_header_padding": str(len(chunks) + 8), "fflags": "+bitexact"}
    work.run(target, options, describe=not avi.is_avi(work.source))
    avi.fill_padding(target, chunks)


def _write_other(work: Transcoding, target: Path, record: bytes) -> None:
    options = {}
    if work.container in ("mp4", "mov"):
        options = {"movflags": "+faststart+use_metadata_tags"}
    elif work.container in ("matroska", "webm"):
        options = {"write_crc32": "0"}  # Sealing the record would break a checksum over it.
    elif work.container == "mpegts":
        options = {"mpegts_m2ts_mode": str(int(_suits_camcorder_stream(work)))}
    trailer = _trailer(work, record) if record else b""
    work.run(target, options, record=b"" if trailer else record)
    with target.open("ab") as file:
        file.write(trailer)


def _suits_camcorder_stream(work: Transcoding) -> bool:
    """Packets of 192 bytes are the only ones to hold LPCM, but they hold few other codecs."""
    if "pcm_bluray" in work.sound_codecs:
        return True
    known = work.sound_codecs <= {"ac3", "eac3", "dts", "truehd"}
    return known and transport_packet_size(work.source) == 192


def _trailer(work: Transcoding, record: bytes) -> bytes:
    """The record as padding at the file's end, where no tag near its start can hold it."""
    if work.container == "mpegts":  # Players ignore what follows the last packet.
        return record
    if work.container == "vob":
        return b"\0\0\1\xbe" + len(record).to_bytes(2) + record
    if work.container == "asf":
        return _ASF_PADDING + (24 + len(record)).to_bytes(8, "little") + record
    if work.container == "matroska" and work.has_attachments:  # They come before the tags.
        return b"\xec" + (0x4000 | len(record)).to_bytes(2) + record
    return b""
