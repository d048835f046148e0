"""Fuzz every parser: only ValueError may come out, and nothing may hang.

    python -m benchmarks.fuzz_readers --seconds 600 [--only peer]

The inputs are the tests' own files, mutated. Findings are saved under --keep. Unix only.
"""

import argparse
import io
import json
import random
import runpy
import shutil
import signal
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

import numpy as np
import obspy
import openpyxl

from benchmarks.table import print_cells
from gm_pipelines import read_records
from gm_pipelines.io.archives import unpack
from gm_pipelines.io.flatfile import Flatfile
from gm_pipelines.io.network.events import read_events, with_picks
from gm_pipelines.io.network.stations import read_receivers, read_stations
from gm_pipelines.io.spectrum_tables import read_spectrum_table
from gm_pipelines.io.tables import read_husid_table
from gm_pipelines.suites.manifest import Exports, Manifest
from gm_pipelines.targets.parse import names_a_file, parse_spectrum
from gm_pipelines.targets.request import SuiteRequest

TESTS = Path(__file__).parents[1] / "tests/io"
HANG_IN_CPU_SECONDS = 3
TOKENS = [
    *(b"\n", b"\r", b" ", b"\t", b",", b";", b'"', b"'", b"-", b".", b"(", b"[", b"{", b"#", b":"),
    *(b"0", b"1", b"-1", b"9" * 30, b"1e999", b"1e-999", b"1e308", b"nan", b"inf", b"null", b"%"),
    *(b"\0", b"\xff", "²".encode(), "٣".encode(), b"PGA", b"dt=", b"g", b"Hz", b"1,234", b"a "),
]
EVENTS = (
    "id,time,lat,lon,depth_m,mag,split\na,2023-10-19T06:00:38.5+02:00,40.8,14.1,2500,3,test\n",
    "Title\nID;Time;Lat;Lon;Depth (km);Mag\na;19 Oct 2023 04:00:38,5;40,8;14,1;2,5;3\n",
)
STATIONS = (
    "net,sta,lat,lon,channel,sensitivity,units,start\n"
    "IV,A,40.8,14.1,HHZ,1e9,M/S**2,2020/01/01 00:00:00\nIV,B,40.9,14.2,,2e9,m/s,\n"
)
PICKS = "event_id,station,phase,time\na,A,P,2023-10-19T04:00:01Z\na,A,Sg,20231019T040002\n"
TYPED_SPECTRA = (
    "ec8:ag=2.45m/s2,ground=A,S=1.15,TB=0.2s,TC=0.6,type=2,damping=7%,vertical",
    "asce7:sds=1.5,sd1=0.6g,tl=8",
    "rg160:pga=0.3,damping=0.02",
    "gb50011:amax=0.16,tg=0.4",
    "nzs1170:z=0.4,class=d,r=1.3",
    "scenario:m=6.5,distance=20km,vs30=400",
)


def mutated(data, rng):
    for _ in range(rng.choice((1, 1, 2, 3, 8))):
        # Half of the changes go to the header, where most decisions are made.
        start = rng.randrange(min(len(data), rng.choice((400, len(data)))) + 1)
        end = start + rng.choice((0, 1, 1, 2, 5, 20, 200))
        token, lines = rng.choice(TOKENS), data.split(b"\n")
        line = rng.randrange(len(lines))
        words = lines[line].replace(b",", b" ").split() or [token]
        match rng.randrange(40):
            case 0:
                data = data[:start] + token * 20_000 + data[start:]
            case 1 | 2 | 3:
                data = data[:start]
            case 4 | 5 | 6 | 7:
                data = data[:start] + data[start:end] * 3 + data[end:]
            case 8 | 9 | 10 | 11:
                data = b"\n".join(lines[:line] + lines[line + rng.choice((1, 3, 50)) :])
            case 12 | 13 | 14:
                data = b"\n".join([*lines[:line], rng.choice(lines), *lines[line:]])
            case 15 | 16 | 17 | 18 | 19 | 20:
                data = data[:start] + rng.randbytes(1) + data[start + 1 :]
            case 21 | 22 | 23 | 24 | 25 | 26 | 27:
                data = data.replace(rng.choice(words), token, rng.choice((1, 100)))
            case _:
                data = data[:start] + token * rng.randrange(2) + data[end:]
    return data


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def mutated_workbook(data, rng):
    """A change to the zip itself fails its checksum, so most go to the sheet inside."""
    if rng.random() < 0.2:
        return mutated(data, rng)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice([name for name in members if "sheet1" in name or "Strings" in name])
    return zipped(members | {name: mutated(members[name], rng)})


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in [("Time (s)", "Acc (g)"), *((i / 100, (-1) ** i / 10) for i in range(8))]:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def seismic():
    seeds = [(Path(obspy.__file__).parent / "io/nied/tests/data/test.knet").read_bytes()]
    for format in ("MSEED", "SAC", "SACXY"):
        file = io.BytesIO()
        obspy.Trace(np.sin(np.arange(100, dtype="f4")), {"delta": 0.01}).write(file, format)
        seeds.append(file.getvalue())
    return seeds


def record(path):
    for channel in read_records(path, units="cm/s2", dt=0.01):
        assert np.isfinite(channel.acceleration).all() and channel.dt > 0


def spectrum(path):
    table = read_spectrum_table(path, units="g", select="1")
    assert (np.diff(table.periods) > 0).all() and (table.sa > 0).all()


def archive(path):
    shutil.rmtree(path.with_name("unpacked"), ignore_errors=True)
    unpack(path, path.with_name("unpacked"), 10**7)


def typed_spectrum(path):
    text = path.read_text(errors="replace")
    if not names_a_file(text):
        sa = parse_spectrum(text)([0, 0.01, 0.3, 4, 20])
        assert np.isfinite(sa).all() and (sa > 0).all()


def manifest():
    request = SuiteRequest(parse_spectrum("ec8:ag=0.25,ground=C"), significant_duration=9, seed=0)
    made = Manifest(command="generate", exports=Exports(), files={"a.AT2": "0"}, request=request)
    return made.model_dump_json(indent=1)


def parsers():
    """For each parser, its cases: a reader, a seed, and how the seed is mutated."""
    forms = runpy.run_path(str(TESTS / "test_records.py"))["SAME"]
    spectra = runpy.run_path(str(TESTS / "test_spectrum_tables.py"))["SAME"]
    entries = {"aSpectrum": {"periods": [0, 1], "ordinates": [1, 2]}, "bSpectrum": [[0, 1], [1, 2]]}
    flat = 'Result ID,RSN,event,M,Rrup (km),file\n1,6,"A, b",6.5,-999,a.AT2\n2,7,C,-,3,b.AT2\n'

    def picks(path):
        (catalogue := path.with_name("catalogue.csv")).write_text(EVENTS[0])
        return with_picks(read_events(catalogue), path).arrivals(["A"])

    def cases(read, *seeds):
        return [
            (read, seed if isinstance(seed, bytes) else seed.encode(), mutated) for seed in seeds
        ]

    def formats(*starts):
        return cases(record, *(forms.pop(name) for name in list(forms) if name.startswith(starts)))

    return {
        "peer": formats("at2"),
        "keyed": formats("esm", "itaca", "afad"),
        "fortran": formats("csmip", "cosmos", "smc", "geonet"),
        "columns": formats("") + [(record, workbook(), mutated_workbook)] * 3,
        "spectrum_tables": cases(
            spectrum,
            *spectra.values(),
            "#,x\nlon,lat,0.1~PGA,0.1~SA(1.0)\n9,45,0.2,0.1\n8,4,0.4,0.3\n",
            json.dumps({"response": {"data": entries}}, indent=1),
        ),
        "tables": [
            *cases(read_husid_table, "t (s);Husid (%)\n0;0\n5;25,5\n20;100\n", "0 0%\n9 100%\n"),
            *cases(lambda path: Flatfile().add(path), flat),
        ],
        "network_tables": [
            *cases(read_events, *EVENTS),
            *cases(read_stations, STATIONS),
            *cases(read_receivers, STATIONS),
            *cases(picks, PICKS),
        ],
        "typed_spectrum": cases(typed_spectrum, *TYPED_SPECTRA),
        # Libraries parse these. What is tried is the project's checks around them.
        "manifest": cases(Manifest.read, manifest()),
        "seismic": cases(record, *seismic()),
        "zip": cases(archive, zipped({"a/b.txt": "1 2\n" * 9, "c": "3"})),
    }


class Hang(BaseException):
    """Not an Exception, so that no reader can turn it into a ValueError."""


def hang(*_):
    raise Hang


def fuzz(name, cases, options, findings):
    rng, runs, accepted, slowest = random.Random(options.seed), 0, 0, 0.0
    before, start = len(findings), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input")
        while (began := time.process_time()) < start + options.seconds:
            read, seed, mutate = rng.choice(cases)
            path.write_bytes(mutate(seed, rng))
            signal.setitimer(signal.ITIMER_VIRTUAL, HANG_IN_CPU_SECONDS)
            try:
                read(path)
                accepted += 1
            except ValueError:
                pass
            except (Exception, Hang) as error:
                ours = [
                    f
                    for f in traceback.extract_tb(error.__traceback__)
                    if "gm_pipelines" in f.filename
                ]
                where = (
                    f"{type(error).__name__} {Path(ours[-1].filename).name}:{ours[-1].lineno}"
                    if ours
                    else repr(error)
                )
                if where not in findings:
                    options.keep.mkdir(parents=True, exist_ok=True)
                    findings[where] = shutil.copy(path, options.keep / f"{name}-{len(findings)}")
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            runs, slowest = runs + 1, max(slowest, time.process_time() - began)
    used = time.process_time() - start
    counts = (f"{count:,}" for count in (runs, accepted, len(findings) - before))
    return [name, f"{used:.0f} s", *counts, f"{slowest:.2f} s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30, help="CPU time for each parser")
    parser.add_argument("--only", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, default=Path(tempfile.gettempdir(), "fuzz-findings"))
    options, findings = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, hang)
    chosen = {k: v for k, v in parsers().items() if not options.only or k in options.only}
    print_cells(
        ("Parser", "CPU", "Inputs", "Accepted", "Findings", "Slowest"),
        (fuzz(name, cases, options, findings) for name, cases in chosen.items()),
    )
    sys.exit("\n".join(f"{where}: {path}" for where, path in findings.items()) or None)


if __name__ == "__main__":
    main()
