"""Writing an MP4 or QuickTime result: the original's own boxes, around the new pictures.

FFmpeg writes only the tracks and tags that it knows. So it writes the pictures into a file of their
own, and their tables take the place of the old ones. Every other track is copied byte for byte.
"""

import mmap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self
from uuid import UUID

import av
import numpy as np

from mixrformer import events
from mixrformer.enhancing.video import movie_metadata
from mixrformer.enhancing.video.box_tree import TRAILER, Node, handler_of, id_of, read_tree
from mixrformer.enhancing.video.capture_time import named_time_in, time_in
from mixrformer.enhancing.video.transcoding import Transcoding
from mixrformer.files import mapped
from mixrformer.pictures.boxes import boxes
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.video import is_cover, opened
from mixrformer.pictures.video_colour import is_rgb
from mixrformer.pictures.video_headers import is_movie

_RECORD_BOX = UUID("5f1c7a0e-6d52-4b8b-9c3e-a47d20e6b913").bytes
_TABLES = "mdia/minf/stbl"
_OFFSET_TYPES = {b"stco": ">u4", b"co64": ">u8"}
_LARGEST_SHORT_OFFSET = (1 << 32) - 1
_SAFE_HANDLERS = (b"soun", b"tmcd")
_BLOCK = 4 << 20
_EVERY_SAMPLE = {"ignore_editlist": "1"}


@dataclass
class _Chunks:
    """The runs of samples of one track: where each lies, its size, and its time in seconds."""

    offsets: np.ndarray
    sizes: np.ndarray
    times: np.ndarray


@dataclass
class Movie:
    source: Path
    root: Node
    whole_tracks: dict[int, _Chunks]
    """By id, those that can be copied byte for byte: not in fragments, and not cut short."""
    unwanted: set[int]
    """The ids of the tracks that show or point at the old pictures."""

    @classmethod
    def read(cls, source: Path) -> Self | None:
        """None if it is another kind of file, or its index is compressed or out of the ordinary."""
        with mapped(source) as data:
            if not is_movie(data):
                return None
            root, size = read_tree(data), len(data)
            in_fragments = any(box.kind == b"moof" for box in boxes(data))
        index = root.find(b"moov")
        if not index or len(root.all(b"moov")) > 1 or not _is_ordinary(index):
            return None
        tracks = {id_of(track): track for track in index.all(b"trak")}
        with opened(source, **_EVERY_SAMPLE) as reader:
            streams = {s.id: s for s in reader.streams if s.id or not is_cover(s)}
            if streams.keys() != tracks.keys():
                return None
            found = {} if in_fragments else {i: _chunks(tracks[i], streams[i]) for i in tracks}
            unwanted = {
                i for i in tracks if is_cover(streams[i]) or handler_of(tracks[i]) == b"hint"
            }
        whole = {i: c for i, c in found.items() if c and (c.offsets + c.sizes <= size).all()}
        if sum(chunks.sizes.sum() for chunks in whole.values()) > 2 * size:
            return None
        return cls(source, root, whole, unwanted)

    @property
    def timescale(self) -> int:
        return _timescale(self.root["moov/mvhd"])

    def write(self, target: Path, pictures: IO[bytes], work: Transcoding, changes: Changes) -> None:
        """`pictures` is the file that `work` has written."""
        with mmap.mmap(pictures.fileno(), 0, access=mmap.ACCESS_READ) as data:
            new = read_tree(data)
        with self.source.open("rb") as original:
            sources = self._replace_tracks(new, original, pictures, work)
            self._edit_metadata(work)
            first = self.root.find(b"ftyp") or new["ftyp"]
            record = [Node(b"uuid", _RECORD_BOX + changes.record)] if changes.record else []
            rest = [node for node in self.root.children if node.kind not in (b"ftyp", TRAILER)]
            with target.open("wb") as file:
                _write(file, [first, *record, *rest], sources, self.source.name)
                file.writelines(node.encode() for node in self.root.all(TRAILER))

    def _replace_tracks(
        self, new: Node, original: IO[bytes], pictures: IO[bytes], work: Transcoding
    ) -> list[tuple[Node, IO[bytes], _Chunks]]:
        """Each track that stays, with the file that holds its samples."""
        index, written = self.root["moov"], {}
        pictures.seek(0)
        with av.open(pictures, "r", "mov", container_options=_EVERY_SAMPLE) as reader:
            streams = {stream.id: stream for stream in reader.streams}
            for track in new["moov"].all(b"trak"):  # FFmpeg numbers them from 1, in their order.
                if chunks := _chunks(track, streams[id_of(track)]):
                    written[work.written[id_of(track) - 1]] = track, chunks
        sources, was_rgb = [], any(map(is_rgb, work.first_frames.values()))
        for track in index.all(b"trak"):
            number = id_of(track)
            is_allowed = handler_of(track) in _SAFE_HANDLERS or not work.remove_location
            if number in written:
                fresh, chunks = written[number]
                if number in work.enhanced:
                    entry = movie_metadata.merged_entry(track, fresh, was_rgb, work.remove_location)
                    fresh[_TABLES]["stsd"].data = (1).to_bytes(8) + entry.encode()
                _take_tables(track, fresh)
                sources.append((track, pictures, chunks))
            elif number in self.whole_tracks.keys() - self.unwanted - work.enhanced and is_allowed:
                sources.append((track, original, self.whole_tracks[number]))
            else:
                index.children.remove(track)
        _drop_dead_references(index)
        if not work.enhanced <= self.whole_tracks.keys():
            _set_duration(index["mvhd"], max(_duration(track["tkhd"]) for track, _, _ in sources))
        return sources

    def _edit_metadata(self, work: Transcoding) -> None:
        index, header = self.root["moov"], self.root["moov/mvhd"]
        is_dated = any(header.data[4 : 12 if _is_long(header) else 8])
        search = named_time_in if is_dated else time_in
        before = _written_time(self.root, search)
        movie_metadata.remove_untrue(self.root)
        if work.remove_location:
            movie_metadata.keep_only_safe(self.root)
        if time := work.time or (before if before != _written_time(self.root, search) else None):
            movie_metadata.add_date(index, time)
        if not any(node.kind in (b"chpl", b"chap") for _, node in index.walk()):
            with opened(self.source) as reader:
                if chapters := reader.chapters():
                    movie_metadata.add_chapters(index, chapters, not work.remove_location)


def _is_ordinary(index: Node) -> bool:
    """Whether it has all the boxes that are worked on here, at their full lengths."""
    tracks = index.all(b"trak")
    try:
        headers = [
            index["mvhd"],
            *(track[path] for track in tracks for path in ("tkhd", "mdia/mdhd")),
        ]
        described = all(track[_TABLES]["stsd"] for track in tracks)
    except KeyError:
        return False
    return (
        described
        and all(len(header.data) >= _duration_place(header).stop for header in headers)
        and 0 < _timescale(index["mvhd"]) < 1 << 31
        and 0 < len(tracks) == len({id_of(track) for track in tracks})
    )


def _written_time(root: Node, search: Callable[[bytes], str | None]) -> str | None:
    texts = (
        node.data
        for above, node in root.walk()
        if b"stbl" not in above and not movie_metadata.is_signature(node)
    )
    return next(filter(None, map(search, texts)), None)


def _offset_table(track: Node) -> Node | None:
    return next((box for box in track[_TABLES].children if box.kind in _OFFSET_TYPES), None)


def _chunks(track: Node, stream: Any) -> _Chunks | None:
    """FFmpeg knows each sample's size, through all the quirks of old sound tracks.

    None unless it has found samples in every chunk.
    """
    table = _offset_table(track)
    if not table or len(table.data) < 8 or track[_TABLES].find(b"saio") or not stream.time_base:
        return None
    kind = np.dtype(_OFFSET_TYPES[table.kind])
    count = min(int.from_bytes(table.data[4:8]), (len(table.data) - 8) // kind.itemsize)
    offsets = np.frombuffer(table.data, kind, count, 8).astype(np.int64)
    entries = ((entry.pos, entry.size, entry.timestamp) for entry in stream.index_entries)
    samples = np.fromiter(entries, np.dtype((np.int64, 3)))
    places, sizes, times = samples[np.argsort(samples[:, 0], kind="stable")].T
    starts = np.unique(offsets)
    if not np.isin(starts, places).all() or (starts < 0).any():
        return None
    firsts, which = np.searchsorted(places, starts), np.searchsorted(starts, offsets)
    ends = np.maximum.reduceat(places + sizes, firsts) if count else starts
    return _Chunks(offsets, (ends - starts)[which], times[firsts][which] * float(stream.time_base))


def _take_tables(track: Node, new: Node) -> None:
    """The track keeps its id, name, language, times, matrix and metadata."""
    track[_TABLES].children, track[_TABLES].tail = new[_TABLES].children, b""
    track.children = [box for box in track.children if box.kind != b"edts"]
    place = track.children.index(track["mdia"])
    track.children[place:place] = new.all(b"edts")
    _set_duration(track["tkhd"], _duration(new["tkhd"]))
    header, fresh = track["mdia/mdhd"], new["mdia/mdhd"]
    _set_duration(header, _duration(fresh))
    at = _duration_place(header).start
    header.data = header.data[: at - 4] + _timescale(fresh).to_bytes(4) + header.data[at:]


def _drop_dead_references(index: Node) -> None:
    alive = {id_of(track).to_bytes(4) for track in index.all(b"trak")}
    for track in index.all(b"trak"):
        for references in track.all(b"tref"):
            for box in references.children:
                named = (box.data[at : at + 4] for at in range(0, len(box.data), 4))
                box.data = b"".join(number for number in named if number in alive)
            references.children = [box for box in references.children if box.data]
            if not references.children:
                track.children.remove(references)


def _is_long(header: Node) -> bool:
    """Whether the header of a movie, track or medium has its times in 64 bits."""
    return header.data[:1] == b"\1"


def _duration_place(header: Node) -> slice:
    start = (24 if _is_long(header) else 16) + 4 * (header.kind == b"tkhd")
    return slice(start, start + (8 if _is_long(header) else 4))


def _duration(header: Node) -> int:
    return int.from_bytes(header.data[_duration_place(header)])


def _timescale(header: Node) -> int:
    return int.from_bytes(header.data[: _duration_place(header).start][-4:])


def _set_duration(header: Node, duration: int) -> None:
    data, place = header.data, _duration_place(header)
    if duration >> 32 and not _is_long(header):
        data = b"\1" + data[1:4] + bytes(4) + data[4:8] + bytes(4) + data[8 : place.start]
        header.data = data + duration.to_bytes(8) + header.data[place.stop :]
    else:
        header.data = (
            data[: place.start] + duration.to_bytes(place.stop - place.start) + data[place.stop :]
        )


def _write(
    file: IO[bytes], nodes: list[Node], sources: list[tuple[Node, IO[bytes], _Chunks]], name: str
) -> None:
    """The boxes, and then the samples of all tracks in the order of their times."""
    chunks = [chunks for _, _, chunks in sources]
    counts = [len(track.offsets) for track in chunks]
    owners = np.repeat(np.arange(len(chunks)), counts)
    offsets = np.concatenate([track.offsets for track in chunks])
    sizes = np.concatenate([track.sizes for track in chunks])
    order = np.argsort(np.concatenate([track.times for track in chunks]), kind="stable")
    places = np.empty_like(sizes)
    places[order] = np.cumsum(sizes[order]) - sizes[order]
    total = int(sizes.sum())

    def header(start: int, kind: bytes) -> bytes:
        for number, (track, _, _) in enumerate(sources):
            table = _offset_table(track)
            assert table
            moved = (start + places[owners == number]).astype(_OFFSET_TYPES[kind])
            table.kind, table.data = kind, len(moved).to_bytes(8) + moved.tobytes()
        if kind == b"co64":
            samples = (1).to_bytes(4) + b"mdat" + (16 + total).to_bytes(8)
        else:
            samples = (8 + total).to_bytes(4) + b"mdat"
        return b"".join(node.encode() for node in nodes) + samples

    kind = b"co64" if len(header(0, b"co64")) + total > _LARGEST_SHORT_OFFSET else b"stco"
    file.write(header(len(header(0, kind)), kind))
    for chunk in events.progress(order, f"Writing {name}", len(order)):
        source = sources[owners[chunk]][1]
        source.seek(offsets[chunk])
        for done in range(0, sizes[chunk], _BLOCK):
            file.write(source.read(min(_BLOCK, sizes[chunk] - done)))
