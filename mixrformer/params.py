"""`params.yaml`: everything that changes results, a section per stage."""

import difflib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from ruamel.yaml import YAML, YAMLError

from mixrformer.errors import UserError

AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Fraction = Annotated[float, Field(gt=0, lt=1)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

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
                raise ValueError(f"there is no parameter {name!r}. {hint}")
            if isinstance(value, bool):
                raise ValueError(f"{name} cannot be {str(value).lower()}")
        return values


class PairParams(Section):
    test_fraction: float = Field(default=0.2, gt=0, le=0.5)
    validation_fraction: float = Field(default=0.05, gt=0, le=0.4)
    burst_seconds: float = Field(default=2.0, ge=0)
    duplicate_similarity: Fraction = 0.7
    min_match: Fraction = 0.7


class ValidateParams(Section):
    min_side: int = Field(default=64, ge=1)
    max_bad_fraction: float = Field(default=0.5, ge=0, le=1)


class TrainParams(Section):
    recipe: Annotated[Literal["quick", "full", "paper"], AnyCase] = "quick"
    start_from: Annotated[Literal["champion", "starter", "scratch"], AnyCase] = "champion"
    steps: int | None = Field(default=None, ge=1)
    batch_size: int | None = Field(default=None, ge=1)
    learning_rate: float | None = Field(default=None, ge=0)
    varied_water: float | None = Field(default=None, ge=0, le=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    perceptual_weights: str = "timm/vgg19.tv_in1k"


class GateParams(Section):
    min_test_scenes: int = Field(default=8, ge=5)
    min_gain_db: float = Field(default=0.05, ge=0)
    significance: float = Field(default=0.05, gt=0, lt=0.5)
    max_ssim_loss: float = Field(default=0.01, ge=0)
    max_side: int = Field(default=1280, ge=64)


class EnhanceParams(Section):
    strength: float = Field(default=1.0, ge=0, le=1)


class Params(Section):
    pair: PairParams = PairParams()
    validate_: ValidateParams = Field(default=ValidateParams(), alias="validate")
    train: TrainParams = TrainParams()
    gate: GateParams = GateParams()
    enhance: EnhanceParams = EnhanceParams()


def load_params(path: Path) -> Params:
    try:
        # The reader that DVC uses, so that both see the same values.
        return Params.model_validate(YAML(typ="safe", pure=True).load(path))
    except YAMLError as error:
        raise UserError(f"{path.name} is not valid YAML: {error}") from None
    except ValidationError as error:
        raise UserError(f"{path.name}: {describe(error)}") from None


def describe(error: ValidationError) -> str:
    lines = []
    for problem in error.errors():
        place = ".".join(map(str, problem["loc"]))
        message = problem["msg"].removeprefix("Value error, ")
        found = "" if problem["type"] == "value_error" else f", not {problem['input']!r}"
        lines.append(f"{place}: {message}{found}".removeprefix(": "))
    return "; ".join(lines)
