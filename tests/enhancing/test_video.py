from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from mixrformer.enhancing.steadying import SteadyField
from mixrformer.pictures.levels import resize
from mixrformer.pictures.records import record_in
from tests.making import command, scene

CREATED = "2025-01-22T09:47:02.000000Z"
TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")


def write_clip(name, times=range(0, 6006, 1001), size=(96, 128), **options):
    """A still scene. Times are in 30000ths of a second."""
    picture = np.rot90(resize(scene(0)[0], size), -options.get("rotation", 0) // 90)
    with av.open(name, "w") as file:
        file.metadata.update(creation_time=CREATED, location="+47.6000-122.3000/")
        video = file.add_stream(
            options.get("codec", "libx264"),
            Fraction(30000, 1001),
            {} if options.get("codec") == "mjpeg" else {"crf": "8"},
        )
        video.codec_context.height, video.codec_context.width = picture.shape[:2]
        video.codec_context.pix_fmt = options.get("pixels", "yuv420p")
        video.codec_context.time_base = Fraction(1, 30000)
        video.set_display_rotation(options.get("rotation", 0))
        colours = {}
        if "range" in options:
            for tag in TAGS:
                setattr(video.codec_context, tag, options["range"] if "range" in tag else 1)
            colours = {"dst_colorspace": "itu709", "dst_color_range": options["range"]}
        sound = options.get("sound") and file.add_stream("aac", 48000)
        telemetry = options.get("telemetry") and file.add_data_stream("bin_data")
        if telemetry:
            telemetry.time_base = Fraction(1, 1000)
            telemetry.metadata["handler_name"] = "GoPro MET"
        for time in times:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame = frame.reformat(format=video.codec_context.pix_fmt, **colours)
            frame.pts, frame.time_base = time, Fraction(1, 30000)
            file.mux(video.encode(frame))
        file.mux(video.encode(None))
        if sound:
            tone = np.sin(np.arange(9600, dtype=np.float32) / 9)[None]
            samples = av.AudioFrame.from_ndarray(tone, "fltp", "mono")
            samples.sample_rate, samples.pts = 48000, 0
            file.mux(sound.encode(samples) + sound.encode(None))
        if telemetry:
            packet = av.Packet(b"DEVC depth and position")
            packet.stream, packet.pts, packet.dts, packet.duration = telemetry, 0, 0, 200
            file.mux(packet)
    return Path(name)


def frames(path):
    with av.open(path) as file:
        return list(file.decode(video=0))


def packets(path, kind):
    with av.open(path) as file:
        kept = (p for p in file.demux() if p.stream.type == kind and p.size)
        return [
            (
                p.pts * p.time_base,
                bytes(p),
                p.stream.codec_context.codec_tag if kind == "audio" else 0,
            )
            for p in kept
        ]


@pytest.fixture
def enhanced(model_file):
    def run(path, *options):
        result = command("enhance", path, "-o", "out", "--model", model_file, *options)
        assert result.status == 0, result.text
        return Path("out") / path

    return run


def test_sound_telemetry_and_creation_time_are_copied(enhanced):
    clip = write_clip("a.mp4", sound=True, telemetry=True)
    result = enhanced(clip)
    for kind in ("audio", "data"):
        assert packets(result, kind) == packets(clip, kind) != []
    assert result.read_bytes().count(b"gpmd") == clip.read_bytes().count(b"gpmd") > 0
    with av.open(result) as file, av.open(clip) as original:
        video = file.streams.video[0]
        assert (video.name, video.codec_context.pix_fmt) == ("h264", "yuv420p")
        assert (file.metadata["creation_time"], file.duration) == (CREATED, original.duration)
        assert "location" in file.metadata

    with av.open(enhanced(clip, "--remove-location")) as file:
        assert "location" not in file.metadata
        assert [stream.type for stream in file.streams] == ["video", "audio"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("ntsc.mp4", {}),
        ("variable.mov", {"times": [0, 500, 3000, 3100, 9000]}),
        ("late.mp4", {"times": [6000, 7001, 8002]}),
        ("one.mp4", {"times": [0]}),
        ("uncounted.mkv", {"sound": True}),
        ("rov.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("camcorder.mts", {"sound": True}),
        ("web.webm", {"codec": "libvpx-vp9"}),
    ],
)
def test_the_same_frames_at_the_same_times(enhanced, model, name, options):
    clip = write_clip(name, **options)
    result = enhanced(clip)
    times = [frame.time for frame in frames(clip)]
    found = [frame.time for frame in frames(result)]
    if name.endswith("avi"):  # It stores decoding times only; decoders guess the others.
        times, found = ([p.dts for p in av.open(file).demux()] for file in (clip, result))
    assert found == pytest.approx(times, abs=1e-6)
    assert record_in(result).model == model.id


@pytest.mark.parametrize(
    "options",
    [
        {"range": 1},
        {"range": 2},
        {"rotation": 90},
        {"rotation": -90},
        {"rotation": 180},
        {"pixels": "yuv420p10le", "range": 1},
        {"pixels": "yuv444p", "size": (95, 127)},
        {"size": (2160, 3840), "times": [0], "range": 1},
    ],
)
def test_depth_rotation_tags_and_colours(enhanced, engine, options):
    clip = write_clip("a.mp4", **options)
    before, after = frames(clip)[0], frames(enhanced(clip))[0]
    for name in ("width", "height", "rotation", *TAGS):
        assert getattr(after, name) == getattr(before, name)
    assert after.format.name == before.format.name

    def shown(frame):
        rgb = frame.to_ndarray(format="rgb48le", src_color_range=frame.color_range)
        return np.rot90(rgb, frame.rotation // 90)

    error = (shown(after) - engine(shown(before)).astype(int)) / 257
    assert np.abs(error).mean() < 3.5  # What compression costs so small a picture.
    assert np.abs(error.mean((0, 1))).max() < 1


@pytest.mark.parametrize("kept", [0.02, 0.6])
def test_a_damaged_video_leaves_no_stub(enhanced, model_file, kept):
    whole = enhanced(write_clip("a.mp4", range(0, 90_000, 1001))).read_bytes()
    Path("cut.mp4").write_bytes(
        whole[: int(kept * len(whole))].replace(b"mixrformer", b"other text")
    )
    result = command("enhance", "cut.mp4", "-o", "second", "--model", model_file)
    assert (result.status, list(Path("second").iterdir())) == (1, [])
    assert "Failed: cut.mp4" in result.text


def test_the_correction_ignores_noise_and_a_blinking_spot_and_resets_at_a_cut(engine):
    rng, steady, fields = np.random.default_rng(0), SteadyField(engine), []
    for number in range(40):
        frame = (scene(0)[0] + rng.normal(0, 4, (96, 128, 3))).clip(0, 255).astype(np.uint8)
        frame[10:30, 10:30] = 255 * (number % 2)
        fields.append(steady(frame, number / 30))
    assert all(np.array_equal(field, fields[0]) for field in fields)
    other = scene(1)[0]
    assert np.array_equal(steady(other, 40 / 30), engine.field(engine.working_copy(other)))


def test_the_correction_follows_a_slow_change_without_jumps(engine):
    steady, start, end = SteadyField(engine), scene(0)[0] / 255, scene(1)[0] / 255
    blends = np.linspace(0, 2, 240).clip(max=1)
    fields = np.array([steady(start + t * (end - start), i / 30) for i, t in enumerate(blends)])
    journey = np.abs(fields[-1] - fields[0]).max()
    assert np.abs(np.diff(fields, axis=0)).max() < journey / 15
    assert np.abs(fields[-1] - engine.field(engine.working_copy(end))).max() < journey / 5
