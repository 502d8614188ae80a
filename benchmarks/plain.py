"""The floors: decoding and encoding alone. Run as a command, as ours is."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mixrformer.parallel import cores


def photo(source: Path, out: Path) -> None:
    from PIL import Image, JpegImagePlugin

    Image.MAX_IMAGE_PIXELS = None
    with Image.open(source) as image:
        settings = {}
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            sampling = JpegImagePlugin.get_sampling(image)
            settings = {"qtables": image.quantization, "subsampling": sampling}
        image.save(out / source.name, **settings)


def video(source: Path, out: Path) -> None:
    import av

    from mixrformer.enhancing.video_format import ENCODERS

    with av.open(source) as reader, av.open(out / source.name, "w") as writer:
        decoder = reader.streams.video[0]
        encoder = writer.add_stream("libx264", decoder.guessed_rate, ENCODERS["libx264"])
        encoder.width, encoder.height = decoder.width, decoder.height
        for stream in (decoder, encoder):
            stream.thread_type, stream.thread_count = "AUTO", cores()
        for frame in reader.decode(decoder):
            frame.pict_type = 0  # The encoder chooses, as it does for ours.
            writer.mux(encoder.encode(frame))
        writer.mux(encoder.encode(None))


if __name__ == "__main__":
    given, results = map(Path, sys.argv[1:])
    results.mkdir()
    if given.is_dir():
        with ThreadPoolExecutor(cores()) as pool:
            list(pool.map(lambda path: photo(path, results), given.iterdir()))
    else:
        video(given, results)
