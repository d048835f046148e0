"""The tab for wavefields: a source and receivers on a map, and the motion that they get."""

import secrets
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import gradio as gr
import numpy as np

import gm_pipelines
from gm_pipelines.app import views
from gm_pipelines.app.fields import QUIET, Form, Values
from gm_pipelines.app.jobs import call, command
from gm_pipelines.app.runs import INPUTS, Outcome, Run, Runner, Sessions
from gm_pipelines.app.target import uploaded
from gm_pipelines.io.network.export import FORMATS
from gm_pipelines.io.network.stations import read_receivers
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.geography import receiver_grid, receiver_line, to_degrees
from gm_pipelines.physics.source import Source
from gm_pipelines.reports.chart import Axis, Chart, Line
from gm_pipelines.reports.html import Code, Picture
from gm_pipelines.suites.folder import progress_bar
from gm_pipelines.targets.options import About
from gm_pipelines.wavefield import DEFAULT_MODEL

OUT = "wavefield"
_MAP_HEIGHT, _MAP_SHAPE = 500, 1.9  # the frame's width over its height
_SOURCE = {
    "latitude": (About("Latitude", "", "°N"), 40.827),
    "longitude": (About("Longitude", "", "°E"), 14.139),
    "depth_km": (About("Depth", "", "km"), 2.5),
    "magnitude": (About("Magnitude", ""), 2.5),
}
_LAYOUTS = {
    "stations": "The network's stations",
    "line": "A line",
    "grid": "A grid",
    "pasted": "A pasted table",
    "file": "A table or StationXML in a file",
}
_POINT, _LATITUDE_FIRST = tuple[float, float], "Latitude and longitude."
_LIST = tuple[float, ...]
# Each option's description, and how it is shown. The first two are in sight.
_OPTIONS: dict[str, tuple[About, Values]] = {
    "components": (
        About("Components", ""),
        {
            "choices": [("Vertical", "1"), ("Vertical, north and east", "3")],
            "start": "1",
            "empty": "",
        },
    ),
    "num_realisations": (About("Realisations", ""), {"start": 1}),
    "seed": (About("Seed", "By default a new one."), {}),
    "periods": (About("Periods of Sa", "For the table and the maps.", "s"), {"kind": _LIST}),
    "percentiles": (About("Percentiles", "To map, from several realisations."), {"kind": _LIST}),
    "temperature": (About("Temperature", "Scales the variety of spectrograms."), {}),
    "peak_spread": (About("Peak spread", "Scales the scatter of peaks."), {}),
    "site_spread": (About("Site spread", "Scales the variety of unknown sites."), {}),
    "origin_time": (About("Origin time", "That the files carry.", "UTC"), {"kind": str}),
    "format": (About("Format", "Of the waveform files."), {"choices": list(FORMATS)}),
    "median": (About("Median", "The median earthquake, in place of a draw."), {"kind": bool}),
    "animation": (About("Animation", "Also make animation.gif."), {"kind": bool}),
    "extrapolate": (About("Extrapolate", "Allow what lies outside the training."), {"kind": bool}),
}


class WavefieldTab:
    def __init__(self, sessions: Sessions, tab: gr.Tab) -> None:
        self.sessions, self.form = sessions, Form()
        with gr.Row(elem_classes="halves"):
            with gr.Column(scale=0, min_width=420, elem_classes="fields"):
                self._add_fields()
            with gr.Column(elem_classes="results"):
                self.runner = Runner(sessions, self.form, "Generate", "wavefield")
                self._add_views()
        results = [*self.views.values(), *self.tabs, self.shown]
        self.runner.connect(self._work, results, self.rare)
        boxes = self.form.components
        gr.on(
            [tab.select, *(box.change for name, box in boxes.items() if name not in _OPTIONS)],
            self._draw_map,
            set(boxes.values()),
            [self.map, self.shown, self.frame],
            trigger_mode="always_last",
            **QUIET,
        )
        self.map.select(_clicked, self.frame, [boxes["latitude"], boxes["longitude"]], **QUIET)

    def _add_fields(self) -> None:
        form = self.form
        gr.HTML("At Campi Flegrei. Click the map to move the source.", elem_classes="hint")
        with gr.Row():
            for name, (about, start) in _SOURCE.items():
                form.field(name, about, start=start, empty="")
        choices = [(label, name) for name, label in _LAYOUTS.items()]
        layout = form.field("receivers", About("Receivers", ""), str, "stations", choices, "")
        with gr.Row(visible=False) as ends:
            form.field("start", About("From", _LATITUDE_FIRST, "°"), _POINT, (40.81, 14.10))
            form.field("end", About("To", _LATITUDE_FIRST, "°"), _POINT, (40.85, 14.17))
        with gr.Row(visible=False) as line:
            form.field("count", About("Number of receivers", ""), start=40)
        with gr.Row(visible=False) as grid:
            form.field("rows", About("Rows", ""), start=10)
            form.field("columns", About("Columns", ""), start=14)
        with gr.Row(visible=False) as pasted:
            example = "latitude\tlongitude\n40.823\t14.122\n40.835\t14.150"
            form.add("receivers.pasted", gr.Textbox(example, label="Positions", lines=6))
        with gr.Row(visible=False) as file:
            form.files("receivers.file", "Positions")
        groups = {ends: "line grid", line: "line", grid: "grid", pasted: "pasted", file: "file"}
        layout.change(
            lambda name: [gr.update(visible=name in names) for names in groups.values()],
            layout,
            list(groups),
            **QUIET,
        )
        options = [(name, *shown) for name, shown in _OPTIONS.items()]
        with gr.Row():
            for name, about, how in options[:2]:
                form.field(name, about, **how)
        with gr.Accordion("More options", open=False) as self.rare, gr.Row():
            for name, about, how in options[2:]:
                form.field(name, about, **how)

    def _add_views(self) -> None:
        self.views, self.tabs, self.frame = {}, [], gr.State()
        with gr.Tabs() as self.shown:
            with gr.Tab("Map", id="Map"):
                script = Path(__file__).with_name("point.js").read_text("utf-8")
                self.map = gr.HTML(js_on_load=script, elem_id="map")
            for name, element in (
                ("Waveforms", "section"),
                ("Shaking", "peaks"),
                ("Command", "same"),
            ):
                with gr.Tab(name, id=name, interactive=False) as tab:
                    self.views[name] = gr.HTML(elem_id=element)
                self.tabs.append(tab)

    def _draw_map(self, entered: dict[Any, Any], request: gr.Request) -> tuple[Any, ...]:
        values, covered = self.form.values(entered), _coverage()
        stations = np.array(list(covered.stations.values()))
        corners = to_degrees(np.c_[covered.east_km, covered.north_km], covered.centre)
        box = np.c_[corners[[0, 0, 1, 1, 0], 0], corners[[0, 1, 1, 0, 0], 1]]
        lines = [
            _on_map(box, "#5b6573", 1, "Earthquakes in training", "--"),
            _on_map(stations, "#c3cad4", 11, "Stations"),
        ]
        mistake = ""
        with TemporaryDirectory(dir=self.sessions.of(request).folder) as folder:
            run = Run(Path(folder))
            try:
                source, positions = _source(values), _receivers(values, run)[0]
                positions = covered.stations_near(source)[0] if positions is None else positions
                lines.append(_on_map(positions[:5000], "#17508f", 5, "Receivers"))
                lines.append(_on_map(np.array([source.epicentre]), "#b3261e", 13, "Source"))
                covered.check(source, positions, "extrapolate" in values)
            except ValueError as error:
                mistake = self.form.explain(run.plain(error), None)
        chart = _map_chart(lines)
        return mistake + views.drawn(chart, _MAP_HEIGHT), gr.update(selected="Map"), chart

    def _work(self, values: Values, run: Run) -> Outcome:
        source, (positions, names, flags, python) = _source(values), _receivers(values, run)
        options = {name: values[name] for name in _OPTIONS if name in values}
        options.setdefault("seed", secrets.randbelow(10**9))
        pipe = run.pipeline(gm_pipelines.WavefieldPipeline, DEFAULT_MODEL)
        pipe.progress_bar = lambda total: progress_bar(total, "", run.progress)
        out = run.folder / OUT
        output = gm_pipelines.generate_wavefield(
            source, positions, out, names=names, model=pipe, **options
        )
        stated = tuple(values[name] for name in _SOURCE)
        typed = command("wavefield", {"source": stated} | flags | options | {"out": OUT})
        named = ["names=names"] if names else []
        made = call("gm.generate_wavefield", options, "source", "receivers", repr(OUT), *named)
        code = f"import gm_pipelines as gm\n\nsource = gm.Source{stated}\n{python}\n{made}"
        where = "Either of these does the same again, in the folder that you download."
        maps = [out / "peak_map.png", *sorted(out.glob("maps/*.png"))]
        texts = {
            "Waveforms": views.blocks(Picture((out / "record_section.png").read_bytes())),
            "Shaking": views.blocks(*(Picture(file.read_bytes()) for file in maps)),
            "Command": views.blocks(where, Code(typed), Code(code)),
        }
        shown: dict[Any, Any] = {self.views[name]: text for name, text in texts.items()}
        shown |= {tab: gr.update(interactive=True) for tab in self.tabs}
        shown[self.shown] = gr.update(selected="Waveforms")
        verdict = f"Made the motion at {len(output.receivers):,} receivers, in {output.units}."
        return Outcome(out, verdict, True, shown)


@cache
def _coverage() -> Any:
    return gm_pipelines.WavefieldPipeline.from_pretrained(DEFAULT_MODEL).prior.covered


def _numbers(values: Values, name: str, count: int = 1) -> Any:
    given = values.get(name)
    numbers = given if isinstance(given, tuple) else (given,)
    if len(numbers) != count or not all(isinstance(each, int | float) for each in numbers):
        raise ValueError(f"`{name}` must be {'a number' if count == 1 else 'two numbers'}.")
    return given


def _source(values: Values) -> Source:
    return Source(*(_numbers(values, name) for name in _SOURCE))


def _receivers(values: Values, run: Run) -> tuple[Array | None, list[str] | None, Values, str]:
    """Positions and names, and the option and the Python that give them."""
    layout = values["receivers"]
    if layout == "stations":
        return None, None, {}, "receivers = None  # the network's stations"
    if layout in ("line", "grid"):
        start, end = (_numbers(values, name, 2) for name in ("start", "end"))
        sizes = [
            _numbers(values, n) for n in (["count"] if layout == "line" else ["rows", "columns"])
        ]
        make: Any = receiver_line if layout == "line" else receiver_grid
        python = f"receivers = gm.{make.__name__}{(start, end, *sizes)}"
        return make(start, end, *sizes), None, {layout: (*start, *end, *sizes)}, python
    if layout == "file":
        table = uploaded(values, "receivers.file", run)
    else:
        table = run.write(f"{INPUTS}/receivers.txt", values.get("receivers.pasted", ""))
    python = "from gm_pipelines.io.network.stations import read_receivers\n\n"
    python += f"receivers, names = read_receivers({table!r})"
    return *read_receivers(run.folder / table), {"receivers": table}, python


def _on_map(positions: Array, colour: str, size: float, label: str, style: str = ".") -> Line:
    return Line(positions[:, 1], positions[:, 0], colour, size, label, style)


def _map_chart(lines: list[Line]) -> Chart:
    """A kilometre is as long to the east as to the north."""
    east = Axis.spanning([line.x for line in lines], margin=0.08)
    north = Axis.spanning([line.y for line in lines], margin=0.08)
    x, y = np.mean(east[:2]), np.mean(north[:2])
    widening = _MAP_SHAPE / max(np.cos(np.radians(y)), 0.1)
    half = max(north.high - y, (east.high - x) / widening)
    axes = Axis(x - half * widening, x + half * widening), Axis(y - half, y + half)
    return Chart("Latitude (°N)", "Longitude (°E)", lines, *axes)


def _clicked(chart: Chart | None, point: gr.SelectData) -> Any:
    if chart is None:
        return gr.skip()
    places = zip((chart.y, chart.x), point.index, strict=True)
    return [f"{axis.low + share * (axis.high - axis.low):.4f}" for axis, share in places]
