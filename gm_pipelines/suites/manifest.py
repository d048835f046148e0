"""The manifest: all that is needed to make a suite again, and to tell that it is the same."""

import hashlib
import platform
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError, field_validator

from gm_pipelines.io.export import FORMATS, check_export
from gm_pipelines.io.recordings import Recording
from gm_pipelines.io.text import read_bytes
from gm_pipelines.targets.findings import Finding, at_least
from gm_pipelines.targets.request import SuiteRequest, explain
from gm_pipelines.targets.target import Energy, Fit, Target

MANIFEST = "manifest.json"
_Own = Literal["significant_duration", "onset", "displacement", "pulse_period"]
_LIBRARIES = ("gm_pipelines", "torch", "diffusers", "transformers", "numpy", "scipy", "numba")


def _versions() -> dict[str, str]:
    """Of the libraries that had a part in the records."""
    loaded = {
        name: str(sys.modules[name].__version__) for name in _LIBRARIES if name in sys.modules
    }
    return loaded | {"python": platform.python_version(), "machine": platform.machine()}


class Exports(BaseModel, frozen=True):
    """The solvers' formats to write beside the AT2 files, each in a folder of its name."""

    formats: tuple[str, ...] = ()
    units: str = "g"

    @classmethod
    def of(cls, formats: Sequence[str], units: str) -> "Exports":
        given = [formats] if isinstance(formats, str) else formats
        names = [name.strip().lower() for names in given for name in names.split(",")]
        others = tuple(name for name in dict.fromkeys(names) if name != "at2")
        for name in others or ["at2"]:
            check_export(name, units)
        return cls(formats=others, units=units)

    def __str__(self) -> str:
        chosen = (FORMATS[name] for name in self.formats)
        others = (f"{format.description} in {format.units_for(self.units)}" for format in chosen)
        return "; ".join(["PEER AT2 in g", *others])


class Manifest(BaseModel):
    format: Literal[1, 2] = 2
    command: str
    versions: dict[str, str] = Field(default_factory=_versions)
    #: The model, or the recordings.
    source: dict[str, Any] = {}
    exports: Exports
    #: Each record file's SHA-256, and the number of those that were set aside.
    files: dict[str, str] = {}
    missed: int = 0
    #: What the request left open and was then chosen, for every component and for each.
    conditions: dict[str, float | None] = {}
    own_conditions: dict[str, dict[_Own, float]] = {}
    request: SuiteRequest

    @field_validator("exports")
    @classmethod
    def _exportable(cls, exports: Exports) -> Exports:
        return Exports.of(exports.formats, exports.units)

    def target_of(self, motion: Recording) -> Target:
        """What this motion of the suite was matched to."""
        if self.command == "select":
            return recorded_target(self.request)
        target = self.request.target
        if duration := self.conditions.get("significant_duration"):
            target = target.with_energy(significant_duration=duration)
        own: list[dict[Any, Any]] = [
            dict(self.own_conditions.get(record.name, {})) for record in motion.components
        ]
        pulse_period = max(values.pop("pulse_period", 0.0) for values in own)
        energies = [replace(target.energy, **values) for values in own[: len(motion.horizontals)]]
        upward = replace(target.vertical_energy, **own[-1])
        generated = self.command == "generate"
        return replace(
            target,
            energies=tuple(energies) or target.energies,
            vertical_energy=upward,
            pulse_period=pulse_period or target.pulse_period,
            generated=generated,
            band_limited=generated and target.band_limited,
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

    @classmethod
    def read(cls, path: str | Path) -> "Manifest":
        """Read a manifest, or that of a folder."""
        path = Path(path) / MANIFEST if Path(path).is_dir() else Path(path)
        if not path.is_file():
            raise ValueError(f"There is no manifest at {path}.")
        try:
            return cls.model_validate_json(read_bytes(path))
        except ValidationError as error:
            cause = explain(error).replace("`", "'")
            raise ValueError(f"{path} is not a usable suite manifest: {cause}") from error


def recorded_target(request: SuiteRequest) -> Target:
    """What recordings that were only scaled are measured against."""
    target = request.target
    if request.rules:
        return replace(request.rules.target, pulse_period=target.pulse_period)
    fit: Fit = "mean" if target.horizontal[0].conditioning_period is None else "drawn"
    return replace(
        target,
        fit=fit,
        energies=(Energy(),),
        vertical_energy=Energy(),
        generated=False,
        band_limited=False,
    )


def checksums(paths: Iterable[Path]) -> dict[str, str]:
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
