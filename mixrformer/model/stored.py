"""A model as one safetensors file. Reading it needs no torch, and runs none of its content."""

import hashlib
import json
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from mixrformer.errors import UserError
from mixrformer.files import digest, written_whole
from mixrformer.model.architecture import Architecture

FORMAT = 6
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
    looks: dict[str, "StoredModel"] = field(default_factory=dict)
    """The dives that have a model of their own. The fields above are the shared model."""
    dives: dict[str, np.ndarray] = field(default_factory=dict)
    """The waters of raw frames of each graded dive that it knows, with a look or without."""

    @cached_property
    def id(self) -> str:
        """Names the weights, wherever they are kept."""
        sha256 = hashlib.sha256()
        for name in sorted(self.weights):
            sha256.update(self.weights[name].tobytes())
        shared = sha256.hexdigest()[:16]
        looks = sorted((dive, look.id) for dive, look in self.looks.items())
        return digest([shared, looks]) if looks else shared

    @cached_property
    def shared(self) -> "StoredModel":
        """The model of the dives that have no look of their own."""
        return replace(self, looks={}, dives={})

    @property
    def parts(self) -> list["StoredModel"]:
        return [self.shared, *self.looks.values()]

    def look(self, dive: str | None) -> "StoredModel":
        """That dive's own model, or else the shared one."""
        return self.shared if dive is None else self.looks.get(dive, self.shared)

    def part(self, name: str) -> dict[str, np.ndarray]:
        """The weights of the "look" or of the "detail". Empty if the model has none."""
        return _under(f"{name}.", self.weights)

    def save(self, path: Path) -> None:
        tensors = self._tensors()
        for number, look in enumerate(self.looks.values()):
            tensors |= {f"looks.{number}.{name}": value for name, value in look._tensors().items()}
        tensors |= {f"dives.{number}": value for number, value in enumerate(self.dives.values())}
        header = {
            "format": FORMAT,
            **self._description(),
            "looks": {dive: look._description() for dive, look in self.looks.items()},
            "dives": list(self.dives),
            "checksum": _checksum(tensors),
        }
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
        looks = {
            dive: cls._of(description, _under(f"looks.{number}.", tensors))
            for number, (dive, description) in enumerate(header.get("looks", {}).items())
        }
        dives = {dive: tensors[f"dives.{n}"] for n, dive in enumerate(header.get("dives", []))}
        return replace(cls._of(header, tensors), looks=looks, dives=dives)

    def _tensors(self) -> dict[str, np.ndarray]:
        tensors = {_WEIGHTS + name: value for name, value in self.weights.items()}
        graph = np.frombuffer(self.graph, np.uint8)
        return tensors | {"graph": graph, "seen": self.seen, "waters": self.waters}

    def _description(self) -> dict[str, Any]:
        return {"architecture": asdict(self.arch), "facts": self.facts}

    @classmethod
    def _of(cls, description: dict[str, Any], tensors: dict[str, np.ndarray]) -> "StoredModel":
        return cls(
            Architecture.from_dict(description["architecture"]),
            _under(_WEIGHTS, tensors),
            tensors["seen"],
            tensors["waters"],
            description["facts"],
            tensors["graph"].tobytes(),
        )


def _under(prefix: str, tensors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): v for name, v in tensors.items() if name.startswith(prefix)}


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
