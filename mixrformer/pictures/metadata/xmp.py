"""The only edits made to XMP: claims on the old pixels go, and on request the place."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from xml.sax.saxutils import escape

from mixrformer.pictures.findings import CREDENTIALS, GAIN_MAP, MOTION_CLIP, PREVIEWS

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_EMPTY = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF></x:xmpmeta>'
)
_STALE = {
    GAIN_MAP: r"hdr-gain-map|HDRGainMap|pixeldatainfo|HDRToneMap",
    MOTION_CLIP: r"MotionPhoto|MicroVideo|LivePhoto",
    PREVIEWS: r"[}:]Thumbnails\b|[}:]PageInfo\b|ns\.google\.com/photos/1\.0/image/",
    CREDENTIALS: r"[}:]provenance\b",
    "the pictures that its XMP lists": r"photos/1\.0/container/|photos/dd/1\.0/",
}
"""Each matches a property's full name, and the text that holds such a property."""
_ANY_STALE = re.compile("|".join(_STALE.values()))
_SAFE = re.compile(
    r"\{http://("
    r"purl\.org/dc/elements/1\.1/\}(creator|rights|date|format)"
    r"|ns\.adobe\.com/xap/1\.0/\}(\w+Date|CreatorTool|Rating)"
    r"|ns\.adobe\.com/xap/1\.0/rights/\}(Marked|Owner|UsageTerms)"
    r"|ns\.adobe\.com/photoshop/1\.0/\}(DateCreated|Credit)"
    r"|ns\.adobe\.com/exif/1\.0/\}(DateTime\w+|ExposureTime|FNumber|FocalLength|ISOSpeedRatings)"
    r"|ns\.adobe\.com/tiff/1\.0/\}(Make|Model|Orientation|DateTime)"
    r"|ns\.google\.com/photos/1\.0/panorama/\}(ProjectionType|UsePanoramaViewer|\w+Pixels)"
    r")"
)


def edited(xmp: bytes, remove_location: bool) -> bytes:
    if remove_location:
        return _keeping(xmp, _SAFE.fullmatch)
    if _ANY_STALE.search(_as_text(xmp)):
        return _keeping(xmp, lambda name: not _ANY_STALE.search(name))
    return xmp


def without_extension(xmp: bytes) -> bytes:
    """For a JPEG whose extended XMP is left out."""
    if b"HasExtendedXMP" not in xmp:
        return xmp
    return _keeping(xmp, lambda name: not name.endswith("HasExtendedXMP"))


def without_developing(xmp: bytes) -> bytes:
    """For a RAW file's result, to which an editor would apply the RAW's settings once more."""
    if b"camera-raw-settings" not in xmp:
        return xmp
    return _keeping(xmp, lambda name: "camera-raw-settings" not in name)


def with_record(xmp: bytes, record: bytes) -> bytes:
    """`xmp` with our record added, for formats that have no other room for text."""
    if not record:
        return xmp
    entry = (
        '<rdf:Description rdf:about="" xmlns:mixrformer="urn:mixrformer:">'
        f"<mixrformer:Record>{escape(record.decode())}</mixrformer:Record></rdf:Description>"
    )
    end = b"</rdf:RDF>"
    return (xmp if end in xmp else _EMPTY).replace(end, entry.encode() + end, 1)


def contents(xmp: bytes) -> set[str]:
    text = _as_text(xmp)
    claims = {name for name, pattern in _STALE.items() if re.search(pattern, text)}
    if claims & {GAIN_MAP, MOTION_CLIP}:
        claims.discard("the pictures that its XMP lists")
    return claims | ({"its XMP"} if text.strip() else set())


def _as_text(xmp: bytes) -> str:
    return xmp.replace(b"\0", b"").decode("latin-1")


def _keeping(xmp: bytes, wanted: Callable[[str], object]) -> bytes:
    """With only the wanted properties. Empty if it is not XML."""
    from lxml import etree

    root = parsed(xmp)
    rdf = None if root is None else next(root.iter(f"{_RDF}RDF"), None)
    if rdf is None:
        return b""
    packet = etree.Element("{adobe:ns:meta/}xmpmeta", nsmap={"x": "adobe:ns:meta/"})
    kept = etree.SubElement(packet, rdf.tag, nsmap={"rdf": _RDF.strip("{}")})
    for description in rdf.findall(f"{_RDF}Description"):
        attributes = description.items()
        description.attrib.clear()
        for name, value in attributes:
            if wanted(name):
                with suppress(ValueError):  # A name that only a forgiving parser reads.
                    description.set(name, value)
        description.set(f"{_RDF}about", "")
        description[:] = [e for e in description.iterchildren(etree.Element) if wanted(e.tag)]
        description.text = description.tail = None
        kept.append(description)
    etree.cleanup_namespaces(packet)
    return bytes(etree.tostring(packet, encoding="utf-8"))


def parsed(xml: bytes) -> Any:
    """Its root element, or None. It never opens another file."""
    from lxml import etree

    parser = etree.XMLParser(
        recover=True, resolve_entities=False, remove_comments=True, huge_tree=True
    )
    try:
        return etree.fromstring(xml.strip(), parser)
    except etree.XMLSyntaxError:
        return None
