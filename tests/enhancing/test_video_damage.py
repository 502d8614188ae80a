"""What can be read of a damaged video is saved, and a refusal gives its true cause."""

from pathlib import Path

import av
import pytest

from mixrformer.errors import NotAPicture, UserError
from mixrformer.pictures.findings import Findings
from tests.filming import (
    FAILING,
    copied,
    enhanced,
    film,
    frames,
)


def test_a_lost_packet_is_said_and_the_rest_is_saved(engine):
    result, findings = enhanced(FAILING / "mts-joined-or-lossy/one_lost_packet.mts", engine)
    assert findings == Findings(damage="1 of its frames could not be decoded in full")
    assert len(frames(result)) == 39


def test_sound_stays_with_the_picture_across_a_joint(engine):
    part = film("a.ts", 12, sound=["mp2"]).read_bytes()
    Path("a.ts").write_bytes(part * 2)
    result, findings = enhanced(Path("a.ts"), engine)
    assert (findings, len(frames(result))) == (Findings(), 24)
    with av.open(result) as file:
        last_sound = [packet for packet in file.demux(audio=0) if packet.size][-1]
        assert last_sound.pts * last_sound.time_base == pytest.approx(
            frames(result)[-1].time, abs=0.05
        )


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.mts", "a.wmv"])
def test_what_is_left_of_a_cut_file_is_saved(engine, name):
    codec = {"codec": "wmv2" if name == "a.wmv" else "mpeg2video", "settings": {"g": "1"}}
    muxer = {"movflags": "faststart"} if name == "a.mp4" else None
    source = film(name, 40, sound=["mp2"], muxer=muxer, **codec)
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 3 // 4 + 7])
    result, findings = enhanced(source, engine)
    assert findings.cut_short
    assert findings.damage == f"it is cut short after {len(frames(result))} frames"
    assert 5 < len(frames(result)) < 40 and copied(result)[0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: bytes(len(data)), "nothing but zeros"),
        (lambda data: data[: data.index(b"moov") - 4], "has no index"),
        (lambda data: data.replace(b"avc1", b"brhq").replace(b"avcC", b"free"), "no decoder"),
        (lambda data: data.replace(b"avc1", b"encv"), "encrypted"),
        (lambda data: b"A dive log.", "not a video"),
        (lambda data: b"ffconcat version 1.0\nfile other.mp4\n", "playlist"),
        (lambda data: b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp4\n", "playlist"),
    ],
)
def test_a_refusal_gives_the_true_cause_and_a_remedy(engine, change, cause):
    Path("a.mp4").write_bytes(change(film("other.mp4", 1).read_bytes()))
    with pytest.raises(UserError, match=f"^it.*{cause}.*; ") as refusal:
        enhanced(Path("a.mp4"), engine)
    assert "damaged" not in str(refusal.value)


def test_an_encrypted_file_is_named_as_such(engine):
    muxer = {
        "encryption_scheme": "cenc-aes-ctr",
        "encryption_key": "0" * 32,
        "encryption_kid": "1" * 32,
    }
    with pytest.raises(UserError, match="encrypted"):
        enhanced(film("a.mp4", muxer=muxer), engine)


def test_sound_alone_is_not_a_picture(engine):
    with pytest.raises(NotAPicture):
        enhanced(film("a.mp4", tracks=0, sound=["aac"]), engine)
