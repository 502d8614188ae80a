"""What an original holds and its result does not, found by reading both."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from mixrformer.enhancing.video import avi, movie_metadata
from mixrformer.enhancing.video.box_tree import TRAILER, Node, id_of, read_tree, sample_entries
from mixrformer.enhancing.video.copying import is_preview
from mixrformer.enhancing.video.frame_notes import AVCHD_TIMECODE, avchd_tags, notes_in
from mixrformer.enhancing.video.previews import has_xmp_thumbnail, holds_picture
from mixrformer.enhancing.video.tags import is_place, is_same_time, is_stale
from mixrformer.enhancing.video.track_names import codec_of, name_of
from mixrformer.enhancing.video.transcoding import Transcoding
from mixrformer.enhancing.video_format import mpeg_timecode
from mixrformer.errors import UserError
from mixrformer.files import mapped
from mixrformer.pictures.findings import PREVIEWS
from mixrformer.pictures.video import first_frame, is_cover, opened, orientation_of
from mixrformer.pictures.video_colour import depth_of, has_alpha, is_grey, side_data
from mixrformer.pictures.video_headers import is_movie, matroska_names

_SIGNATURE = "its Content Credentials (C2PA)"
_TIMECODE = "the timecode in its frames"
_SIDE_DATA = {
    **dict.fromkeys(("DOVI_RPU_BUFFER", "DOVI_METADATA"), "its Dolby Vision metadata"),
    "S12M_TIMECODE": _TIMECODE,
    # PyAV knows a view's id and its reference displays only by number.
    **dict.fromkeys(("UNKNOWN_29", "UNKNOWN_30"), movie_metadata.OUTDATED[b"lhvC"]),
    "CONTENT_LIGHT_LEVEL": movie_metadata.OUTDATED[b"clli"],
    "DYNAMIC_HDR_PLUS": "its HDR10+ metadata",
    "MASTERING_DISPLAY_METADATA": "the description of its mastering display",
    "SPHERICAL": "its spherical projection",
    "STEREO3D": "its stereo layout",
    "A53_CC": "its closed captions",
    "ICC_PROFILE": "its colour profile",
    "AFD": "its active format description",
}
# Compared in other ways, or already applied to the pixels.
_OTHER_SIDE_DATA = (
    "DISPLAYMATRIX",
    "SEI_UNREGISTERED",
    "GOP_TIMECODE",
    "FILM_GRAIN_PARAMS",
    "PANSCAN",
)
_STRUCTURE = (b"edts", b"mvex", b"tref", b"hdlr", b"keys", b"ilst", b"udta", b"meta", b"ftyp")
_XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")


def losses(work: Transcoding, result: Path) -> list[str]:
    try:
        with opened(work.source) as old, opened(result) as new:
            found = list(_compare(work, old, new, _tree(work.source), _tree(result)))
    except UserError:
        raise UserError("its result could not be read back; convert it to MP4 or MKV") from None
    if not work.remove_location and (names := matroska_names(work.source)):
        found += _listed("name tag", sorted(names - matroska_names(result)))
    return [*found, *_lost_chunks(work.source, result)]


def _compare(
    work: Transcoding, old: InputContainer, new: InputContainer, old_tree: Node, new_tree: Node
) -> Iterator[str]:
    codecs = {id_of(t): _printable(e.kind) for t in _tracks(old_tree) for e in sample_entries(t)}
    spare = [stream for stream in new.streams if not is_preview(stream)]
    tags = _lost_tags(old.metadata, new.metadata)
    for stream in old.streams:
        name = name_of(stream, codecs.get(stream.id, ""))
        if is_preview(stream):
            yield PREVIEWS
        elif twin := _twin(work, stream, spare, bool(_tracks(old_tree) and _tracks(new_tree))):
            spare.remove(twin)
            tags += _lost_tags(stream.metadata, twin.metadata, new.metadata)
            yield from _lost_of_track(work, stream, twin, name)
        elif "c2pa" in stream.metadata.get("mimetype", ""):
            yield _SIGNATURE
        elif codec_of(stream) != "dvd_nav_packet" and stream.id not in _chapter_tracks(old_tree):
            yield name
    chapters = zip(old.chapters(), new.chapters(), strict=False)
    if len(new.chapters()) < len(old.chapters()):
        yield "its chapters"
    elif any(_lost_tags(before["metadata"], after["metadata"]) for before, after in chapters):
        yield "the titles of its chapters"
    yield from _listed("tag", (t for t in tags if not (work.remove_location and is_place(t))))
    yield from _lost_boxes(old_tree, new_tree, work.remove_location)


def _lost_of_track(work: Transcoding, old: Any, new: Any, name: str) -> Iterator[str]:
    if codec := work.recoded.get(old.index):
        yield f"the codec of {name}, which is now {codec.upper()}"
    if old.disposition & ~new.disposition & ~(Disposition.default | Disposition.multilayer):
        yield f"the role of {name}"
    if first := work.first_frames.get(old.index):
        traits = _lost_traits(first, first_frame(Path(new.container.name), new.index))
        in_notes = any(AVCHD_TIMECODE in avchd_tags(note) for note in notes_in(first))
        has_timecode = in_notes or "timecode" in map(str.lower, new.metadata)
        yield from (trait for trait in traits if trait != _TIMECODE or not has_timecode)
        if (old.sample_aspect_ratio or 1) != (new.sample_aspect_ratio or 1):
            yield "the shape of its pixels"


def _twin(work: Transcoding, stream: Any, candidates: list[Any], by_id: bool) -> Any:
    """The result's track that stands for the original's."""
    if filename := stream.metadata.get("filename"):
        return next((c for c in candidates if c.metadata.get("filename") == filename), None)
    alike = [c for c in candidates if c.type == stream.type and not is_cover(c)]
    if by_id and any(c.id == stream.id for c in alike):
        alike = [c for c in alike if c.id == stream.id]
    elif stream.id not in work.written:
        return None
    codec = work.recoded.get(stream.index, codec_of(stream))
    return next(
        (c for c in alike if stream.index in work.first_frames or codec_of(c) == codec), None
    )


def _parts(value: str) -> set[str]:
    """FFmpeg joins the values of a tag that a file holds more than once."""
    return {part.strip() for part in value.split(";")}


def _lost_tags(old: dict[str, str], *new: dict[str, str]) -> list[str]:
    """A tag is kept if its value is, since containers have their own names for the same thing."""
    values = {part for tags in new for value in tags.values() for part in _parts(value)}
    return [
        key
        for key, value in old.items()
        if _parts(value) - {*values, "", "und"}
        and not any(is_same_time(value, kept) for kept in values)
        and not is_stale(key)
        and not _is_default(key, value)
    ]


def _is_default(key: str, value: str) -> bool:
    """What a writer puts in of its own accord."""
    if key.lower() == "handler_name":
        return value.endswith("Handler")
    return value.startswith("Lavf") or key.lower().endswith(("_brand", "_brands", "minor_version"))


def _lost_traits(old: av.VideoFrame, new: av.VideoFrame) -> Iterator[str]:
    if depth_of(new) < depth_of(old):
        yield f"its depth of {depth_of(old)} bits (now {depth_of(new)})"
    if has_alpha(old) and not has_alpha(new):
        yield "its alpha channel"
    if not is_grey(old) and _chroma_samples(new) < _chroma_samples(old):
        yield "its finer chroma"
    if orientation_of(old) != orientation_of(new):
        yield "its rotation"
    if any(
        getattr(old, tag) not in (0, 2, getattr(new, tag))
        for tag in ("color_trc", "color_primaries")
    ):
        yield "its colour tags"
    if mpeg_timecode(old) not in (None, mpeg_timecode(new)):
        yield _TIMECODE
    if set(notes_in(old)) - set(notes_in(new)):
        yield "some of the camera's notes in its frames (SEI)"
    kept = {data.type.name for data in side_data(new)}
    for data in side_data(old):
        kind = data.type.name
        is_flat = kind == "STEREO3D" and not any(bytes(data)[:4])  # It says that it is not stereo.
        if kind not in (*kept, *_OTHER_SIDE_DATA) and not is_flat:
            yield _SIDE_DATA.get(kind, f"the side data {kind} of its frames")


def _chroma_samples(frame: av.VideoFrame) -> int:
    return frame.format.chroma_width(8) * frame.format.chroma_height(8)


def _tree(path: Path) -> Node:
    with mapped(path) as data:
        return read_tree(data) if is_movie(data) else Node(b"file")


def _tracks(tree: Node) -> list[Node]:
    return [track for index in tree.all(b"moov") for track in index.all(b"trak")]


def _chapter_tracks(tree: Node) -> set[int]:
    lists = (box.data for track in _tracks(tree) if (box := track.find(b"tref", b"chap")))
    return {int.from_bytes(data[at : at + 4]) for data in lists for at in range(0, len(data), 4)}


def _lost_boxes(old: Node, new: Node, remove_location: bool) -> Iterator[str]:
    ids = {id_of(track) for track in _tracks(new)}
    kept = Counter(_identity(node) for node in _metadata_boxes(new, ids))
    names = []
    for node in _metadata_boxes(old, ids):
        if movie_metadata.is_signature(node):
            yield _SIGNATURE
            continue
        if movie_metadata.is_preview(node) or has_xmp_thumbnail(node.data):
            yield PREVIEWS
        if kept[_identity(node)]:
            kept[_identity(node)] -= 1
        elif node.kind in movie_metadata.OUTDATED:
            yield movie_metadata.OUTDATED[node.kind]
        elif node.kind == TRAILER:
            yield "the maker's data at its end"
        elif node.kind not in movie_metadata.PREVIEW_BOXES:
            names.append("XMP" if node.data.startswith(_XMP_BOX) else _printable(node.kind))
    yield from _listed("metadata box", (n for n in names if not (remove_location and is_place(n))))


def _metadata_boxes(tree: Node, track_ids: set[int]) -> Iterator[Node]:
    """Of the file, and of those tracks. Numbered items are left out, as they are read as tags."""
    for index in tree.all(b"moov"):
        index.children = [c for c in index.children if c.kind != b"trak" or id_of(c) in track_ids]
    entries = (entry for track in _tracks(tree) for entry in sample_entries(track)[:1])
    yield from (
        box for e in entries for box in e.children if box.kind not in movie_metadata.OLD_CODEC
    )
    for above, node in tree.walk():
        is_structure = node.children or node.kind in _STRUCTURE or {b"stbl", b"tref"} & {*above}
        if not (is_structure or movie_metadata.is_padding(node) or node.kind.startswith(b"\0")):
            yield node


def _identity(node: Node) -> tuple[bytes, bytes]:
    return node.kind, node.data[:16] if node.kind == b"uuid" else b""


def _lost_chunks(source: Path, result: Path) -> Iterator[str]:
    kept = {(chunk.kind, len(chunk.data)) for chunk in avi.metadata_chunks(result)}
    names = []
    for chunk in avi.metadata_chunks(source):
        if chunk.kind == avi.SIGNATURE:
            yield _SIGNATURE
            continue
        if holds_picture(chunk.data) or has_xmp_thumbnail(chunk.data):
            yield PREVIEWS
        if (chunk.kind, len(chunk.data)) not in kept:
            names.append(_printable(chunk.kind))
    yield from _listed("metadata chunk", names)


def _listed(noun: str, names: Iterable[str]) -> Iterator[str]:
    if unique := list(dict.fromkeys(names)):
        plural = "" if len(unique) == 1 else "es" if noun.endswith("x") else "s"
        yield f"its {noun}{plural} {', '.join(unique)}"


def _printable(kind: bytes) -> str:
    return "".join(c if c.isprintable() else "?" for c in kind.decode("latin-1")).strip()
