"""The settings of a training run, by name or from a TOML file."""

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict, field
from difflib import get_close_matches
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeInt, PositiveFloat, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from gm_pipelines.training.task import tasks

_LENGTHS = ("steps", "epochs", "minutes")
_KINDS = {bool: "true or false", list: "a list", tuple: "a list", dict: "a table", str: "text"}

Count = Annotated[int, Field(ge=1, le=10**9)]
Decay = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True, config=ConfigDict(allow_inf_nan=False, extra="forbid"))
class Recipe:
    """How to train. Exactly one of `steps`, `epochs` and `minutes` gives the run's length.

    `batch_size` counts the examples of one optimiser step, over all processes and all
    `accumulation` passes. `model` and `data` belong to the task.
    """

    task: str
    scheduler: str = "heun-fast"
    steps: Count | None = None
    epochs: PositiveFloat | None = None
    minutes: PositiveFloat | None = None
    batch_size: Annotated[int, Field(ge=1, le=65_536)] = 32
    accumulation: Count = 1
    optimizer: Literal["adam", "adamw"] = "adamw"
    learning_rate: PositiveFloat = 1e-3
    betas: tuple[Decay, Decay] = (0.9, 0.99)
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.0
    warmup_steps: NonNegativeInt = 100
    schedule: Literal["constant", "cosine"] = "cosine"
    max_grad_norm: Annotated[float, Field(ge=0)] = 1.0  # 0 turns clipping off
    ema_decay: Decay = 0.999
    mixed_precision: Literal["no", "bf16"] = "no"
    log_sigma_mean: Annotated[float, Field(ge=-10, le=10)] = -0.3  # EDM's ln σ is normal
    log_sigma_std: PositiveFloat = 1.3
    seed: NonNegativeInt = 0
    checkpoint_every: Count = 1000  # steps; the validation loss is taken at each checkpoint
    plot_every: NonNegativeInt = 5000  # steps; 0 turns sample plots off
    validation_examples: Count = 1024
    model: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in _LENGTHS) != 1:
            raise ValueError("A recipe needs exactly one of `steps`, `epochs` and `minutes`.")
        if self.accumulation > self.batch_size:
            raise ValueError(f"`accumulation` must be at most `batch_size`, {self.batch_size}.")

    def as_json(self) -> dict[str, Any]:
        return TypeAdapter(Recipe).dump_python(self, mode="json")

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """A copy with other values. Tables merge key by key; a new length replaces the old."""
        settings = asdict(self)
        if changes.get("task", self.task) != self.task:
            raise ValueError("`task` cannot be changed: start from a recipe of the other task.")
        if any(name in changes for name in _LENGTHS):
            settings |= dict.fromkeys(_LENGTHS)
        try:
            return Recipe(**_merge(settings, changes))
        except ValidationError as error:
            fault = error.errors()[0]
            if not fault["loc"]:
                raise fault["ctx"]["error"] from None
            key = str(fault["loc"][0])
            raise ValueError(f"`{key}` cannot be {changes.get(key)!r}. {fault['msg']}.") from None

    def total_steps(self, num_examples: int) -> int | None:
        """The run's length in steps, or None if the clock ends it."""
        if self.epochs is None:
            return self.steps
        return math.ceil(self.epochs * num_examples / self.batch_size)

    def learning_rate_at(self, step: int, progress: float) -> float:
        """The rate for `step`, counted from 0, when a share `progress` of the run is done."""
        warmup = min(1.0, (step + 1) / (self.warmup_steps + 1))
        decay = (1 + math.cos(math.pi * progress)) / 2 if self.schedule == "cosine" else 1.0
        return self.learning_rate * warmup * decay


def load_recipe(name_or_file: str, default_base: Callable[[], Recipe] | None = None) -> Recipe:
    """A named recipe, or a TOML file that names one as its `base` and changes some keys."""
    file = Path(name_or_file)
    if file.suffix != ".toml" and not file.is_file():
        return _named(name_or_file)
    if not file.is_file():
        raise ValueError(f"The recipe file {file} does not exist.")
    changes = parse_settings(file.read_text(encoding="utf-8-sig"), str(file))
    if (folder := file.parent / str(changes.get("scheduler"))).is_dir():
        changes["scheduler"] = str(folder)
    if "base" in changes:
        return _named(str(changes.pop("base"))).changed(changes)
    if default_base is None:
        raise ValueError(f'{file} must name the recipe that it changes: base = "NAME".')
    return default_base().changed(changes)


def parse_settings(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{source} is not valid TOML: {error}.") from None


def _named(name: str) -> Recipe:
    recipes: dict[str, Recipe] = {}
    for task in tasks(likely=name):
        recipes |= task.recipes
        if name in recipes:
            return recipes[name]
    raise ValueError(f"There is no recipe named {name!r}. The recipes are {', '.join(recipes)}.")


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any], table: str = "") -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if key not in base:
            close = get_close_matches(key, list(base), 1)
            hint = f"Did you mean {close[0]}?" if close else f"The keys are {', '.join(base)}."
            raise ValueError(f"The recipe has no key {table}{key}. {hint}")
        if base[key] is not None and value is not None and _kind(value) != _kind(base[key]):
            raise ValueError(f"`{table}{key}` must be {_kind(base[key])}, not {value!r}.")
        nested = isinstance(base[key], Mapping) and value is not None
        merged[key] = _merge(base[key], value, f"{table}{key}.") if nested else value
    return merged


def _kind(value: Any) -> str:
    return _KINDS.get(type(value), "a number" if isinstance(value, Real) else "a date")
