"""A thing that a result lacks, and whether the command owned up to it."""

import re
from dataclasses import dataclass

CAPTURE_TIME = "capture time"
_ALL_TAGS = r"\bits (other )?(tags|metadata)\b"
_TRAILER = "trailer|data (after|at its end)"
_PICTURES = "other (picture|image)|pictures that"
# The words that cover each kind of loss. A kind that is not here is covered by its own name.
_WORDS = {
    "alpha": "alpha|transparen",
    "aspect ratio": "aspect|shape of its pixels",
    "bands": "band|channel|cmyk|multichannel",
    "bit depth": r"\bbits?\b",
    "chapters": "chapter",
    "colour profile": r"profile|\bicc\b|cmyk|colour space",
    "colour tags": r"colou?r|\bhdr|transfer|mastering|light|dolby",
    "content credentials": "credential|c2pa|signature",
    "data tracks": "data track|telemetry|timecode|metadata track|attach",
    "depth map": f"depth map|auxiliary|matte|{_PICTURES}",
    "editor's settings": rf"settings|\bxmp\b|{_ALL_TAGS}",
    "fields": "interlac|field",
    "frames": r"frame|\bpages?\b|animation|(other|second|further|more) (picture|image|view)",
    "gain map": f"gain map|{_PICTURES}",
    "georeferencing": "georef|geotiff|coordinate system",
    "inner pictures": f"preview|thumbnail|(depth|gain) map|matte|motion|{_PICTURES}",
    "layers": "layer",
    "mask": "mask|empty area",
    "motion clip": "motion",
    "nodata": "no-?data|empty area",
    "overviews": "overview",
    "picture tracks": r"(video|picture) track|cover|preview|attachment|second (eye|view)",
    "previews": f"preview|thumbnail|{_PICTURES}",
    "sensor data": "sensor|maker",
    "side data": "spherical|stereo|3d|360|projection|side data|dolby|second (eye|view)",
    "size": r"\bsize|cropped",
    "sound": "sound|audio",
    "subtitles": "subtitle|caption",
    "EXIF tags": rf"exif|the (tiff )?tag|{_ALL_TAGS}",
    "MakerNotes tags": rf"maker|{_TRAILER}|{_ALL_TAGS}",
    "IPTC tags": rf"iptc|photoshop|app13|{_TRAILER}|{_ALL_TAGS}",
    "Photoshop tags": rf"photoshop|app13|{_ALL_TAGS}",
    "FlashPix tags": rf"flashpix|fpxr|app2|{_ALL_TAGS}",
    "JFIF tags": rf"jfif|app0|resolution|{_ALL_TAGS}",
    "MPF tags": rf"mpf|app2|second (eye|view)|preview|{_PICTURES}|{_ALL_TAGS}",
    "XMP tags": rf"\bxmp\b(?! lists)|{_ALL_TAGS}",
    "Meta tags": rf"app3|{_ALL_TAGS}",
    "container tags": rf"\b(tags?|box|boxes|atoms?|chunks?|comments?|png|maker's)\b|{_ALL_TAGS}",
}


@dataclass(frozen=True)
class Loss:
    kind: str
    what: str
    name: str = ""
    """A tag's own name, which covers it too."""

    def is_mentioned_in(self, detail: str) -> bool:
        if self.kind == CAPTURE_TIME:
            return False
        own_name = rf"\b{re.escape(self.kind.removesuffix(' tags'))}\b"
        if self.kind.endswith(" tags"):
            own_name += f"|{_TRAILER}|{_ALL_TAGS}"
        words = _WORDS.get(self.kind, own_name)
        if self.name:
            words += rf"|\b{re.escape(self.name)}\b"
        return bool(re.search(words, detail, re.IGNORECASE))
