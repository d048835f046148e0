"""The job that has no target: what `gm-pipelines measure` writes, and a view of it."""

import numpy as np

from gm_pipelines import limits
from gm_pipelines.app import views
from gm_pipelines.app.fields import Values
from gm_pipelines.app.jobs import Job, call, command
from gm_pipelines.app.runs import RECORDS
from gm_pipelines.physics.record import Record
from gm_pipelines.reports.html import Table
from gm_pipelines.reports.record_tables import SPECTRUM_PERIODS, RecordTables
from gm_pipelines.reports.suite.summary import MOST_SHOWN

OUT, _MEASURES, _SPECTRA = "measures", "measures.csv", "spectra.csv"


def measure(job: Job, records: list[Record]) -> tuple[str, str]:
    """Write the two tables, and give the HTML of the spectra and of the measures."""
    of_sa = {key: job.keywords[key] for key in ("periods", "damping") if key in job.keywords}
    for key, value in of_sa.items():
        for number in value if key == "periods" else [value]:
            limits.positive(f"`{key}`", number)
    tables = RecordTables(**of_sa, with_spectra=True)
    for record in records:
        job.run.progress(len(tables.rows), len(records))
        tables.add(record)
    (out := job.run.folder / OUT).mkdir()
    tables.write(out / _MEASURES, out / _SPECTRA)
    curves = [(name.partition(" (g)")[0], sa[1:]) for name, sa in tables.spectra.items()]
    title = f"Sa (g), {100 * tables.damping:g}% damping"
    chart = views.spectra_chart(title, np.array(SPECTRUM_PERIODS[1:]), curves[:MOST_SHOWN])
    rows = [list(row.values()) for row in tables.rows[:MOST_SHOWN]]
    return views.drawn(chart, 420), views.blocks(Table(list(tables.rows[0]), rows))


def measure_command(job: Job) -> str:
    options = dict(job.keywords)
    if "periods" in options:
        options["periods"] = ",".join(map(str, options["periods"]))
    return command("measure", options | {"out": _MEASURES, "spectra": _SPECTRA}, RECORDS)


def measure_python(job: Job) -> str:
    of_files: Values = {key: job.keywords[key] for key in ("units", "dt") if key in job.keywords}
    return (
        "import gm_pipelines as gm\n\n"
        f"records, skipped = {call('gm.read_folder', of_files, repr(RECORDS))}\n"
        "for record in records:\n"
        "    print(record.name, gm.intensity_measures(record.acceleration, record.dt))"
    )
