"""The classes that a checkpoint may name, and what this package's models share.

A checkpoint gives a class's name alone, so it keeps loading when files move, and can never make
Python import a module of its choice.
"""

from collections.abc import Iterator
from typing import Any

import diffusers
from diffusers import ConfigMixin, ModelMixin, SchedulerMixin
from torch import Tensor


class Component(ModelMixin, ConfigMixin):
    """A model that loads earlier formats, and refuses tensors that do not fit it."""

    def upgrade(self, tensors: dict[str, Tensor]) -> None:
        """Bring stored tensors up to today's format, in place. Their names tell their format."""

    def _fix_state_dict_keys_on_load(self, tensors: dict[str, Tensor]) -> None:
        """diffusers calls this on loading, and would itself only warn of a missing tensor."""
        # Mapped from their file, they would change with it, and round by their offset in it.
        tensors.update({name: tensor.clone() for name, tensor in tensors.items()})
        self.upgrade(tensors)
        found, wanted = (
            {(name, tuple(tensor.shape)) for name, tensor in each.items()}
            for each in (tensors, self.state_dict())
        )
        if unlike := found ^ wanted:
            raise ValueError(
                f"the weights of its {type(self).__name__} do not fit {self.config_name}, "
                f"at {min(unlike)[0]}"
            )


def component_class(name: str) -> Any:
    """A model or scheduler that the running program has defined, a stock scheduler, or None."""
    if name.endswith(("ModelMixin", "SchedulerMixin", "Scheduler")) and hasattr(diffusers, name):
        return getattr(diffusers, name)
    return find_subclass(name, ModelMixin) or find_subclass(name, SchedulerMixin)


def find_subclass(name: str, base: type) -> Any:
    own = (kind for kind in _subclasses(base) if not kind.__module__.startswith("diffusers."))
    return next((kind for kind in own if kind.__name__ == name), None)


def introduce_to_diffusers(kind: type) -> None:
    """diffusers looks up a pipeline's or scheduler's `_class_name` in its own namespace alone."""
    if not hasattr(diffusers, kind.__name__):
        setattr(diffusers, kind.__name__, kind)


def _subclasses(base: type) -> Iterator[type]:
    children: list[type] = base.__subclasses__()
    for kind in children:
        yield kind
        yield from _subclasses(kind)
