"""Input past each limit, under caps on memory and time: is the refusal quick, clear and clean?

python -m benchmarks.refusals [NAME ...]
"""

import sys
import zipfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs, options, process
from benchmarks.inputs import EC8
from benchmarks.table import print_cells
from gm_pipelines import limits

_GENERATE = f"generate --model {{model}} --spectrum {EC8}"
_WAVEFIELD = "wavefield --model {wavefield_model} --source 40.827 14.139 2.5 3"
_PIPE = "gm.GroundMotionPipeline.from_pretrained({model!r})(gm.Spectrum.eurocode8(0.25, 'C'), "
# A command's arguments, or a line of Python; then words that the message must hold.
CASES = {
    "records": (f"{_GENERATE} -n 1000000000", "10,000"),
    "duration": (f"{_GENERATE} --duration 1e7", "duration"),
    "arias": (f"{_GENERATE} --arias 900", "feasible"),
    "arias-and-duration": (f"{_GENERATE} --arias 900 --duration 15", "feasible"),
    "time-step": (f"{_GENERATE} --dt 1e-9", "--dt"),
    "length": (f"{_GENERATE} --min-length 1e9", "length"),
    "onset": (f"{_GENERATE} --onset 1e9", "onset"),
    "band": (f"{_GENERATE} --periods 1e-9 1e9", "period"),
    "noise-levels": (f"{_GENERATE} --steps 1000000000", "steps"),
    "matching-steps": (f"{_GENERATE} --max-matching-steps 1000000000", "steps"),
    "output-size": (_PIPE + "num_records=10_000, components=3, dt=0.001)", "samples"),
    "periods": ("gm.response_spectrum([0, 1, 0], 0.01, np.ones(10**6))", "periods"),
    "samples": ("measure long.txt --units g --dt 0.01", "limit"),
    "claimed-samples": ("measure claims.AT2", "claims.AT2"),
    "file-size": ("measure huge.AT2", "huge.AT2"),
    "table-size": ("generate --spectrum huge.AT2", "huge.AT2"),
    "archive": ("prepare bomb.zip --out dataset", "bomb.zip"),
    "receivers": (f"{_WAVEFIELD} --grid 40.81 14.09 40.85 14.17 100000 100000", "receivers"),
    "realisations": (f"{_WAVEFIELD} -n 1000000000", "-n must"),
    "evaluation": ("evaluate {model} --data . --samples 1000000000", "samples"),
}


def write_bad_files(folder: Path) -> None:
    (folder / "long.txt").write_text("0.1\n-0.2\n" * limits.MAX_SAMPLES)
    with (folder / "huge.AT2").open("wb") as sparse:
        sparse.truncate(50 * limits.MAX_FILE_BYTES)
    [record] = inputs.write_records(folder / "records", 1, 1000).iterdir()
    (folder / "claims.AT2").write_text(record.read_text().replace(" 1000,", " 999999999999,", 1))
    with zipfile.ZipFile(folder / "bomb.zip", "w") as archive:
        for index in range(limits.MAX_ARCHIVE_BYTES // limits.MAX_FILE_BYTES + 1):
            archive.writestr(f"{index}.AT2", "")
            archive.filelist[-1].file_size = limits.MAX_FILE_BYTES  # what its directory claims


def attempts(settings: Namespace, folder: Path, faulty: list[str]) -> Iterator[list[str]]:
    before = set(folder.rglob("*"))
    for name in settings.names:
        template, cause = CASES[name]
        if template.startswith("gm."):
            code = template.format(**vars(settings))
            script = f"try: {code}\nexcept ValueError as error: raise SystemExit(error)"
            words = [sys.executable, "-c", f"import numpy as np, gm_pipelines as gm\n{script}"]
        else:
            words = [*process.COMMAND, *(w.format(**vars(settings)) for w in template.split())]
        caps = {"seconds": settings.seconds, "megabytes": settings.megabytes}
        usage = process.run(words, folder, **caps, check=False)
        after, lines = set(folder.rglob("*")), usage.errors.strip().splitlines()
        checks = {
            "out of time": usage.status is not None,
            "accepted": usage.status != 0,
            "not one message": len(lines) == 1,
            "cause not named": cause.lower() in usage.errors.lower(),
            "left files": after == before,
        }
        before, faults = after, [fault for fault, passed in checks.items() if not passed]
        faulty += faults
        verdict = f"**{', '.join(faults)}**" if faults else "refused"
        message = lines[-1] if lines else ""
        yield [name, verdict, f"{usage.wall:.2g}", f"{usage.megabytes:.0f}", message]


def main() -> None:
    parser = options.parser(__doc__)
    parser.add_argument("--wavefield-model", default="wavefield-campi-flegrei", type=options.model)
    parser.add_argument("--seconds", type=float, default=30, help="the cap on time")
    parser.add_argument("--megabytes", type=int, default=2000, help="the cap on memory")
    settings, faulty = options.parse_with_names(parser, CASES), []
    with TemporaryDirectory() as folder:
        write_bad_files(Path(folder))
        seconds, megabytes = f"≤ {settings.seconds:g}", f"≤ {settings.megabytes:,}"
        columns = (
            "Past the limit",
            "Must: refused",
            f"s ({seconds})",
            f"MB ({megabytes})",
            "Message",
        )
        print_cells(columns, attempts(settings, Path(folder), faulty))
    sys.exit(bool(faulty))


if __name__ == "__main__":
    main()
