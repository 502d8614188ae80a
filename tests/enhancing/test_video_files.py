"""What a video holds besides its pixels comes out whole, or its loss is said."""

import shutil
from fractions import Fraction
from pathlib import Path

import av
import pytest

from mixrformer import events
from mixrformer.enhancing.video import movie
from mixrformer.enhancing.video.box_tree import Node, read_tree
from mixrformer.enhancing.video.frame_notes import notes_in
from mixrformer.enhancing.video.movie_metadata import SIGNATURE
from mixrformer.enhancing.video_format import mpeg_timecode
from mixrformer.pictures.containers import VIDEO_SUFFIXES
from mixrformer.pictures.findings import PREVIEWS, Findings
from mixrformer.pictures.records import Record, record_in
from mixrformer.pictures.video_colour import side_data_kinds
from tests.filming import (
    AVCHD_NOTE,
    FAILING,
    JPEG,
    add_boxes,
    add_chunks,
    copied,
    enhanced,
    film,
    frames,
    riff,
    steps,
    tags,
)

TIME = "2025-06-01T10:20:30.000000Z"
PLACE = "Osprey Reef"
XMP = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
CHAPTER = {
    "id": 1,
    "start": 0,
    "end": 2,
    "time_base": Fraction(1, 25),
    "metadata": {"title": PLACE},
}


def chapters(path):
    with av.open(path) as file:
        return [(c["start"] * c["time_base"], c["metadata"].get("title")) for c in file.chapters()]


def format_of(path):
    with av.open(path) as file:
        return file.format.name


@pytest.mark.parametrize(
    "name",
    [
        *(f"old-recorder-formats/{name}" for name in ("a.mpg", "b.ts", "c.wmv", "d.mxf")),
        "avi-h264-bframes/bframes.avi",
        "interlaced/00001.MTS",
        "mp4-chapters/chapters.mp4",
        "mts-joined-or-lossy/joined.mts",
        "mts-lpcm-sound/00002.MTS",
        "phone-mov-keys/IMG_0002.MOV",
        "second-sound-track-apac/IMG_0001.MOV",
        "spherical-video/sphere.mp4",
    ],
)
def test_healthy_files_come_out_whole(engine, name):
    source = FAILING / name
    assert source.suffix.lower() in VIDEO_SUFFIXES
    result, findings = enhanced(source, engine)
    assert findings == Findings()
    before, after = frames(source), frames(result)
    assert len(after) == len(before)
    assert len(set(steps(result))) == 1
    assert after[0].interlaced_frame == before[0].interlaced_frame
    assert ("SPHERICAL" in side_data_kinds(after[0])) == ("sphere" in name)
    assert chapters(result) == chapters(source)
    if not result.name.endswith(".mxf.mov"):  # That one gains a track for its timecode.
        assert (format_of(result), copied(result)) == (format_of(source), copied(source))
    assert tags(result).items() >= {t for t in tags(source).items() if "Lavf62" not in t[1]}


def test_lpcm_stays_in_packets_of_192_bytes(engine):
    result, _ = enhanced(FAILING / "mts-lpcm-sound/00002.MTS", engine)
    assert set(result.read_bytes()[4:19200:192]) == {0x47}
    with av.open(result) as file:
        assert sum(frame.samples for frame in file.decode(audio=0)) == 48000


@pytest.mark.parametrize(("codec", "tag"), [("pcm_s16be", "twos"), ("pcm_alaw", "alaw")])
def test_sound_that_ffmpeg_would_not_write_into_mp4_is_kept(engine, codec, tag):
    source = film("a.mp4", sound=[codec], format="mov", muxer={"brand": "XAVC"})
    result, findings = enhanced(source, engine)
    assert (findings, copied(result)) == (Findings(), copied(source))
    with av.open(result) as file:
        assert (file.streams.audio[0].codec_context.codec_tag, file.metadata["major_brand"]) == (
            tag,
            "XAVC",
        )


def test_sound_that_the_container_cannot_hold_is_recoded_and_said(engine):
    source = film("a.nut", sound=["pcm_s16le"]).rename("a.webm")
    result, findings = enhanced(source, engine)
    assert findings.lost == ["the codec of its sound track (PCM_S16LE), which is now OPUS"]
    with av.open(result) as file:
        assert sum(frame.samples for frame in file.decode(audio=0)) >= 5000


def test_a_track_that_cannot_be_carried_is_named(engine):
    source = film("a.mkv", sound=["ac3", "mp2"])
    source.write_bytes(source.read_bytes().replace(b"A_MPEG/L2", b"A_UNKNOWN"))
    result, findings = enhanced(source, engine)
    assert (findings, copied(result)) == (Findings(["its second sound track"]), copied(source)[:1])


@pytest.mark.parametrize("long_offsets", [False, True])
def test_boxes_that_nobody_knows_are_carried(engine, monkeypatch, long_offsets):
    if long_offsets:
        monkeypatch.setattr(movie, "_LARGEST_SHORT_OFFSET", 100)
    source = film("a.mp4", sound=["aac"], tags={"timecode": "10:20:30:00"})
    add_boxes(source, "moov/udta", (b"FIRM", b"H23.01"), (b"GPMF", b"DEVC HERO12 Black"))
    add_boxes(source, "moov/trak", (b"abcd", b"of the track"))
    add_boxes(
        source, "", (b"uuid", XMP + b"<x:xmpmeta/>"), (b"", b"\xff\xff\xff\xffa maker's trailer")
    )
    result, findings = enhanced(source, engine)
    assert (findings, copied(result), len(frames(result))) == (Findings(), copied(source), 3)
    before, after = (read_tree(path.read_bytes()) for path in (source, result))
    for path in ("moov/udta", "moov/trak/abcd", "moov/trak/tref", "moov/mvhd"):
        assert after[path].encode() == before[path].encode()
    assert after.all(b"uuid")[-1].data == before["uuid"].data
    assert result.read_bytes().endswith(b"a maker's trailer")
    assert bool(after.find(b"moov", b"trak", b"mdia", b"minf", b"stbl", b"co64")) == long_offsets


def test_what_describes_the_old_pixels_is_removed(engine):
    source = film("a.mp4")
    makers = Node(b"CNMN", b"the model").encode() + Node(b"CNDA", JPEG).encode()
    add_boxes(source, "moov/udta", (b"CNTH", makers), (b"thum", JPEG))
    add_boxes(source, "moov", (b"gps ", b"places in the old file"))
    thumbnail = b"<xmp:Thumbnails>old pixels</xmp:Thumbnails><dc:title/>"
    add_boxes(source, "", (b"uuid", SIGNATURE + b"signed"), (b"uuid", XMP + thumbnail))
    result, findings = enhanced(source, engine)
    assert findings.lost == [
        PREVIEWS,
        "its Content Credentials (C2PA)",
        "its metadata boxes thum, gps",
    ]
    data = result.read_bytes()
    assert [text in data for text in (b"old pixels", b"signed", b"old file")] == [False] * 3
    assert b"the model" in data and b"<dc:title/>" in data


def test_a_file_in_fragments_becomes_an_ordinary_one(engine):
    muxer = {"movflags": "frag_keyframe+empty_moov"}
    source = film("a.mp4", 6, sound=["aac"], muxer=muxer, tags={"title": PLACE})
    result, findings = enhanced(source, engine)
    assert (findings, copied(result), len(frames(result))) == (Findings(), copied(source), 6)
    assert (tags(result)["title"], b"mvex" in result.read_bytes()) == (PLACE, False)


@pytest.mark.parametrize("name", ["a.360", "a.mkv"])
def test_every_picture_track_is_enhanced(engine, name):
    source = film(name, tracks=2, format="mp4" if name == "a.360" else None)
    result, findings = enhanced(source, engine)
    first, second, raw = (
        frames(*at)[0].to_ndarray() for at in ((result, 0), (result, 1), (source, 1))
    )
    assert (findings, (first == second).all(), (second == raw).all()) == (Findings(), True, False)


def described_matroska():
    def prepare(file):
        file.set_chapters([CHAPTER])
        file.streams[0].metadata.update(SITE=PLACE, BPS="1")
        file.streams[1].metadata.update(language="spa", title=PLACE)
        file.streams[1].disposition = av.stream.Disposition.comment
        file.add_attachment("log.txt", "text/plain", PLACE.encode())
        file.add_attachment("map.jpg", "image/jpeg", JPEG.replace(b"old pixels", PLACE.encode()))
        file.add_attachment("cover.jpg", "image/jpeg", JPEG)

    return film(
        "a.mkv", sound=["flac"], tags={"creation_time": TIME, "DIVE": PLACE}, prepare=prepare
    )


def test_matroska_keeps_its_chapters_tags_roles_and_attachments(engine):
    result, findings = enhanced(described_matroska(), engine)
    assert (findings, chapters(result)) == (Findings([PREVIEWS]), [(0, PLACE)])
    with av.open(result) as file:
        video, sound, *attached = file.streams
        assert (file.metadata["DIVE"], file.metadata["creation_time"]) == (PLACE, TIME)
        assert (video.metadata["SITE"], "BPS" in video.metadata) == (PLACE, False)
        assert (sound.language, sound.disposition) == ("spa", av.stream.Disposition.comment)
        assert [stream.metadata["filename"] for stream in attached] == ["log.txt", "map.jpg"]


def test_a_spherical_video_in_matroska_stays_one(engine):
    with av.open(FAILING / "spherical-video/sphere.mp4") as old, av.open("a.mkv", "w") as new:
        stream = new.add_stream_from_template(old.streams[0], opaque=True)
        for packet in (packet for packet in old.demux() if packet.size):
            packet.stream = stream
            new.mux(packet)
    result, findings = enhanced(Path("a.mkv"), engine)
    assert (findings, "SPHERICAL" in side_data_kinds(frames(result)[0])) == (Findings(), True)


def described_mp4():
    def prepare(file):
        file.set_chapters([CHAPTER])
        file.streams[0].metadata["handler_name"] = PLACE

    keys = {"keywords": PLACE, "com.apple.quicktime.creationdate": TIME, "comment": PLACE}
    muxer = {"movflags": "use_metadata_tags"}
    source = film(
        "a.mp4", sound=["aac"], tags=keys, muxer=muxer, prepare=prepare, note=PLACE.encode() * 2
    )
    for inside in ("moov/udta", "moov/trak", "moov", ""):
        add_boxes(source, inside, (b"site", PLACE.encode()))
    return add_boxes(source, "", (b"uuid", XMP + PLACE.encode()), (b"", PLACE.encode()))


def described_avi():
    source = film(
        "a.avi", codec="mjpeg", pixels="yuvj420p", sound=["pcm_s16le"], tags={"title": PLACE}
    )
    return add_chunks(
        source, riff(b"site", PLACE.encode()), riff(b"IDIT", b"Sun Jun 01 10:20:30 2025\n\0")
    )


@pytest.mark.parametrize("make", [described_matroska, described_mp4, described_avi])
def test_removing_the_location_keeps_only_what_is_known_to_be_safe(engine, make):
    source = make()
    times = {key: value for key, value in tags(source).items() if value.startswith("2025")}
    kept, _ = enhanced(source, engine)
    assert kept.read_bytes().count(PLACE.encode()) == source.read_bytes().count(PLACE.encode())
    result, findings = enhanced(source, engine, remove_location=True)
    assert PLACE.encode() not in result.read_bytes()
    assert findings.lost and not findings.damage
    assert copied(result) == copied(source)[:1]
    assert [start for start, _ in chapters(result)] == [start for start, _ in chapters(source)]
    assert "2025" in str(times) or make is described_avi
    assert tags(result).items() >= times.items()
    assert b"10:20:30" in result.read_bytes() or tags(result)["creation_time"] == TIME


def test_a_capture_time_outlives_the_xmp_that_held_it(engine):
    xmp = b'<a ModifyDate="2026-01-01T00:00:00" DateTimeOriginal="2024-03-04T05:06:07+10:00"/>'
    source = add_boxes(film("a.mov", tags={"creation_time": TIME}), "", (b"uuid", XMP + xmp))
    result, findings = enhanced(source, engine, remove_location=True)
    assert findings.lost == ["its metadata box XMP"]
    assert tags(result)["date"] == "2024-03-04T05:06:07+10:00"


def test_an_avi_keeps_the_time_from_a_makers_chunk_that_holds_a_thumbnail(engine):
    source = add_chunks(film("a.avi"), riff(b"JUNK", b"PENTDigital 2025:06:01 10:20:30" + JPEG))
    result, findings = enhanced(source, engine)
    assert findings.lost == [PREVIEWS, "its metadata chunk JUNK"]
    assert tags(result)["creation_time"] == "2025-06-01 10:20:30"


def test_avchd_keeps_its_date_with_and_without_its_position(engine):
    source = film("a.mts", note=AVCHD_NOTE)
    result, findings = enhanced(source, engine)
    assert (findings, [notes_in(f) for f in frames(result)]) == (Findings(), [[AVCHD_NOTE]] * 3)
    result, _ = enhanced(source, engine, remove_location=True)
    assert notes_in(frames(result)[0]) == [AVCHD_NOTE[:-5].replace(b"MDPM\3", b"MDPM\2")]
    result, _ = enhanced(film("a.h264", note=AVCHD_NOTE), engine)
    assert "2025-06-01T10:20:30+10:00" in tags(result)["creation_time"].split(";")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.dv", {"codec": "dvvideo", "size": (576, 720), "count": 1, "sound": ["pcm_s16le"]}),
        ("a.mxf", {"codec": "mpeg2video", "sound": ["pcm_s16le"]}),
        ("a.wmv", {"codec": "wmv2"}),
        ("a.flv", {"codec": "flv"}),
    ],
)
def test_the_capture_time_is_kept_wherever_it_was(engine, name, options):
    source = film(name, tags={"creation_time": TIME}, **options)
    result, findings = enhanced(source, engine, remove_location=True)
    assert (findings.damage, b"".join(copied(source)) in b"".join(copied(result))) == (None, True)
    if name == "a.wmv":
        made = (1748773230 + 11644473600) * 10**7
        assert made.to_bytes(8, "little") in result.read_bytes()
    else:
        assert tags(result)["creation_time"].startswith(TIME[:19])


def test_the_timecode_of_mpeg2_is_kept_or_named(engine):
    options = {"codec": "mpeg2video", "settings": {"gop_timecode": "01:02:03:04"}}
    result, findings = enhanced(film("a.mpg", **options), engine)
    assert (findings, mpeg_timecode(frames(result)[0])) == (Findings(), "01:02:03:04")
    assert enhanced(film("a.m2v", **options), engine)[1] == Findings()
    assert enhanced(film("a.ts", **options), engine)[1].lost == ["the timecode in its frames"]


def test_the_content_decides_what_is_read_and_written(engine):
    for name in ("clip", "clip.mp4"):
        result, findings = enhanced(film(name, format="mpegts"), engine)
        assert (findings, format_of(result), len(frames(result))) == (Findings(), "mpegts", 3)


def test_the_record_of_a_long_video_is_found(engine):
    """An index of over 4 MB, as an hour at 60 frames a second has, before many samples."""
    record, bulk = Record("model", 1.0), b"\0\1" * (3 << 20)
    index = Node(b"moov", children=[Node(b"trak", bulk), Node(b"udta", record.encode())])
    earlier = [Node(b"ftyp", b"isom"), index, Node(b"mdat", bulk)]
    Path("earlier.mp4").write_bytes(b"".join(node.encode() for node in earlier))
    assert record_in(Path("earlier.mp4")) == record

    source = add_boxes(add_boxes(film("a.mp4"), "moov", (b"bulk", bulk)), "", (b"bulk", bulk))
    assert record_in(enhanced(source, engine)[0]).model == "model"
    source = film("a.mkv", prepare=lambda file: file.add_attachment("font", "font/ttf", bulk))
    assert record_in(enhanced(source, engine)[0]).model == "model"


def test_progress_is_reported_for_each_frame(engine):
    seen = []
    with events.subscribed(seen.append):
        enhanced(Path(shutil.copy(FAILING / "mp4-chapters/chapters.mp4", ".")), engine)
    assert sum(isinstance(e, events.Advanced) and e.work is seen[0] for e in seen) == 25
    assert not [event for event in seen if isinstance(event, events.Message)]


def test_a_matroska_name_that_ffmpeg_hides_is_named(engine):
    source = film("a.mkv", tags={"title": "dive seven"})
    source.write_bytes(source.read_bytes().replace(b"\x7b\xa9\x8adive", b"\x73\x84\x8adive"))
    assert enhanced(source, engine)[1].lost == ["its name tag dive seven"]
