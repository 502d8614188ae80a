"""What to call a track when speaking to the user."""

from typing import Any

from mixrformer.pictures.video import is_cover

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def codec_of(stream: Any) -> str:
    """ "" where FFmpeg does not know it."""
    if stream.codec_context:
        return stream.codec_context.codec.canonical_name
    return (stream.name or "") if stream.type == "data" else ""


def name_of(stream: Any, codec: str = "") -> str:
    """Such as "its second sound track (AC3)"."""
    if filename := stream.metadata.get("filename"):
        return f"its attachment {filename}"
    alike = [s.index for s in stream.container.streams if s.type == stream.type and not is_cover(s)]
    number = alike.index(stream.index) if stream.index in alike else 0
    ordinal = _ORDINALS[number] if number < len(_ORDINALS) else f"number {number + 1}"
    kind = {"audio": "sound"}.get(stream.type, stream.type)
    name = f"its {ordinal} {kind} track" if len(alike) > 1 else f"its {kind} track"
    codec = codec or codec_of(stream)
    return f"{name} ({codec.upper()})" if codec else name
