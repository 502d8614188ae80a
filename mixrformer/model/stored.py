"""A model as one safetensors file. Reading it needs no torch, and runs none of its content."""

import hashlib
import json
import zlib
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from mixrformer.errors import UserError
from mixrformer.files import written_whole
from mixrformer.model.architecture import Architecture

FORMAT = 3
STARTER = Path(__file__).with_name("starter.safetensors")
_WEIGHTS = "weights."
_BLANK = bytes(2048)  # Half a disk block: one may straddle two tensors.


@dataclass(frozen=True)
class StoredModel:
    arch: Architecture
    weights: dict[str, np.ndarray]
    seen: np.ndarray
    """Fingerprints of all that it and its ancestors were trained or validated on."""
    waters: np.ndarray
    """The colours of the water in those pictures, row for row."""
    facts: dict[str, Any] = field(default_factory=dict)
    """How it was made: the data's digest, the settings, the code's version."""
    graph: bytes = b""
    """The model as ONNX, from a working copy to its field. Empty at native size."""

    @cached_property
    def id(self) -> str:
        """Names the weights, wherever they are kept."""
        digest = hashlib.sha256()
        for name in sorted(self.weights):
            digest.update(self.weights[name].tobytes())
        return digest.hexdigest()[:16]

    def part(self, name: str) -> dict[str, np.ndarray]:
        """The weights of the "look" or of the "detail". Empty if the model has none."""
        inside = (item for item in self.weights.items() if item[0].startswith(f"{name}."))
        return {full_name.removeprefix(f"{name}."): value for full_name, value in inside}

    def save(self, path: Path) -> None:
        tensors = {_WEIGHTS + name: value for name, value in self.weights.items()}
        tensors |= {"graph": np.frombuffer(self.graph, np.uint8), "seen": self.seen}
        tensors |= {"waters": self.waters}
        header = {"format": FORMAT, "architecture": asdict(self.arch), "facts": self.facts}
        header["checksum"] = _checksum(tensors)
        with written_whole(path) as partial:
            partial.write_bytes(safetensors.numpy.save(tensors, {"mixrformer": json.dumps(header)}))

    @classmethod
    def load(cls, path: Path) -> "StoredModel":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                header = json.loads((file.metadata() or {})["mixrformer"])
                tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        except (safetensors.SafetensorError, KeyError, OSError, ValueError):
            raise UserError(f"{path} is not a MixRformer model file, or is damaged.") from None
        if header["format"] > FORMAT:
            raise UserError(f"{path} was made by a newer MixRformer. Upgrade to use it.")
        if _is_damaged(tensors, header.get("checksum")):
            raise UserError(f"{path} is damaged. Copy or export it again.")
        graph, seen, waters = (tensors.pop(name) for name in ("graph", "seen", "waters"))
        arch = Architecture.from_dict(header["architecture"])
        weights = {name.removeprefix(_WEIGHTS): value for name, value in tensors.items()}
        return cls(arch, weights, seen, waters, header["facts"], graph.tobytes())


def _checksum(tensors: dict[str, np.ndarray]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].tobytes(), checksum)
    return checksum


def _is_damaged(tensors: dict[str, np.ndarray], checksum: int | None) -> bool:
    if checksum is not None:
        return checksum != _checksum(tensors)
    # Files of 0.3.0 and before have no checksum. But the graph holds the weights a second time,
    # so a blank stretch in only one of the two is damage.
    graph = tensors["graph"].tobytes()
    rest = b"".join(value.tobytes() for name, value in tensors.items() if name != "graph")
    return bool(graph) and (_BLANK in graph) != (_BLANK in rest)
