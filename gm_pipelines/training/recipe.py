"""The settings of a training run, by name or from a TOML file."""

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

from gm_pipelines.limits import count, positive, within

# Each module holds one subclass of `Task` and a table of named recipes, `RECIPES`.
TASK_MODULES = {
    "ground-motion": "gm_pipelines.ground_motion.training.task",
    "wavefield": "gm_pipelines.wavefield.training.task",
}
_LENGTHS = ("steps", "epochs", "minutes")
_CHOICES = {
    "optimizer": ("adam", "adamw"),
    "schedule": ("constant", "cosine"),
    "mixed_precision": ("no", "bf16"),
}
_MOST_STEPS = 10**9
_LARGEST_BATCH = 65_536


@dataclass(frozen=True)
class Recipe:
    """How to train. Exactly one of `steps`, `epochs` and `minutes` gives the run's length.

    `batch_size` counts the examples of one optimiser step, over all processes and all
    `accumulation` passes. `model` and `data` belong to the task.
    """

    task: str
    scheduler: str = "heun-fast"
    steps: int | None = None
    epochs: float | None = None
    minutes: float | None = None
    batch_size: int = 32
    accumulation: int = 1
    optimizer: str = "adamw"
    learning_rate: float = 1e-3
    betas: tuple[float, float] = (0.9, 0.99)
    weight_decay: float = 0.0
    warmup_steps: int = 100
    schedule: str = "cosine"
    max_grad_norm: float = 1.0  # 0 turns clipping off
    ema_decay: float = 0.999
    mixed_precision: str = "no"
    log_sigma_mean: float = -0.3  # EDM draws ln σ from a normal distribution
    log_sigma_std: float = 1.3
    seed: int = 0
    checkpoint_every: int = 1000  # steps; the validation loss is taken at each checkpoint
    plot_every: int = 5000  # steps; 0 turns sample plots off
    validation_examples: int = 1024
    model: Mapping[str, Any] = field(default_factory=dict)
    data: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in _LENGTHS) != 1:
            raise ValueError("A recipe needs exactly one of steps, epochs and minutes.")
        for name in ("steps", "checkpoint_every", "validation_examples"):
            if getattr(self, name) is not None:
                count(name, getattr(self, name), _MOST_STEPS)
        count("batch_size", self.batch_size, _LARGEST_BATCH)
        count("accumulation", self.accumulation, self.batch_size)
        for name in ("epochs", "minutes", "learning_rate", "log_sigma_std"):
            if getattr(self, name) is not None:
                positive(name, getattr(self, name))
        for name in ("warmup_steps", "plot_every", "seed"):
            if not isinstance(value := getattr(self, name), int) or value < 0:
                raise ValueError(f"{name} must be a whole number, 0 or more, not {value}.")
        within("weight_decay", self.weight_decay, (0, 1))
        within("max_grad_norm", self.max_grad_norm, (0, 1e6))
        within("log_sigma_mean", self.log_sigma_mean, (-10, 10))
        within("ema_decay", self.ema_decay, (0, 0.999999))
        if len(self.betas) != 2:
            raise ValueError(f"betas must be two numbers, not {list(self.betas)}.")
        betas = tuple(within("betas", beta, (0, 0.999999)) for beta in self.betas)
        object.__setattr__(self, "betas", betas)
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise ValueError(f"{name} must be {' or '.join(choices)}, not {value!r}.")

    def changed(self, changes: Mapping[str, Any]) -> "Recipe":
        """A copy with other values. Tables merge key by key; a new length replaces the old."""
        settings = asdict(self)
        if changes.get("task", self.task) != self.task:
            raise ValueError("task cannot be changed: start from a recipe of the other task.")
        if any(name in changes for name in _LENGTHS):
            settings |= dict.fromkeys(_LENGTHS)
        return Recipe(**_merge(settings, changes))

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
    # The task that the name starts with comes first, so the other's libraries stay unloaded.
    for task in sorted(TASK_MODULES, key=lambda task: not name.startswith(task)):
        recipes |= import_module(TASK_MODULES[task]).RECIPES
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
            raise ValueError(f"{table}{key} must be {_kind(base[key])}, not {value!r}.")
        nested = isinstance(base[key], Mapping) and value is not None
        merged[key] = _merge(base[key], value, f"{table}{key}.") if nested else value
    return merged


def _kind(value: Any) -> str:
    kinds: dict[str, Any] = {
        "true or false": bool,
        "a number": int | float,
        "a list": list | tuple,
        "a table": Mapping,
        "text": str,
    }
    return next((name for name, kind in kinds.items() if isinstance(value, kind)), "a date")
