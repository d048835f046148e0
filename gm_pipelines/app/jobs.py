"""A job on records as a call of the library, with the command and the Python that do the same."""

import secrets
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

import gm_pipelines
from gm_pipelines.app import target
from gm_pipelines.app.fields import Values, as_text
from gm_pipelines.app.runs import INPUTS, RECORDS, Run
from gm_pipelines.suites.folder import REPORT, Suite
from gm_pipelines.suites.generate import DEFAULT_MODEL
from gm_pipelines.suites.manifest import Manifest
from gm_pipelines.suites.selection.criteria import OF_A_REQUEST, Criteria
from gm_pipelines.targets.options import CHECK_FIELDS, MATCH_FIELDS, Options
from gm_pipelines.targets.typed import renamed

OUT = "suite"
_OF_FILES, _EXPORTS = ("units", "record_dt"), ("formats", "export_units")
_OF_A_CODE = ("structure_periods", "level", "scaled")
#: The fields that each job takes, as its command does.
FIELDS = {
    "generate": (*(name for name in Options.__annotations__ if name != "scaled"), *_EXPORTS),
    "select": (*OF_A_REQUEST, *Criteria.__annotations__, "fill", "flatfile", *_OF_FILES, *_EXPORTS),
    "match": (*MATCH_FIELDS, *_OF_FILES, *_EXPORTS),
    "check": (*CHECK_FIELDS, *_OF_FILES),
    "measure": ("sa_periods", "sa_damping", *_OF_FILES),
}
# Fields whose names in the library are taken by others on this page.
_KEYWORDS = {"record_dt": "dt", "sa_periods": "periods", "sa_damping": "damping"}
# A list of any length repeats its option.
_REPEATED = {"formats", "periods", "percentiles"} | {
    name for name, kind in Options.__annotations__.items() if get_args(kind)[0] == tuple[float, ...]
}


def fields_of(job: str, code: Any) -> list[str]:
    return [name for name in FIELDS[job] if code or name not in _OF_A_CODE]


@dataclass
class Job:
    name: str
    run: Run
    keywords: Values
    #: The spectra as they are typed or, in their place, the path of a manifest.
    typed: Values = field(default_factory=dict)
    manifest: str | None = None
    #: The keywords that name a file or folder, from the run's folder.
    paths: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, values: Values, run: Run) -> "Job":
        name = values["job"]
        given = [key for key in fields_of(name, values.get("code")) if key in values]
        job = cls(name, run, {_KEYWORDS.get(key, key): values[key] for key in given})
        if name != "measure" and values["spectrum"] == target.MANIFEST:
            job.manifest = target.uploaded(values, target.MANIFEST, run)
        elif name != "measure":
            job.typed = target.typed_spectra(values, run)
        if "flatfile" in job.keywords:
            job.paths["flatfile"] = run.keep([job.keywords.pop("flatfile")], INPUTS)[0]
        job.paths |= {"report": f"{OUT}/{REPORT}"} if name == "check" else {"out": OUT}
        if name == "generate":  # chosen here, so that the command can state it
            job.keywords.setdefault("seed", secrets.randbelow(10**9))
        return job

    def spectra(self) -> Values:
        if not self.manifest:
            return target.read_spectra(self.typed, self.run)
        request = Manifest.read(self.run.folder / self.manifest).request
        names = ["spectrum", "second_spectrum", "vertical_spectrum"]
        names += ["husid"] if self.name in ("generate", "check") else []
        return {name: getattr(request, name) for name in names if getattr(request, name)}

    @property
    def repeats_manifest(self) -> bool:
        """Whether this is the manifest's own suite, with no field changed."""
        if not self.manifest or self.name != "generate":
            return False
        manifest = Manifest.read(self.run.folder / self.manifest)
        return manifest.command == "generate" and self.keywords == values_of(manifest)

    def suite(self) -> Suite:
        folder, progress = self.run.folder, self.run.progress
        keywords = self.spectra() | self.keywords
        keywords |= {name: folder / path for name, path in self.paths.items()}
        if self.name == "select":
            keywords["cache"] = folder
        if self.name == "generate" or "fill" in keywords:
            # Never the manifest's own `model`, which could be any folder or Hub repository.
            keywords["model"] = self.run.pipeline(gm_pipelines.GroundMotionPipeline, DEFAULT_MODEL)
        if self.repeats_manifest:
            again = {"model": keywords["model"], "progress": progress}
            return gm_pipelines.reproduce_suite(folder / str(self.manifest), folder / OUT, **again)
        records = [] if self.name == "generate" else [folder / RECORDS]
        with renamed(dt="record_dt" if records else "dt"):
            return getattr(gm_pipelines, f"{self.name}_suite")(
                *records, **keywords, progress=progress
            )

    def command(self) -> str:
        if self.repeats_manifest:
            return command("generate", {"from_manifest": self.manifest, "out": OUT})
        if self.manifest:
            return "# The command line takes a manifest only as it stands: use the Python."
        records = [] if self.name == "generate" else [RECORDS]
        return command(self.name, self.typed | self.keywords | self.paths, *records)

    def python(self) -> str:
        if self.repeats_manifest:
            return f"import gm_pipelines as gm\n\ngm.reproduce_suite({self.manifest!r}, {OUT!r})"
        if self.manifest:
            source = "from gm_pipelines.suites.manifest import Manifest"
            setup = f"earlier = Manifest.read({self.manifest!r}).request"
            spectra = [f"{name}=earlier.{name}" for name in self.spectra()]
        else:
            source = "from gm_pipelines.targets.typed import Spectra"
            setup, spectra = f"spectra = {call('Spectra', self.typed)}.read()", ["**spectra"]
        records = [] if self.name == "generate" else [repr(RECORDS)]
        made = call(f"gm.{self.name}_suite", self.keywords | self.paths, *records, *spectra)
        return f"import gm_pipelines as gm\n{source}\n\n{setup}\nsuite = {made}"


def values_of(manifest: Manifest) -> Values:
    """The fields of `generate` that a manifest states."""
    values = manifest.request.model_dump(include=set(FIELDS["generate"]), exclude_defaults=True)
    if formats := list(manifest.exports.formats):
        values |= {"formats": formats, "export_units": manifest.exports.units}
    return values


def command(name: str, options: Mapping[str, Any], *arguments: str) -> str:
    words = ["gm-pipelines", name, *arguments]
    for key, value in options.items():
        flag = f"--{key.replace('_', '-')}"
        if value is True:
            words.append(flag)
        elif not isinstance(value, tuple | list):
            words += [flag, as_text(value)]
        elif key in _REPEATED:
            words += [
                word
                for item in value
                for word in ("--format" if key == "formats" else flag, as_text(item))
            ]
        else:
            words += [flag, *map(as_text, value)]
    return shlex.join(words)


def call(function: str, keywords: Mapping[str, Any], *arguments: str) -> str:
    parts = [*arguments, *(f"{name}={value!r}" for name, value in keywords.items())]
    if len(line := f"{function}({', '.join(parts)})") <= 80:
        return line
    return "\n    ".join([f"{function}(", *(f"{part}," for part in parts)]) + "\n)"
