"""A video's pixels are read as the file says, and written alike."""

from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from av.codec.context import Flags
from av.filter import Graph
from av.video.reformatter import ColorPrimaries, ColorTrc

from mixrformer.enhancing.engine import Engine
from mixrformer.pictures.findings import Findings
from mixrformer.pictures.levels import resize
from mixrformer.pictures.video import read_frame, spread_times, thumbnails
from mixrformer.pictures.video_colour import space_of
from tests.filming import FAILING, enhanced, film, frames
from tests.making import scene

WIDE = {"color_primaries": ColorPrimaries.BT2020, "colorspace": 9, "color_range": 1}


def rgb(frame):
    return frame.to_ndarray(format="rgb24").astype(int)


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "written"),
    [
        ("a.mov", "prores_ks", "yuv422p10le", "yuv422p10le"),
        ("a.mkv", "ffv1", "yuv444p12le", "yuv444p12le"),
        ("a.avi", "mjpeg", "yuvj422p", "yuvj422p"),
        ("a.avi", "ffv1", "yuv411p", "yuv422p"),
        ("a.mov", "qtrle", "rgb24", "yuv444p"),
    ],
)
def test_depth_and_chroma_are_kept(engine, name, codec, pixels, written):
    source = film(name, 2, codec, pixels, (64, 72))
    result, findings = enhanced(source, engine)
    assert (findings, frames(result)[1].format.name) == (Findings(), written)
    error = rgb(frames(result)[1]) - engine(frames(source)[1].to_ndarray(format="rgb24"))
    assert np.abs(error.mean((0, 1))).max() < 2


def test_a_depth_that_cannot_be_kept_is_said(engine):
    _, findings = enhanced(film("a.avi", 1, "ffv1", "yuv420p16le"), engine)
    assert findings.lost == ["its depth of 16 bits (now 10)"]


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [("a.mov", "qtrle", "argb"), ("a.mkv", "ffv1", "bgra"), ("a.webm", "libvpx-vp9", "yuva420p")],
)
def test_alpha_is_kept(engine, name, codec, pixels):
    alpha = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (48, 1))
    picture = np.dstack([resize(scene(0)[0], (48, 64)), alpha])
    result, findings = enhanced(film(name, 1, codec, pixels, picture=picture), engine)
    with av.open(result) as file:
        decoder = av.CodecContext.create(codec, "r") if "vp9" in codec else file.streams[0]
        (frame,) = decoder.decode(next(file.demux())) + decoder.decode(None)
    assert findings == Findings()
    assert np.abs(frame.to_ndarray(format="rgba")[..., 3] - alpha.astype(int)).mean() < 2


@pytest.mark.parametrize(
    ("curve", "grey"), [(ColorTrc.ARIB_STD_B67, 0.38), (ColorTrc.SMPTE2084, 0.41)]
)
def test_the_model_sees_hdr_as_ordinary_video(engine, curve, grey):
    """Mid grey is 18% of white, which sRGB shows at 0.46."""
    picture = (90 + 0.15 * resize(scene(0)[0], (48, 64))).astype(np.uint8)
    source = film(
        "a.mp4", 1, pixels="yuv420p10le", picture=picture, encoder=WIDE | {"color_trc": curve}
    )
    before = frames(source)[0]
    colours = np.array([[[grey] * 3, [0, grey, 0]]], np.float32)
    seen = space_of(before).to_extended(colours)[0]
    assert seen[0] == pytest.approx(0.46, abs=0.015)
    assert seen[1, 0] < 0  # BT.2020's green lies outside sRGB.

    result, findings = enhanced(source, engine)
    after = frames(result)[0]
    assert (findings, after.color_trc, after.color_primaries) == (Findings(), curve, 9)
    shown, wanted = read_frame(result, 0) / 257, engine(read_frame(source, 0)) / 257
    assert np.abs((shown - wanted).mean((0, 1))).max() < 5
    assert np.abs(read_frame(source, 0) / 257 - rgb(before)).mean() > 3


def test_pq_highlights_that_are_clipped_are_said(engine):
    white = np.full((48, 64, 3), 230, np.uint8)
    source = film("a.mp4", 1, picture=white, encoder=WIDE | {"color_trc": ColorTrc.SMPTE2084})
    assert enhanced(source, engine)[1].lost == ["its highlights above 1000 nits"]


def interlaced(name, codec, order, fields):
    """One frame of 4:2:0, from the planes of its top and bottom fields."""
    frame = av.VideoFrame(64, 48, "yuv420p")
    for parity, field in enumerate(fields):
        planes = av.VideoFrame.from_ndarray(field, "rgb24").reformat(format="yuv420p").planes
        for whole, half in zip(frame.planes, planes, strict=True):
            rows = [
                np.frombuffer(p, np.uint8).reshape(p.height, -1)[:, : p.width]
                for p in (whole, half)
            ]
            rows[0][parity::2] = rows[1]
    graph = Graph()
    source = graph.add_buffer(width=64, height=48, format="yuv420p", time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("setfield", order), graph.add("buffersink")).configure()
    graph.vpush(frame)
    with av.open(name, "w") as file:
        stream = file.add_stream(
            codec, 25, {"crf": "1"} if "264" in codec else {}, width=64, height=48
        )
        stream.codec_context.flags |= Flags.interlaced_dct
        stream.codec_context.field_order = {"tff": 2, "bff": 3}[order]
        file.mux(stream.encode(graph.vpull()) + stream.encode(None))
    return Path(name)


@pytest.mark.parametrize(
    ("name", "codec", "order"),
    [("a.mp4", "libx264", "tff"), ("a.mp4", "libx264", "bff"), ("a.mkv", "rawvideo", "tff")],
)
def test_fields_keep_their_order_and_their_own_colours(detail_model, name, codec, order):
    engine = Engine(detail_model, 0.01, threads=1)
    colours = [np.full((24, 64, 3), colour, np.uint8) for colour in ((200, 60, 40), (40, 90, 200))]
    source = interlaced(name, codec, order, colours)
    result, findings = enhanced(source, engine)
    before, after = frames(source)[0], frames(result)[0]
    assert (findings, after.interlaced_frame) == (Findings(), True)
    assert np.abs(after.to_ndarray().astype(int) - before.to_ndarray()).mean() < 3
    with av.open(result) as file, av.open("bare.h264", "w") as bare:  # The codec's own word.
        stream = bare.add_stream_from_template(file.streams[0], opaque=True)
        packet = next(file.demux())
        packet.stream = stream
        bare.mux(packet)
    with av.open("bare.h264") as file:
        assert file.streams[0].codec_context.field_order == {"tff": 2, "bff": 3}[order]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.mts"])
def test_anamorphic_pixels_keep_their_shape(engine, name):
    source = film(name, encoder={"sample_aspect_ratio": Fraction(4, 3)})
    result, findings = enhanced(source, engine)
    with av.open(result) as file:
        assert (findings, file.streams[0].sample_aspect_ratio) == (Findings(), Fraction(4, 3))


def test_a_change_of_size_is_scaled_and_said(engine):
    parts = [film("a.ts", 6, size=size).read_bytes() for size in ((48, 64), (96, 128))]
    Path("a.ts").write_bytes(b"".join(parts))
    result, findings = enhanced(Path("a.ts"), engine)
    assert findings == Findings(["its changes of frame size (all frames are now 64x48)"])
    first, *others, last = frames(result)
    assert (len(others), np.abs(rgb(first) - rgb(last)).mean() < 6) == (10, True)


@pytest.mark.parametrize("name", ["avi-h264-bframes/bframes.avi", "mts-joined-or-lossy/joined.mts"])
def test_a_frame_is_found_by_the_time_that_was_given_for_it(name):
    times = [seconds for seconds, _ in thumbnails(FAILING / name, 8, 1)]
    assert times == sorted(set(times))
    pictures = frames(FAILING / name)
    for seconds in spread_times(FAILING / name, 4):
        wanted = rgb(pictures[times.index(round(seconds, 3))])
        assert np.abs(read_frame(FAILING / name, seconds) - wanted).mean() < 2
