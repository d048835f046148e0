"""The CPU time and peak memory of each public function and command, each in a new process."""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import gm_pipelines as gm
from benchmarks import inputs, process
from benchmarks.inputs import DT, EC8, STRIPE, shaking
from gm_pipelines.targets.parse import parse_spectrum

ROOT = Path(__file__).parents[1]
PERIODS = np.geomspace(0.01, 10, 100)
SOURCE = (40.827, 14.139, 2.5, 3.0)  # under Solfatara, Campi Flegrei
LINE = (40.81, 14.09, 40.85, 14.17)
RECORD_SAMPLES = 4000
LIKE_THE_LIBRARY = "ec8:ag=0.25,ground=B"

# What the size counts, then the small size and the large one.
FUNCTIONS = {
    "response_spectrum": ("samples, 100 periods", 2000, 2_000_000),
    "rotd50": ("samples, 100 periods", 2000, 500_000),
    "rotd100": ("samples, 100 periods", 2000, 500_000),
    "intensity_measures": ("samples", 2000, 2_000_000),
    "read_records": ("samples of AT2", 2000, 2_000_000),
    "write_record": ("samples of AT2", 2000, 2_000_000),
    "group_components": ("channels", 4, 20_000),
    "Spectrum.read": ("periods", 20, 10_000),
    "Spectrum.eurocode8": ("periods", 20, 1_000_000),
    "HusidCurve.from_record": ("samples", 2000, 2_000_000),
    "match_record": ("samples", 2000, 60_000),
    "match_suite": ("records", 2, 30),
    "select_suite": ("recordings, indexed in the call", 60, 600),
    "classify_pulse": ("samples", 2000, 200_000),
    "GroundMotionPipeline": ("records", 1, 100),
    "natural": ("records", 3, 100),
    "target": ("records", 7, 100),
    "pulses": ("records", 3, 30),
    "dampings": ("records, 3 dampings", 1, 11),
    "WavefieldPipeline": ("receivers", 10, 500),
}
# Each stands for the function that it calls too, such as generate_suite or prepare_records.
COMMANDS = {
    "generate": ("records", 1, 100),
    "stripes": ("levels of 20 records", 1, 4),
    "select": ("recordings", 60, 600),
    "match": ("records", 1, 30),
    "measure": ("records", 1, 500),
    "check": ("records", 3, 100),
    "prepare": ("records", 12, 500),
    "evaluate": ("records", 2, 12),
    "wavefield": ("receivers", 10, 500),
    "publish": ("checkpoint, as a dry run", 1),
}
NAMES = FUNCTIONS | COMMANDS


class Bench:
    """The settings of a run, and a scratch folder for its commands."""

    def __init__(self, settings: Namespace, folder: Path) -> None:
        self.model, self.wavefield_model = settings.model, settings.wavefield_model
        self.released = settings.released
        self.quick, self.folder, self._numbers = settings.quick, folder, count()

    def costs(self, name: str) -> Iterator[list[str]]:
        unit, *sizes = NAMES[name]
        for size in sizes[: 1 if self.quick else None]:
            if name in FUNCTIONS:
                label, (cpu, _, megabytes) = name, self.function(name, size)
            else:
                usage = self.command(*self.arguments(name, size))
                label, cpu, megabytes = f"gm-pipelines {name}", usage.cpu, usage.megabytes
            yield [f"`{label}`", f"{size:,} {unit}", f"{cpu:.3g}", f"{megabytes:,.0f}"]

    def function(self, name: str, size: int, cores: int = 1) -> tuple[float, float, float]:
        """CPU and wall seconds of the call alone, once warm, and the process's peak megabytes."""
        model = self.wavefield_model if name == "WavefieldPipeline" else self.model
        words = [sys.executable, "-m", "benchmarks.speed_costs", name, size, model, self.new_path()]
        usage = process.run(words, ROOT, cores=cores)
        return *json.loads(usage.output), usage.megabytes

    def command(self, *words: object, cores: int = 1) -> process.Usage:
        return process.run([*process.COMMAND, *words], self.folder, cores=cores)

    def arguments(self, name: str, size: int) -> list[object]:
        out, target = ["--out", self.new_path()], ["--spectrum", EC8]
        match name:
            case "generate":
                request = ["--duration", 14, "-n", size, "--seed", 0]
                return [name, *target, *request, "--model", self.model, *out]
            case "stripes":
                levels = [word for level in range(size) for word in ("--sa", 0.2 + 0.2 * level)]
                scenario = ["--spectrum", STRIPE.partition(",period")[0], "--period", 1]
                return [name, *scenario, *levels, "--seed", 0, "--model", self.model, *out]
            case "select":
                rules = [
                    "--code",
                    "ec8",
                    "--t1",
                    0.5,
                    "--components",
                    1,
                    "--cache",
                    self.new_path(),
                ]
                return [name, self.recordings(size), "--spectrum", LIKE_THE_LIBRARY, *rules, *out]
            case "match":
                return [name, self.recordings(size), *target, *out]
            case "measure":
                return [name, self.recordings(size), "--periods", "0.2,1,3"]
            case "check":
                easy = ["--spectrum", "ec8:ag=0.02,ground=A", "--code", "ec8", "--t1", 0.5]
                return [name, self.recordings(size), *easy]
            case "prepare":
                return [name, self.recordings(size), *out]
            case "evaluate":
                self.command("prepare", self.recordings(60), *out, "--validation-share", 0.3)
                few = ["--records", size, "--conditions", 1, "--samples", 2]
                return [name, self.model, "--data", out[1], *few, "--out", self.new_path()]
            case "wavefield":
                place = ["--source", *SOURCE, "--line", *LINE, size]
                return [name, *place, "--seed", 0, "--model", self.wavefield_model, *out]
        return [name, self.model, "someone/model", "--dry-run"]

    def recordings(self, number: int) -> Path:
        return inputs.write_records(self.new_path(), number, RECORD_SAMPLES)

    def new_path(self) -> Path:
        return self.folder / str(next(self._numbers))


def prepared_call(name: str, size: int, model: str, folder: Path) -> Callable[[], Any]:
    """The named function with its input made, and `folder` to write in."""
    folder.mkdir(parents=True)
    match name:
        case "response_spectrum":
            return partial(gm.response_spectrum, shaking(size), DT, PERIODS)
        case "rotd50" | "rotd100":
            return partial(getattr(gm, name), shaking(size), shaking(size, 1), DT, PERIODS)
        case "intensity_measures":
            return partial(gm.intensity_measures, shaking(size), DT)
        case "read_records":
            [file] = inputs.write_records(folder / "records", 1, size).iterdir()
            return partial(gm.read_records, file)
        case "write_record":
            return partial(gm.write_record, gm.Record(shaking(size), DT, "record"), folder)
        case "group_components":
            samples, names = shaking(100), (f"station{i // 2}_H{i % 2 + 1}" for i in range(size))
            return partial(gm.group_components, [gm.Record(samples, DT, name) for name in names])
        case "Spectrum.read":
            periods, file = np.geomspace(0.01, 10, size), folder / "spectrum.csv"
            table = np.c_[periods, 1 / (1 + periods)]
            np.savetxt(file, table, delimiter=",", header="Period (s),Sa (g)", comments="")
            return partial(gm.Spectrum.read, file)
        case "Spectrum.eurocode8":
            eurocode8, periods = gm.Spectrum.eurocode8, np.linspace(0, 10, size)
            return lambda: eurocode8(0.25, "C")(periods)
        case "HusidCurve.from_record":
            return partial(gm.HusidCurve.from_record, gm.Record(shaking(size), DT))
        case "match_record":
            record, target = gm.Record(shaking(size), DT), gm.Spectrum.eurocode8(0.25, "C")
            return partial(gm.match_record, record, target)
        case "match_suite":
            records = inputs.write_records(folder / "records", size, RECORD_SAMPLES)
            return partial(gm.match_suite, records, parse_spectrum(EC8), folder / "out")
        case "select_suite":
            records = inputs.write_records(folder / "records", size, RECORD_SAMPLES)
            rules = {
                "code": "ec8",
                "structure_periods": [0.5],
                "components": 1,
                "cache": folder / "index",
            }
            return partial(
                gm.select_suite, records, parse_spectrum(LIKE_THE_LIBRARY), folder / "out", **rules
            )
        case "classify_pulse":
            return partial(gm.classify_pulse, shaking(size), DT)
        case "GroundMotionPipeline" | "natural" | "target" | "pulses" | "dampings":
            request = {
                "natural": {"variability": "natural"},
                "target": {"spectrum": parse_spectrum(STRIPE)},
                "pulses": {"pulse_period": 2.0},
                "dampings": {"dampings": (0.02, 0.05, 0.2)},
            }.get(name, {})
            return partial(inputs.suite, inputs.pipeline(model), num_records=size, **request)
    receivers = np.linspace(LINE[:2], LINE[2:], size)
    return partial(gm.WavefieldPipeline.from_pretrained(model), gm.Source(*SOURCE), receivers)


def _time_one_call(name: str, size: str, model: str, folder: str) -> None:
    prepared_call(name, FUNCTIONS[name][1], model, Path(folder, "warm-up"))()
    call = prepared_call(name, int(size), model, Path(folder, "timed"))
    cpu, wall = time.process_time(), time.perf_counter()
    call()
    print(json.dumps([time.process_time() - cpu, time.perf_counter() - wall]))


if __name__ == "__main__":
    _time_one_call(*sys.argv[1:])
