"""One pass through a video, in which FFmpeg writes its enhanced pictures and its other tracks."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer, OutputContainer

from mixrformer import events
from mixrformer.enhancing.engine import Engine
from mixrformer.enhancing.video.capture_time import capture_time
from mixrformer.enhancing.video.copying import CopiedTrack, RecodedSound, add_track, is_preview
from mixrformer.enhancing.video.picture_track import PictureTrack
from mixrformer.enhancing.video.tags import tags_to_carry
from mixrformer.enhancing.video.track_names import codec_of, name_of
from mixrformer.enhancing.video_format import mpeg_timecode
from mixrformer.errors import UserError
from mixrformer.pictures.findings import Findings
from mixrformer.pictures.video import first_frame, is_cover, main_track, opened
from mixrformer.pictures.video_colour import is_grey
from mixrformer.pictures.video_decoding import Packets
from mixrformer.pictures.video_headers import is_cut

Track = PictureTrack | CopiedTrack | RecodedSound
_PACKETS_IN_A_STEP = 2000


class Transcoding:
    def __init__(self, source: Path, container: str, engine: Engine, remove_location: bool) -> None:
        self.source, self.container, self.remove_location = source, container, remove_location
        self._engine = engine
        self.findings = Findings()
        first = first_frame(source)
        with opened(source) as reader:
            self.main = main_track(reader).index
            self.first_frames = {self.main: first} | self._other_pictures(reader)
            """Of each track to enhance, by its index."""
            self.sound_codecs = {codec_of(track) for track in reader.streams.audio}
            self.has_attachments = any(
                s.type == "attachment" or is_cover(s) for s in reader.streams
            )
        self.time = capture_time(source)
        """When it was filmed, if the file says so elsewhere than in a tag."""
        self.written: list[int] = []
        """The original's id of each track that was written, in order."""
        self.enhanced: set[int] = set()
        """The ids of the picture tracks among them."""
        self.recoded: dict[int, str] = {}
        """The new codec of each sound track that got one, by its index."""
        self.frames = 0

    def run(
        self,
        target: Path | IO[bytes],
        options: dict[str, str],
        leave_out: Collection[int] = (),
        describe: bool = True,
        record: bytes = b"",
    ) -> None:
        """Tracks whose ids are in `leave_out` are not copied. `describe` writes the tags."""
        file = str(target.absolute()) if isinstance(target, Path) else target
        with (
            opened(self.source) as reader,
            av.open(file, "w", self.container, container_options=options) as writer,
        ):
            tracks = dict(self._add_tracks(reader, writer, options, leave_out))
            if describe:
                self._describe(reader, writer)
            if record:
                writer.metadata["mixrformer"] = record.decode()
            packets = Packets(reader)
            total = sum(reader.streams[index].frames for index in self.first_frames)
            for _ in events.progress(self._steps(packets, tracks), self.source.name, total or None):
                pass
            self._note_findings(reader, packets, tracks)

    def _other_pictures(self, reader: InputContainer) -> dict[int, av.VideoFrame]:
        found = {}
        for track in reader.streams.video:
            if track.index == self.main or is_cover(track):
                continue
            try:
                first = first_frame(self.source, track.index) if track.codec_context else None
            except UserError:
                first = None
            if not first:
                self.findings.lost.append(f"the correction of {name_of(track)}")
            elif not is_grey(first):  # A map of depth or of alpha is copied as it is.
                found[track.index] = first
        return found

    def _add_tracks(
        self,
        reader: InputContainer,
        writer: OutputContainer,
        options: dict[str, str],
        leave_out: Collection[int],
    ) -> Iterator[tuple[int, Track]]:
        for stream in reader.streams:
            track: Track | None = None
            if first := self.first_frames.get(stream.index):
                track = PictureTrack(writer, stream, first, self._engine, self.remove_location)
                self.enhanced.add(stream.id)
            elif stream.id not in leave_out and self._is_wanted(stream):
                track = add_track(writer, options, stream)
            if track:
                if isinstance(track, RecodedSound):
                    self.recoded[stream.index] = codec_of(track.stream)
                track.stream.metadata.clear()
                track.stream.metadata.update(tags_to_carry(stream.metadata, self.remove_location))
                track.stream.disposition = 0 if is_cover(stream) else stream.disposition.value
                if first:
                    track.stream.metadata["encoder"] = track.stream.codec_context.name
                    if timecode := mpeg_timecode(first):
                        track.stream.metadata.setdefault("timecode", timecode)
                self.written.append(stream.id)
                yield stream.index, track

    def _is_wanted(self, stream: Any) -> bool:
        if self.remove_location:  # Subtitles and data of any kind may hold positions.
            return stream.type == "audio"
        is_signature = "c2pa" in stream.metadata.get("mimetype", "")
        return not (is_preview(stream) or is_signature)

    def _describe(self, reader: InputContainer, writer: OutputContainer) -> None:
        tags = tags_to_carry(reader.metadata, self.remove_location)
        own = tags_to_carry(reader.streams[self.main].metadata, self.remove_location)
        if self.container in ("mov", "mp4"):  # FFmpeg writes few of a track's own tags there.
            tags = own | tags
        lower = {key.lower(): value for key, value in (own | tags).items()}
        # An MXF file has only the last of these.
        if time := lower.get("creation_time") or self.time or lower.get("modification_date"):
            tags["creation_time"] = time
            if self.container == "avi":
                tags.setdefault("date", time)
        writer.metadata.update(tags)
        chapters = [c for c in reader.chapters() if c["time_base"] and 0 <= c["start"] <= c["end"]]
        for chapter in chapters:
            chapter["metadata"] = tags_to_carry(chapter["metadata"], self.remove_location)
        writer.set_chapters(chapters)

    def _steps(self, packets: Packets, tracks: dict[int, Track]) -> Iterator[None]:
        """Does the work. A step is a frame of a picture track, or a long run of other packets."""
        others = 0
        for packet in packets:
            track = tracks.get(packet.stream_index)
            if track:
                track.write(packet)
            others = 0 if isinstance(track, PictureTrack) else (others + 1) % _PACKETS_IN_A_STEP
            if not others:
                yield
        for track in tracks.values():
            for _ in events.progress(track.finish(), f"Finishing {self.source.name}", None):
                pass

    def _note_findings(
        self, reader: InputContainer, packets: Packets, tracks: dict[int, Track]
    ) -> None:
        faults = []
        for index, track in tracks.items():
            name = name_of(reader.streams[index])
            broken = max(packets.broken[index], track.failures)
            if isinstance(track, PictureTrack):
                self.findings.lost += track.lost
                if broken and not (packets.cut_short and broken == 1):
                    whose = "its frames" if index == self.main else f"the frames of {name}"
                    faults.append(f"{broken} of {whose} could not be decoded in full")
            elif broken:
                faults.append(f"{name} is broken in {broken} place{'s' * (broken > 1)}")
        main = tracks[self.main]
        assert isinstance(main, PictureTrack)
        self.frames = main.frames
        self.findings.damage = ", and ".join(faults) or None
        self.findings.cut_short = packets.cut_short or is_cut(self.source)
        if reader.format.name.startswith("mov"):
            source = reader.streams[self.main]
            last = source.index_entries[-1:]
            self.findings.cut_short |= any(e.pos + e.size > (reader.size or 0) for e in last)
            hidden = source.frames - main.frames
            if hidden > 0 and not (faults or self.findings.cut_short):
                self.findings.lost.append(f"the frames that it holds and does not show ({hidden})")
