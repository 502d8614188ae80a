"""Finding a dive's pictures by the names that people type in its text files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from mixrformer.data.layout import place_of
from mixrformer.pictures.kinds import file_and_time, is_frame
from mixrformer.text import folded


class Names:
    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = list(paths)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            place = place_of(file_and_time(path)[0])
            frame = [place_of(path).name] if is_frame(path) else []
            for name in (place.name, place.stem, *frame):
                self._by_name[name].append(path)

    def find(self, typed: str, whole: bool = False) -> list[str]:
        """The pictures of a file name, with or without its extension and folders.

        A bare name that repeats in several folders finds all of them, and a video's name all of its
        frames. Another extension finds them too, unless the name must be `whole`.
        """
        wanted = PurePosixPath(folded(unpadded(typed).replace("\\", "/")))
        found = self._by_name.get(wanted.name, [])
        if whole:
            return [path for path in found if str(wanted) in folded(path)]
        found = found or self._by_name.get(wanted.stem, [])
        exact = [path for path in found if f"/{folded(path)}".endswith(f"/{wanted}")]
        folders = {path: set(place_of(path).folder) for path in found}
        placed = [path for path in found if folders[path] and folders[path] <= set(wanted.parts)]
        return exact or placed or found


def unpadded(text: str) -> str:
    """Spreadsheets quote cells and pad rows."""
    return re.sub(r"^[\s,;]+|[\s,;]+$", "", text).strip("\"'").strip()
