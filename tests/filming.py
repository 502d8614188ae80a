"""Tiny videos for tests, and reading them back."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from mixrformer.enhancing.video import enhance_video
from mixrformer.enhancing.video.box_tree import Node, read_tree
from mixrformer.enhancing.video.frame_notes import with_notes
from mixrformer.pictures.containers import added_suffix
from mixrformer.pictures.levels import resize
from mixrformer.pictures.metadata import Changes
from mixrformer.pictures.records import UNSEALED, Record, is_intact, record_in, seal
from tests.making import scene

FAILING = Path(__file__).parent / "pictures/failing"
JPEG = b"\xff\xd8\xff\xe0 a thumbnail \xff\xda of the old pixels \xff\xd9"
# 2025-06-01 10:20:30 at UTC+10, then a latitude.
AVCHD_NOTE = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
AVCHD_NOTE += bytes.fromhex("03 1814202506 1901102030") + b"\xb2LAT!"


def film(name, count=3, codec="libx264", pixels="yuv420p", size=(48, 64), **options):
    """A still scene at 25 frames a second.

    `encoder` and `settings` are the codec's attributes and options, `sound` names codecs, `note` is
    an SEI message for each frame, and `prepare` gets the file before anything is written.
    """
    picture = options.get("picture", resize(scene(0)[0], size))
    with av.open(name, "w", options.get("format"), options.get("muxer")) as file:
        file.metadata.update(options.get("tags", {}))
        videos = [
            file.add_stream(codec, 25, options.get("settings"))
            for _ in range(options.get("tracks", 1))
        ]
        for video in videos:
            encoder = video.codec_context
            encoder.height, encoder.width, encoder.pix_fmt = *picture.shape[:2], pixels
            for attribute, value in options.get("encoder", {}).items():
                setattr(encoder, attribute, value)
        sounds = [file.add_stream(kind, 48000) for kind in options.get("sound", ())]
        options.get("prepare", lambda _: None)(file)
        for number in [*range(count), None]:
            for video in videos:
                for packet in video.encode(_frame(picture, number)):
                    if "note" in options:
                        packet = with_notes(packet, [options["note"]], codec)
                    packet.stream, packet.duration = video, 1
                    file.mux(packet)
        for sound in sounds:
            tone = np.sin(np.arange(1920 * count, dtype=np.float32) / 9) / 2
            samples = av.AudioFrame.from_ndarray(np.stack([tone, -tone]), "fltp", "stereo")
            samples.sample_rate, samples.pts = 48000, 0
            file.mux(sound.encode(samples) + sound.encode(None))
    return Path(name)


def _frame(picture, number):
    if number is None:
        return None
    kind = "rgba" if picture.shape[2] == 4 else "rgb24"
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), kind)
    frame.pts = number
    return frame


def add_boxes(path, inside="", *nodes):
    """To the box at a path such as "moov/udta". The index must be last, so that no sample moves."""
    data = path.read_bytes()
    root = read_tree(data)
    rest = root.children[root.children.index(root["moov"]) :]
    start = len(data) - sum(len(node.encode()) for node in rest)
    (root[inside].children if inside else rest).extend(Node(*node) for node in nodes)
    path.write_bytes(data[:start] + b"".join(node.encode() for node in rest))
    return path


def riff(kind, data):
    return kind + len(data).to_bytes(4, "little") + data + bytes(len(data) % 2)


def add_chunks(path, *chunks):
    """To the end of an AVI file."""
    path.write_bytes(riff(b"RIFF", path.read_bytes()[8:] + b"".join(chunks)))
    return path


def enhanced(source, engine, remove_location=False):
    """The result and the findings. Every result must hold its record, and take a seal."""
    record, partial = Record("model", 1.0, seal=UNSEALED), Path(".partial")
    findings = enhance_video(source, partial, engine, Changes(record.encode(), remove_location))
    seal(partial)
    result = partial.replace(f"result of {source.name}{added_suffix(source)}")
    assert is_intact(result, record_in(result))
    return result, findings


def frames(path, track=0):
    with av.open(path) as file:
        return list(file.decode(video=track))


def steps(path):
    """The seconds between one frame and the next."""
    times = [frame.pts * frame.time_base for frame in frames(path)]
    return [Fraction(step) for step in np.diff(times)]


def copied(path):
    """By track, the content of all that are not pictures."""
    with av.open(path) as file:
        content = {s.index: b"" for s in file.streams if s.type != "video"}
        for packet in file.demux():
            if packet.stream.index in content:
                content[packet.stream.index] += bytes(packet)
    return list(content.values())


def tags(path):
    with av.open(path) as file:
        return dict(file.metadata)
