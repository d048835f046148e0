"""Keeping every command from overwriting what its command line names as input."""

from collections.abc import Callable
from functools import wraps
from os.path import isfile
from pathlib import Path
from typing import Any

from gm_pipelines.io.atomic import reading

_OUTPUTS = ("out", "report", "spectra")
# Other text is no folder, whatever lies on the disk: `--code ec8 --out ec8` reads none.
_MAY_BE_FOLDERS = ("model", "checkpoint", "data")


def sparing_inputs(command: Callable[..., None]) -> Callable[..., None]:
    @wraps(command)
    def guarded(**options: Any) -> None:
        inputs = [
            value
            for name, given in options.items()
            for value in (given if isinstance(given, list) else [given])
            if name not in _OUTPUTS and _is_path(name, value)
        ]
        with reading(inputs):
            command(**options)

    return guarded


def _is_path(name: str, value: object) -> bool:
    if isinstance(value, str):
        # Unlike Path.is_file, this takes text of any length.
        return name in _MAY_BE_FOLDERS or isfile(value)  # noqa: PTH113
    return isinstance(value, Path)
