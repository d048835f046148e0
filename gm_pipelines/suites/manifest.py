"""The manifest: all that is needed to make a suite again, and to tell that it is the same."""

import hashlib
import json
import platform
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from gm_pipelines.io.text import read_bytes
from gm_pipelines.suites.folder import Exports
from gm_pipelines.targets.findings import Finding, at_least
from gm_pipelines.targets.measurement import Goal
from gm_pipelines.targets.request import SuiteRequest

MANIFEST = "manifest.json"
_FORMAT = 1
_DAMAGE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
_LIBRARIES = ("gm_pipelines", "torch", "diffusers", "transformers", "numpy", "scipy", "numba")


@dataclass(frozen=True)
class Manifest:
    """`command` is "generate" or "match"; `source` names the model, or the recordings.

    `conditions` are those that the pipeline worked to, and `files` has each record's SHA-256.
    `missed` counts the files that were set aside.
    """

    command: str
    source: dict[str, Any]
    conditions: dict[str, Any]
    exports: Exports
    files: dict[str, str]
    missed: int
    request: SuiteRequest
    versions: dict[str, str] = field(default_factory=lambda: _versions())

    @property
    def goal(self) -> Goal:
        """What the records were matched to, with a duration that the pipeline chose."""
        duration = self.conditions.get("significant_duration")
        return replace(
            self.request.goal, significant_duration=duration, adjusted=self.command == "match"
        )

    def completeness(self, paths: Sequence[Path]) -> Finding:
        """Whether every record that was asked for is among `paths`."""
        count = len(self.files) + self.missed
        found = [(sum(path.name in self.files for path in paths), "")]
        return at_least(
            "Complete", "Every file that was asked for", count, f"{{}} of {count}", found
        )

    def compare(self, files: dict[str, str]) -> Finding:
        """Whether the checksums of a suite that was made again are this one's."""
        same = sum(self.files.get(name) == checksum for name, checksum in files.items())
        count = max(len(self.files), len(files), 1)
        requirement = "Each file identical to the manifest's; another CPU or library may differ"
        return at_least("Reproduced", requirement, count, f"{{}} of {count}", [(same, "")])

    def write(self, folder: Path) -> None:
        content = {
            "format": _FORMAT,
            "command": self.command,
            "seed": self.request.seed if self.command == "generate" else None,
            "versions": self.versions,
            "source": self.source,
            "conditions": self.conditions,
            "exports": vars(self.exports),
            "files": self.files,
            "missed": self.missed,
            "request": self.request.to_dict(),
        }
        text = json.dumps(content, indent=1, default=lambda value: np.asarray(value).tolist())
        (folder / MANIFEST).write_text(text + "\n")

    @classmethod
    def read(cls, path: str | Path) -> "Manifest":
        """Read a manifest, or that of a folder."""
        path = Path(path) / MANIFEST if Path(path).is_dir() else Path(path)
        if not path.is_file():
            raise ValueError(f"There is no manifest at {path}.")
        try:
            content = json.loads(read_bytes(path))
            if content["format"] > _FORMAT:
                raise ValueError("a later release wrote it")
            return cls(
                content["command"],
                dict(content["source"]),
                dict(content["conditions"]),
                Exports(**content["exports"]),
                dict(content["files"]),
                int(content["missed"]),
                SuiteRequest.from_dict(content["request"]),
                dict(content["versions"]),
            )
        except _DAMAGE as error:
            cause = f"it has no {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ValueError(f"{path} is not a usable suite manifest: {cause}.") from error


def checksums(paths: Iterable[Path]) -> dict[str, str]:
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def _versions() -> dict[str, str]:
    """Of the libraries that had a part in the records."""
    loaded = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    return loaded | {"python": platform.python_version(), "machine": platform.machine()}
