"""What is taken out of an MP4 or QuickTime file's boxes. All the rest stays as it is."""

import struct
from typing import Any
from uuid import UUID

from mixrformer.enhancing.video.box_tree import TRAILER, Node, sample_entries
from mixrformer.enhancing.video.previews import holds_picture, without_xmp_thumbnail
from mixrformer.enhancing.video.tags import is_safe
from mixrformer.pictures.boxes import boxes

SIGNATURE = UUID("d8fec3d6-1b0e-483c-9297-5828877ec481").bytes  # C2PA
_SPHERICAL = UUID("ffcc8263-f855-4a93-8814-587a02521fdd").bytes
DATE = b"\xa9day"
PREVIEW_BOXES = (b"covr", b"THMB", b"thmb", b"pnot", b"PICT")
_PADDING = (b"free", b"skip", TRAILER)
_ITEMS = (b"iloc", b"iinf", b"pitm", b"iprp", b"iref")
OLD_CODEC = {b"avcC", b"hvcC", b"av1C", b"vpcC", b"vvcC", b"esds", b"glbl", b"d263", b"SMI "}
OLD_CODEC |= {b"btrt", b"fiel", b"apvC", b"jp2h"}
"""Boxes of a sample entry that the new encoding makes anew, or has no use for."""
OUTDATED = {
    **dict.fromkeys((b"dvcC", b"dvvC", b"dvwC", b"hvcE"), "its Dolby Vision metadata"),
    **dict.fromkeys((b"lhvC", b"mvcC"), "its second eye's view"),
    **dict.fromkeys((b"clli", b"CoLL"), "its figures for the brightest light (MaxCLL)"),
}
"""Boxes of a sample entry that are not true of the new pictures."""
_SAFE_IN_AN_ENTRY = {b"pasp", b"colr", b"clap", b"gama", b"chrm", b"mdcv", b"amve"}
_SAFE_IN_AN_ENTRY |= {b"st3d", b"sv3d", b"vexu", b"hfov"}
# The date, make, model and software, then GoPro's firmware, lens, settings and highlights.
_SAFE_TAGS = {DATE, b"date", b"\xa9mak", b"\xa9mod", b"\xa9mdl", b"\xa9swr", b"\xa9too", b"CNMN"}
_SAFE_TAGS |= {b"FIRM", b"LENS", b"CAME", b"SETT", b"MUID", b"HMMT", b"BCID", b"GUMI"}
_SAFE = {
    b"file": {b"ftyp", b"moov"},
    b"moov": {b"mvhd", b"iods", b"trak", b"udta", b"meta"},
    b"trak": {b"tkhd", b"edts", b"tref", b"tapt", b"mdia", b"udta", b"meta"},
    b"mdia": {b"mdhd", b"hdlr", b"elng", b"minf"},
    b"minf": {b"vmhd", b"smhd", b"nmhd", b"gmhd", b"hdlr", b"dinf", b"stbl"},
    b"stbl": {b"stsd", b"stts", b"ctts", b"cslg", b"stss", b"stps", b"sdtp", b"stsc", b"stsz"}
    | {b"stz2", b"stco", b"co64", b"sgpd", b"sbgp"},
    b"tref": {b"tmcd", b"fall", b"sync"},
    b"udta": {b"meta", *_SAFE_TAGS},
    b"meta": {b"hdlr", b"keys", b"ilst"},
    b"ilst": _SAFE_TAGS,
}
"""By their parent, the boxes that are known to hold no location."""


def is_preview(node: Node) -> bool:
    return node.kind in PREVIEW_BOXES or (node.kind != b"stsd" and holds_picture(node.data))


def is_padding(node: Node) -> bool:
    return node.kind in _PADDING and len(set(node.data[:4096])) <= 1


def is_signature(node: Node) -> bool:
    return node.kind == b"uuid" and node.data.startswith(SIGNATURE)


def remove_untrue(node: Node) -> None:
    """Previews, signatures, and whatever points at places in the old file."""
    points_into_file = node.kind == b"meta" and not node.find(b"idat")
    kept = []
    for child in node.children:
        if child.kind != b"stbl":
            remove_untrue(child)
        if is_preview(child) and not is_signature(child):
            child.data = _without_pictures(child)
            if not child.data:
                continue
        child.data = without_xmp_thumbnail(child.data)
        is_pointer = child.kind in (b"gps ", b"mvex") or (points_into_file and child.kind in _ITEMS)
        if not (is_pointer or is_signature(child) or is_padding(child)):
            kept.append(child)
    if node.find(b"idat") and not any(child.kind == b"idat" for child in kept):
        kept = [child for child in kept if child.kind not in _ITEMS]
    node.children = kept


def keep_only_safe(node: Node) -> None:
    node.tail = b""
    node.children = [
        child
        for child in node.children
        if child.kind in _SAFE[node.kind]
        or (node.kind == b"trak" and child.kind == b"uuid" and child.data.startswith(_SPHERICAL))
    ]
    keys, items = node.find(b"keys"), node.find(b"ilst")
    if keys:
        _keep_safe_keys(keys, items or Node(b"ilst"))
    for child in node.children:
        if child.kind == b"hdlr":
            child.data = child.data[:24] + b"\0"  # A track's name is free text.
        elif child.kind in _SAFE and not keys:
            keep_only_safe(child)


def merged_entry(old_track: Node, new_track: Node, is_rgb: bool, remove_location: bool) -> Node:
    """The new codec's sample entry, with what the old one said of shape, projection and light."""
    entry, old = sample_entries(new_track)[0], sample_entries(old_track)[:1]
    carried = [box for first in old for box in first.children if box.kind not in OLD_CODEC]
    if any(box.kind == b"lhvC" for box in carried):
        for box in (box for box in carried if box.kind == b"vexu"):  # The projection stays.
            parts = (part for part in boxes(box.data) if part.kind != b"eyes")
            box.data = b"".join(box.data[part.start : part.end] for part in parts)
    carried = [
        box
        for box in carried
        if box.kind not in OUTDATED
        and (box.kind in _SAFE_IN_AN_ENTRY or not remove_location)
        and not (is_rgb and box.kind == b"colr" and box.data.startswith(b"ncl"))
    ]
    replaced = {box.kind for box in carried if box.kind != b"colr" or box.data.startswith(b"ncl")}
    entry.children = [box for box in entry.children if box.kind not in replaced] + carried
    return entry


def add_date(index: Node, time: str) -> None:
    if not any(node.kind == DATE for _, node in index.walk()):
        undetermined_language = 0x55C4
        text = struct.pack(">HH", len(time), undetermined_language) + time.encode()
        _user_data(index).children.append(Node(DATE, text))


def add_chapters(index: Node, chapters: list[Any], titled: bool) -> None:
    """As a plain list, for a file whose track of chapters is not carried over."""
    entries = []
    for chapter in chapters[:255]:
        title = chapter["metadata"].get("title", "").encode()[:255] if titled else b""
        start = round(chapter["start"] * (chapter["time_base"] or 0) * 10**7)
        entries.append(struct.pack(">QB", min(max(start, 0), 1 << 62), len(title)) + title)
    header = b"\1" + bytes(7) + bytes([len(entries)])
    _user_data(index).children.append(Node(b"chpl", header + b"".join(entries)))


def _user_data(index: Node) -> Node:
    if not index.find(b"udta"):
        index.children.append(Node(b"udta"))
    return index["udta"]


def _without_pictures(node: Node) -> bytes:
    """A maker's box often consists of further boxes, of which only some are pictures."""
    start = 16 if node.kind == b"uuid" else 0
    data, parts, end = node.data, [], start
    for box in boxes(data, start):
        end = box.end
        if not holds_picture(part := data[box.start : end]):
            parts.append(part)
    is_divisible = end == len(data) and node.kind not in PREVIEW_BOXES
    return data[:start] + b"".join(parts) if parts and is_divisible else b""


def _keep_safe_keys(keys: Node, items: Node) -> None:
    """An item is known by the number of its key, so those that stay are numbered again."""
    names, numbers = [], {}
    for number, box in enumerate(boxes(keys.data, 8), 1):
        if is_safe(keys.data[box.body : box.end].decode(errors="replace")):
            names.append(keys.data[box.start : box.end])
            numbers[number.to_bytes(4)] = len(names).to_bytes(4)
    keys.data = bytes(4) + len(names).to_bytes(4) + b"".join(names)
    items.children = [Node(numbers[i.kind], i.data) for i in items.children if i.kind in numbers]
    items.tail = b""
