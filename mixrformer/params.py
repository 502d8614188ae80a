"""`params.yaml`: everything that changes results, a section per stage."""

import difflib
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)
from ruamel.yaml import YAML, YAMLError

from mixrformer.errors import UserError
from mixrformer.files import read_text, write_text
from mixrformer.text import folded

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Synonyms = BeforeValidator(
    lambda value: {"jpg": "jpeg", "tif": "tiff"}.get(str(value).lower(), value)
)
Fraction = Annotated[float, Field(gt=0, lt=1)]


def _version_or(*words: str) -> PlainValidator:
    def checked(value: Any) -> str | int:
        text = str(value).strip().lower()
        if text in words:
            return text
        if text.isdecimal() and int(text) > 0:
            return int(text)
        raise ValueError(f"expected {', '.join(words)} or a version's number, not {value!r}")

    return PlainValidator(checked)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    switches: ClassVar[tuple[str, ...]] = ()
    """The names that take true or false."""

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError("expected indented lines of the form 'name: value'")
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for name, value in values.items():
            if name not in known:
                close = difflib.get_close_matches(str(name).lower(), known, 1)
                hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(known)}."
                if isinstance(value, dict) and value.keys() & DiveParams.model_fields.keys():
                    hint += " A dive's name must be indented under dives:"
                raise ValueError(f"there is no parameter {name!r}. {hint}")
            if isinstance(value, bool) and name not in cls.switches:
                raise ValueError(f"{name} cannot be {str(value).lower()}")
        return values


class IngestParams(Section):
    source: Annotated[Literal["jpeg", "raw"], AnyCase, Synonyms] = "jpeg"
    """Which of a RAW and its JPEG twin teaches, and is enhanced."""


class PairParams(Section):
    test_fraction: float = Field(default=0.2, gt=0, le=0.5)
    """The share of the first scenes that test, in dives without a test.txt."""
    validation_fraction: float = Field(default=0.05, gt=0, le=0.4)
    """The share of the other scenes that validate."""
    burst_seconds: float = Field(default=2.0, ge=0)
    """One camera's frames that are closer in time are one scene."""
    duplicate_similarity: Fraction = 0.7
    """Raw pictures whose fingerprints correlate this much are one scene."""
    min_match: Fraction = 0.7
    """An aligned reference whose structure correlates less with its raw picture's is set aside."""


class ValidateParams(Section):
    min_side: int = Field(default=64, ge=1)
    """In pixels, of both pictures of a pair."""
    max_bad_fraction: float = Field(default=0.5, ge=0, le=1)
    """A larger share of unusable references skips the training."""


class TrainParams(Section):
    recipe: Annotated[Literal["quick", "full", "paper"], AnyCase] = "quick"
    """A name in `training.recipes.RECIPES`."""
    start_from: Annotated[str | int, _version_or("champion", "starter", "scratch")] = "champion"
    """The first weights. A choice that is missing, or of another shape, gives way to the next."""
    steps: int | None = Field(default=None, ge=1)
    """None takes it from the recipe and the number of pairs."""
    batch_size: int | None = Field(default=None, ge=1)
    """For each network of an ensemble. None is the recipe's."""
    learning_rate: float | None = Field(default=None, ge=0)
    """The peak rate. None is the recipe's."""
    varied_water: float | None = Field(default=None, ge=0, le=1)
    """The share of training pictures that are put in other water. None is the recipe's."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Decides the first weights, the batches and their augmentation."""
    perceptual_weights: str = "timm/vgg19.tv_in1k"
    """The VGG of the paper's loss: a Hugging Face name or a file."""


class GateParams(Section):
    min_test_scenes: int = Field(default=8, ge=5)
    """With a smaller test split, the gate cross-validates."""
    min_gain_db: float = Field(default=0.05, ge=0)
    """The PSNR gain over the champion and the starter, at its lower confidence limit."""
    significance: float = Field(default=0.05, gt=0, lt=0.5)
    """The accepted chance of promoting a candidate that is no better, over all tries."""
    max_ssim_loss: float = Field(default=0.01, ge=0)
    """How far the mean SSIM may lie under a rival's."""
    max_side: int = Field(default=1280, ge=64)
    """Of a larger picture, tiles are scored that add up to this longer side."""


class EnhanceParams(Section):
    strength: float = Field(default=1.0, ge=0, le=1)
    """The share of the correction that `enhanced/` gets."""
    format: Annotated[Literal["same", "jpeg", "tiff"], AnyCase, Synonyms] = "same"
    """Of the photos there: each one's own (TIFF for RAW), JPEG, or 16-bit TIFF."""


class DiveParams(Section):
    switches = ("train", "transect")

    freeze: Annotated[str | int, _version_or("starter")] | None = None
    """The version that makes this dive's results, whatever the champion is."""
    train: bool = True
    """False keeps its grades from teaching and from testing."""
    transect: bool = False
    """True gives all photos of each of its folders one correction."""


def _by_dive(values: Any) -> Any:
    """YAML reads a name such as 2026 or 2026-05-04 as a number or a date."""
    if not isinstance(values, dict | None):
        raise ValueError("expected each dive's name, with its parameters indented under it")
    return {str(name): {} if given is None else given for name, given in (values or {}).items()}


class Params(Section):
    ingest: IngestParams = IngestParams()
    pair: PairParams = PairParams()
    validate_: ValidateParams = Field(default=ValidateParams(), alias="validate")
    train: TrainParams = TrainParams()
    gate: GateParams = GateParams()
    enhance: EnhanceParams = EnhanceParams()
    dives: Annotated[dict[str, DiveParams], BeforeValidator(_by_dive)] = {}

    def of_dives(self, dives: Collection[str]) -> dict[str, DiveParams]:
        """For each of these, which are all that `data/` has. A misspelt name is an error."""
        known = {folded(dive): dive for dive in dives}
        for name in self._by_plain_name.keys() - known.keys():
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {known[close[0]]!r}?" if close else "Mend or remove its entry."
            if name.replace(".", "", 1).isdecimal():  # As 007, 2025.10 and 2025_06 are.
                hint += " YAML reads such a name as a number, unless it is in quotes."
            raise UserError(f"params.yaml: dives: there is no dive {name!r} in data/. {hint}")
        return {dive: self.of_dive(dive) for dive in dives}

    def of_dive(self, dive: str) -> DiveParams:
        return self._by_plain_name.get(folded(dive), DiveParams())

    @property
    def _by_plain_name(self) -> dict[str, DiveParams]:
        return {folded(name).strip("/"): own for name, own in self.dives.items()}


def load_params(path: Path) -> Params:
    try:
        # The reader that DVC uses, so that both see the same values.
        return Params.model_validate(YAML(typ="safe", pure=True).load(path))
    except YAMLError as error:
        in_the_way = re.search(rb"^dives: *\{\}\s*\n[ \t]+[^\s#]", path.read_bytes(), re.MULTILINE)
        cause = "remove the {} after dives:" if in_the_way else error
        raise UserError(f"{path.name} is not valid YAML: {cause}") from None
    except ValidationError as error:
        raise UserError(f"{path.name}: {describe(error)}") from None


def quote_dive_names(path: Path) -> None:
    """Make text of names such as 2026-05-04 and 007. DVC fails on a date, once a stage has run."""
    if not load_params(path).dives:
        return
    text = read_text(path)
    sections = {key.value: value for key, value in YAML(typ="safe", pure=True).compose(text).value}
    if names := [name for name, _ in sections["dives"].value if not name.tag.endswith(":str")]:
        for name in reversed(names):
            start, end = name.start_mark.index, name.end_mark.index
            text = f'{text[:start]}"{text[start:end]}"{text[end:]}'
        write_text(path, text)


def describe(error: ValidationError) -> str:
    lines = []
    for problem in error.errors():
        place = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        found = "" if problem["type"] == "value_error" else f", not {problem['input']!r}"
        lines.append(f"{place}: {message}{found}".removeprefix(": "))
    return "; ".join(lines)
