"""The classes that a checkpoint may name.

A checkpoint gives a class's name alone, so it keeps loading when files move, and can never make
Python import a module of its choice.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import diffusers
from diffusers import ModelMixin, SchedulerMixin


def component_class(name: str) -> Any:
    """A model or scheduler of this package or of the running program, or a stock scheduler."""
    if name.endswith("Scheduler") and hasattr(diffusers, name):
        return getattr(diffusers, name)
    packages = ("diffusion", "ground_motion.models", "wavefield.models")
    return find_subclass(name, (ModelMixin, SchedulerMixin), packages)


def find_subclass(name: str, bases: tuple[type, ...], packages: tuple[str, ...]) -> Any:
    """The subclass of that name, importing this project's `packages` until it is defined."""
    unread = (
        f"gm_pipelines.{package}.{module.name}"
        for package in packages
        for module in iter_modules(import_module(f"gm_pipelines.{package}").__path__)
    )
    while True:
        for kind in (kind for base in bases for kind in _subclasses(base)):
            if kind.__name__ == name and not kind.__module__.startswith("diffusers."):
                return kind
        if (module := next(unread, None)) is None:
            raise ValueError(
                f"The checkpoint needs the class {name!r}, which this version of gm-pipelines "
                "does not have. Code from a checkpoint is never run."
            )
        import_module(module)


def _subclasses(base: type) -> Iterator[type]:
    children: list[type] = base.__subclasses__()
    for kind in children:
        yield kind
        yield from _subclasses(kind)
