"""Mutated videos meet our own parsers. Each ends in a result or in a `UserError`."""

import random
import tempfile
from contextlib import chdir, suppress
from functools import cache
from pathlib import Path

from mixrformer.enhancing.video import avi, enhance_video, movie_metadata
from mixrformer.enhancing.video.box_tree import read_tree, sample_entries
from mixrformer.enhancing.video.capture_time import avchd_time, dv_time, time_in
from mixrformer.errors import UserError
from mixrformer.pictures import video_headers
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.records import UNSEALED, Record, is_intact, record_in, seal
from tests.filming import AVCHD_NOTE, JPEG, add_boxes, add_chunks, film, riff
from tests.fuzzing import engine, mutated

RECORD = Record("model", 1.0, seal=UNSEALED)
DV_FRAME = b"\x62\xff\x01\x06\x25\x63\xff\x30\x20\x10" * 1210


@cache
def originals():
    tags = {"title": "Reef", "creation_time": "2025-06-01T10:20:30Z", "timecode": "10:20:30:00"}
    options = {"size": (16, 16), "tags": tags, "note": AVCHD_NOTE}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        movie = film(
            "a.mov", sound=["pcm_s16be"], muxer={"movflags": "use_metadata_tags"}, **options
        )
        add_boxes(movie, "moov/udta", (b"FIRM", b"1.0"), (b"CNTH", b"\0\0\0\x38CNDA" + JPEG))
        add_boxes(movie, "", (b"uuid", bytes(16) + b"<xmp:Thumbnails></xmp:Thumbnails>"))
        film("a.mp4", sound=["aac"], muxer={"movflags": "faststart"}, **options)
        film("b.mp4", sound=["aac"], muxer={"movflags": "frag_keyframe+empty_moov"}, **options)
        makers = riff(b"LIST", b"ncdt" + riff(b"nctg", b"2025:06:01 10:20:30" + JPEG))
        add_chunks(film("a.avi", **options), makers, riff(b"IDIT", b"Sun Jun 01 10:20:30 2025"))
        film("a.mkv", sound=["mp2"], **options)
        film("a.mts", sound=["ac3"], **options)
        film("a.wmv", codec="wmv2", size=(16, 16), tags=tags)
        return [path.read_bytes() for path in sorted(Path().iterdir())]


def one_round(seed: int, folder: Path) -> None:
    rng = random.Random(seed)
    source, result = folder / "mutated", folder / "result"
    source.write_bytes(data := mutated(rng.choice(originals()), rng))
    changes = Changes(RECORD.encode(), remove_location=rng.random() < 0.5)

    # Each parser alone, since FFmpeg turns many files away before they are reached.
    avchd_time(mutated(AVCHD_NOTE, rng))
    dv_time(mutated(DV_FRAME, rng))
    time_in(data)
    video_headers.why_unreadable(source)
    video_headers.asf_time(source)
    avi.chunks_to_carry(source, None, changes)
    record_in(source)
    with suppress(UserError):
        tree = read_tree(data)
        for _, node in tree.walk():
            sample_entries(node)
        movie_metadata.remove_untrue(tree)
        movie_metadata.keep_only_safe(tree)

    try:
        enhance_video(source, result, engine(), changes)
    except UserError:
        return
    seal(result)
    assert is_intact(result, record_in(result))


def test_mutated_videos_are_enhanced_or_refused(tmp_path):
    for seed in (*range(30), 55998):  # The last has a frame every two days.
        one_round(seed, tmp_path)
    assert (tmp_path / "result").exists()
