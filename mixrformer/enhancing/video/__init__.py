"""Enhancing a video, streamed: only the picture is encoded again, and all else is carried over."""

from mixrformer.enhancing.video.writing import enhance_video

__all__ = ["enhance_video"]
