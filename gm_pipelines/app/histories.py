"""One record's acceleration, velocity and displacement, with zoom."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gradio as gr

from gm_pipelines.app import views
from gm_pipelines.app.fields import QUIET
from gm_pipelines.app.runs import Runner
from gm_pipelines.physics.record import Record

#: What reads each record, by its name. A large suite is not held in memory.
Readers = Mapping[str, Callable[[], Record]]

_FEWEST_SAMPLES = 10


class Histories:
    def __init__(self, runner: Runner) -> None:
        with gr.Row(elem_classes="beside"):
            self.name = gr.Dropdown([], label="Record", container=False, allow_custom_value=True)
            whole = gr.Button("Whole record", size="md", scale=0)
            gr.HTML("Drag across a chart to zoom in.", elem_classes="hint")
        script = Path(__file__).with_name("zoom.js").read_text("utf-8")
        self.charts = gr.HTML(js_on_load=script, elem_id="histories")
        self.window = gr.State((0.0, 0.0))
        self.components = [self.name, self.charts, self.window]

        def show(name: str, request: gr.Request) -> Any:
            return self._view(runner.kept(request), name)

        def zoom(name: str, window: Any, request: gr.Request, dragged: gr.SelectData) -> Any:
            times = [window[0] + share * (window[1] - window[0]) for share in dragged.index]
            return self._view(runner.kept(request), name, *times)

        how: Any = QUIET | {"outputs": self.components[1:], "queue": False}
        gr.on([self.name.input, whole.click, self.charts.clear], show, self.name, **how)
        self.charts.select(zoom, [self.name, self.window], **how)

    def first(self, readers: Readers) -> dict[Any, Any]:
        name = next(iter(readers), None)
        shown = self._view(readers, name) if name else {self.charts: ""}
        return shown | {self.name: gr.update(choices=list(readers), value=name)}

    def _view(self, readers: Readers | None, name: str, *times: float) -> Any:
        if name not in (readers or {}):
            return gr.skip()
        assert readers
        record = readers[name]()
        start, end = times or (0.0, float(record.times[-1]))
        if times and end - start < _FEWEST_SAMPLES * record.dt:
            return gr.skip()
        return {self.charts: views.history_view(record, start, end), self.window: (start, end)}
