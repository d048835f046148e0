"""The tab for accelerograms: generate, select, match, check and measure."""

from functools import partial
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr

import gm_pipelines
from gm_pipelines.app import measuring, views
from gm_pipelines.app.fields import QUIET, Form, Values, as_text, notice
from gm_pipelines.app.histories import Histories, Readers
from gm_pipelines.app.jobs import FIELDS, OUT, Job, fields_of, values_of
from gm_pipelines.app.runs import RECORDS, Outcome, Run, Runner, Sessions
from gm_pipelines.app.target import UNITS, TargetFields
from gm_pipelines.io.export import FORMATS
from gm_pipelines.io.records import read_records, usable_records
from gm_pipelines.physics.processing import without_offset
from gm_pipelines.reports.html import Code
from gm_pipelines.suites.files import SuiteFiles
from gm_pipelines.suites.folder import REPORT
from gm_pipelines.suites.manifest import Manifest
from gm_pipelines.suites.selection.criteria import Criteria
from gm_pipelines.targets.codes import CODES
from gm_pipelines.targets.options import About, Options
from gm_pipelines.targets.request import SuiteRequest
from gm_pipelines.targets.typed import renamed

_JOBS = {
    "generate": "New records for a target spectrum.",
    "select": "Choose and scale the best of your own recordings.",
    "match": "Adjust your own recordings to a target spectrum.",
    "check": "Judge any records against a spectrum or a code's rules.",
    "measure": "Intensity measures and spectra of any records.",
}
_MAIN = (
    *("code", "structure_periods", "num_records", "components"),
    *("significant_duration", "variability"),
)
_USUAL_COUNT = "11"
_CODES = [(code.title, name) for name, code in CODES.items()]
_VARIABILITY = [
    ("None: each on the target", "none"),
    ("Natural: their mean on it", "natural"),
    ("The target's own scatter", "target"),
]
# Where a list of choices says it all, the command line's help is left out.
_HOW: dict[str, Values] = {
    "code": {"choices": _CODES, "empty": "none", "help": ""},
    "structure_periods": {"empty": "such as 1.2", "help": "First mode, each direction."},
    "num_records": {"start": _USUAL_COUNT, "help": ""},
    "components": {
        "choices": [("One horizontal", "1"), ("Two horizontals", "2"), ("Two and a vertical", "3")],
        "help": "",
    },
    "significant_duration": {"empty": "to suit the target", "help": ""},
    "variability": {"choices": _VARIABILITY, "help": ""},
    "match": {"empty": "each component"},
    **{name: {"empty": "none"} for name in ("pulse_period", "max_displacement")},
}
_EXPORT_UNITS = (*UNITS, "mm/s2", "in/s2", "ft/s2")
# The report's sections that have a view of their own, or none. All others are details.
_SPECTRA, _RULES, _LEFT_OUT = ("Spectra",), ("Rules", "Records that missed"), ("Sign", "Appendix")


class RecordsTab:
    def __init__(self, sessions: Sessions, page: gr.Blocks) -> None:
        self.sessions, self.form = sessions, Form()
        with gr.Row(elem_classes="halves"):
            with gr.Column(scale=0, min_width=420, elem_classes="fields"):
                self._add_fields()
            with gr.Column(elem_classes="results"):
                self._add_results()
        self._connect(page)

    def _add_fields(self) -> None:
        form = self.form
        jobs = [(name.capitalize(), name) for name in _JOBS]
        choice = gr.Radio(jobs, value="generate", label="Job", info=_JOBS["generate"])
        self.job = form.add("job", choice)
        with gr.Column(visible=False) as self.of_records:
            form.files(RECORDS, "Your records", several=True)
            with gr.Row():
                about = About("Unit of the records", "")
                form.field("units", about, choices=UNITS, empty="as they state")
                form.field("record_dt", About("Their time step", "", "s"), empty="as they state")
        with gr.Column() as self.of_target:
            self.target = TargetFields(form)
        with gr.Row():
            for name in _MAIN:
                form.declared(name, Options, **_HOW.get(name, {}))
            form.field("fill", About("Fill", "Generate what your recordings lack."), bool)
            about = About("Sa at", "Periods for the table, such as 0.2 1 3.", "s")
            form.field("sa_periods", about, tuple[float, ...], empty="none")
            form.field("sa_damping", About("Damping", "Of the spectra.", "ratio"), empty="0.05")
        with gr.Accordion("More options", open=False) as self.rare:
            with gr.Row():
                names = [name for name in FORMATS if name != "at2"]
                formats = gr.Dropdown(names, value=[], multiselect=True, label="Formats beside AT2")
                form.add("formats", formats)
                form.field(
                    "export_units", About("Their unit", ""), choices=_EXPORT_UNITS, empty="g"
                )
            form.files("flatfile", "Flatfile: magnitudes, distances and Vs30")
            with gr.Row():
                for name in Criteria.__annotations__:
                    form.declared(
                        name, Criteria, empty="no limit" if name != "scale_range" else "automatic"
                    )
                for name in (name for name in Options.__annotations__ if name not in _MAIN):
                    form.declared(name, Options, **_HOW.get(name, {}))
            self.target.add_rare_fields()
        self.by_job = {n: form.components[n] for names in FIELDS.values() for n in names}
        for name, component in self.by_job.items():
            component.visible = name in fields_of("generate", None) or name in (
                "units",
                "record_dt",
            )

    def _add_results(self) -> None:
        self.runner = Runner(self.sessions, self.form, "Generate", "records")
        self.views, self.tabs = {}, {}
        with gr.Tabs() as self.shown:
            for name in ("Target", "Spectra", "Histories", "Rules", "Details", "Command"):
                with gr.Tab(name, id=name, interactive=name == "Target") as self.tabs[name]:
                    if name == "Histories":
                        self.histories = Histories(self.runner)
                    else:
                        self.views[name] = gr.HTML(elem_id=name.lower())

    def _connect(self, page: gr.Blocks) -> None:
        boxes = self.form.components
        results = [*self.views.values(), *self.tabs.values(), *self.histories.components]
        self.runner.connect(self._work, [*results, self.shown], self.rare)
        layout = {*self.by_job.values(), self.of_records, self.of_target, self.rare, self.job}
        gr.on(
            [self.job.change, boxes["code"].change],
            self._arrange,
            [self.job, boxes["code"]],
            {*layout, self.runner.start},
            queue=False,
            **QUIET,
        )
        gr.on(
            [page.load, *(box.change for name, box in boxes.items() if name != RECORDS)],
            self._draw_target,
            {box for name, box in boxes.items() if name != RECORDS},
            {self.views["Target"], self.shown},
            trigger_mode="always_last",
            **QUIET,
        )
        count = boxes["num_records"]
        boxes["code"].input(_count_for, [boxes["code"], count], count, queue=False, **QUIET)
        # Loading the libraries takes seconds, which pass while the fields are filled in.
        page.load(_warm_up, concurrency_id="work", **QUIET)
        manifest, filled = self.target.manifest, {boxes[name] for name in FIELDS["generate"]}
        manifest.upload(self._open, manifest, {*filled, self.runner.status}, **QUIET)

    def _arrange(self, job: str, code: str) -> dict[Any, Any]:
        """Show the fields of this job. Those that go out of sight keep what they hold."""
        visible = {box: name in fields_of(job, code) for name, box in self.by_job.items()}
        visible |= {self.of_records: job != "generate"}
        visible |= dict.fromkeys((self.of_target, self.rare), job != "measure")
        named = {self.job: gr.update(info=_JOBS[job]), self.runner.start: job.capitalize()}
        return {box: gr.update(visible=shown) for box, shown in visible.items()} | named

    def _draw_target(self, entered: dict[Any, Any], request: gr.Request) -> dict[Any, Any]:
        values = self.form.values(entered)
        if values["job"] == "measure":
            return {self.views["Target"]: notice("Measuring needs no target.")}
        spectra, asked, mistake = None, None, ""
        with TemporaryDirectory(dir=self.sessions.of(request).folder) as folder:
            run = Run(Path(folder))
            try:
                job = Job.of(values, run)
                spectra = job.spectra()
                names = set(Options.__annotations__) & set(FIELDS[job.name])
                asked = SuiteRequest(
                    **spectra, **{n: v for n, v in job.keywords.items() if n in names}
                )
            except ValueError as error:
                mistake = self.form.explain(run.plain(error), None)
        view = mistake + (views.target_view(spectra, asked) if spectra else "")
        return {self.views["Target"]: view, self.shown: gr.update(selected="Target")}

    def _open(self, path: str) -> dict[Any, Any]:
        """Fill the fields from a manifest."""
        try:
            stated = values_of(Manifest.read(path))
        except ValueError as error:
            return {self.runner.status: notice(str(error).replace(path, Path(path).name), False)}
        filled = {self.runner.status: notice("The fields are now those of that suite.")}
        for name in FIELDS["generate"]:
            box, value = self.form.components[name], stated.get(name)
            if isinstance(box, gr.Checkbox) or name == "formats":
                filled[box] = value or type(box.value)()
            else:
                filled[box] = as_text(value)
        return filled

    def _work(self, values: Values, run: Run) -> Outcome:
        job = Job.of(values, run)
        if job.name != "generate" and not run.keep(values.get(RECORDS, ()), RECORDS):
            raise ValueError(f"Upload files in `{RECORDS}`.")
        return self._measure(job) if job.name == "measure" else self._make_suite(job)

    def _make_suite(self, job: Job) -> Outcome:
        suite, out = job.suite(), job.run.folder / OUT
        readers: dict[str, Any]
        if job.name == "check":
            files = SuiteFiles(suite.files, job.keywords.get("units"), job.keywords.get("dt"))
            headers = (header for motion in files.headers for header in motion.components)
            readers = {header.name: partial(files.read, header) for header in headers}
        else:
            readers = {path.stem: lambda path=path: read_records(path)[0] for path in suite.files}
        report = job.run.plain((out / REPORT).read_text("utf-8"))
        parts: dict[str, list[str]] = {"Spectra": [], "Rules": [], "Details": []}
        for heading, body in views.sections_of(report).items():
            if heading.startswith(_SPECTRA + _RULES):
                parts["Spectra" if heading.startswith(_SPECTRA) else "Rules"].append(body)
            elif heading and not heading.startswith(_LEFT_OUT):
                parts["Details"].append(f"<h2>{escape(heading)}</h2>{body}")
        texts = {name: views.sheet(*bodies) for name, bodies in parts.items() if bodies}
        shown = self._show(texts, readers, job.command(), job.python(), job.name)
        count = len(suite.summary.motions)
        made = f"{count:,} record{'s' * (count != 1)} for {job.spectra()['spectrum'].description}."
        return Outcome(out, f"{suite.summary.verdict}\n{made}", suite.passed, shown, readers)

    def _measure(self, job: Job) -> Outcome:
        skipped: list[str] = []
        of_files = job.keywords.get("units"), job.keywords.get("dt")
        with renamed(dt="record_dt", periods="sa_periods", damping="sa_damping"):
            read = usable_records([job.run.folder / RECORDS], *of_files, skipped.append)
            if not (records := list(map(without_offset, read))):
                raise ValueError(" ".join([f"`{RECORDS}` holds no record.", *skipped[:5]]))
            spectra, table = measuring.measure(job, records)
        readers = {record.name: lambda record=record: record for record in records}
        same = measuring.measure_command(job), measuring.measure_python(job)
        shown = self._show({"Spectra": spectra, "Details": table}, readers, *same, job.name)
        verdict = " Skipped ".join([f"Measured {len(records):,} components.", *skipped[:5]])
        return Outcome(job.run.folder / measuring.OUT, job.run.plain(verdict), True, shown, readers)

    def _show(
        self, texts: dict[str, str], readers: Readers, command: str, python: str, job: str
    ) -> dict[Any, Any]:
        where = "Either of these does the same again, in the folder that you download"
        where += "." if job == "generate" else f", once your files are in its folder {RECORDS}."
        texts["Command"] = views.blocks(where, Code(command), Code(python))
        present = {"Target", *texts, *(["Histories"] if readers else [])}
        shown = {self.views[name]: text for name, text in texts.items()}
        shown |= {tab: gr.update(interactive=name in present) for name, tab in self.tabs.items()}
        first = gr.update(selected="Spectra" if "Spectra" in texts else "Rules")
        return shown | self.histories.first(readers) | {self.shown: first}


def _count_for(code: str, count: str) -> str:
    """A code has its own number of records, which takes the place of the one shown at first."""
    if code:
        return "" if count == _USUAL_COUNT else count
    return count or _USUAL_COUNT


def _warm_up() -> None:
    _ = gm_pipelines.GroundMotionPipeline
