"""Another tool's results: which file in its folder belongs to which raw picture."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mixrformer.data.layout import place_of
from mixrformer.data.manifests import Pair
from mixrformer.data.pairing.names import SEPARATORS, without_suffixes
from mixrformer.errors import UserError
from mixrformer.evaluation.scoring import Source
from mixrformer.files import walk
from mixrformer.pictures.kinds import is_photo
from mixrformer.pictures.reading import read_picture
from mixrformer.text import folded


def results_in(folder: Path, pairs: Sequence[Pair]) -> Source:
    """Results are named as the raw pictures are; or with a suffix; or also with a prefix."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    exact, suffixed, prefixed = defaultdict(list), defaultdict(list), defaultdict(list)
    for path in filter(is_photo, walk(folder)):
        stem = folded(path.stem)
        exact[stem].append(path)
        for shorter in without_suffixes(stem):
            suffixed[shorter].append(path)
        endings = [stem[cut.end() :] for cut in re.finditer(SEPARATORS, stem)]
        for inner in {name for end in endings for name in (end, *without_suffixes(end))}:
            prefixed[inner].append(path)

    files, owners = {}, dict[Path, str]()
    for raw in (str(row.raw) for row in pairs):
        stem = place_of(raw).stem
        file = _only(exact[stem] or suffixed[stem] or prefixed[stem], raw, folder)
        if (owner := owners.setdefault(file, raw)) != raw:
            raise UserError(
                f"{file} could be the result of {owner} or of {raw}. Name each result as its "
                "picture, in the same subfolders."
            )
        files[raw] = file

    def read(pair: Pair, raw: np.ndarray) -> np.ndarray:
        return read_picture(files[str(pair.raw)], (raw.shape[0], raw.shape[1]))

    return read


def _only(found: list[Path], raw: str, folder: Path) -> Path:
    """Where names repeat, the subfolders decide."""
    above = f"/{folded(raw).rpartition('/')[0]}/"
    within = {file: folded(file.relative_to(folder).parent.as_posix()) for file in found}
    found = [file for file in found if above.endswith(f"/{within[file]}/")] or found
    if len(found) != 1:
        what = f"several results ({found[0]}, {found[1]})" if found else "no result"
        raise UserError(f"{folder} has {what} for {raw}. It needs one for each picture.")
    return found[0]
