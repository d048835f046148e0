"""Long work: each browser tab's own folder, and the buttons that start, stop and download it."""

import shutil
import threading
import traceback
import warnings
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

import gradio as gr

from gm_pipelines.app.fields import QUIET, Form, Values, named_in, notice

INPUTS, RECORDS = "inputs", "records"
# The page swaps the two buttons by itself, so the work does not wait for a trip to the server.
_BUSY = "() => [false, true].map((interactive) => ({__type__: 'update', interactive}))"


class Cancelled(Exception):
    pass


@dataclass
class Run:
    """One press of a button. Its files are named as the command that it shows names them."""

    folder: Path
    stop: threading.Event = field(default_factory=threading.Event)
    show: Callable[[float, str], object] = lambda share, text: None

    def progress(self, done: int, total: int) -> None:
        self.stop_if_cancelled()
        self.show(done / total, f"{done:,} of {total:,}")

    def stop_if_cancelled(self, *_: object) -> None:
        if self.stop.is_set():
            raise Cancelled

    def pipeline(self, kind: Any, name: str) -> Any:
        """A pipeline that heeds Cancel at each step, and not only when a record is done."""
        pipe = kind.from_pretrained(name)
        pipe.denoiser.register_forward_pre_hook(self.stop_if_cancelled)
        return pipe

    def keep(self, uploads: Iterable[str], where: str) -> list[str]:
        """Copy uploaded files here, and give their paths from `folder`."""
        (self.folder / where).mkdir(exist_ok=True)
        kept = []
        for upload in map(Path, uploads):
            kept.append(f"{where}/{upload.name}")
            if not upload.is_file():
                raise ValueError(f"{upload.name} is no longer here: upload it again.")
            if (self.folder / kept[-1]).exists():
                raise ValueError(f"Two of the files are named {upload.name}: rename one.")
            shutil.copyfile(upload, self.folder / kept[-1])
        return kept

    def write(self, name: str, text: str) -> str:
        (self.folder / name).parent.mkdir(exist_ok=True)
        (self.folder / name).write_text(text, encoding="utf-8")
        return name

    def plain(self, message: object) -> str:
        """A message without this folder's path, which means nothing to the user."""
        text = str(message)
        for where in (self.folder / INPUTS, self.folder / RECORDS, self.folder):
            text = text.replace(str(where / "_")[:-1], "")
        return text


@dataclass
class Outcome:
    """What a run made. `out` is the folder to download, and `shown` updates the page."""

    out: Path
    verdict: str
    passed: bool | None
    shown: dict[Any, Any]
    #: For looking closer, after the run.
    kept: Any = None


@dataclass
class Session:
    folder: Path
    stopping: dict["Runner", threading.Event] = field(default_factory=dict)
    outcomes: dict["Runner", Outcome] = field(default_factory=dict)

    def stop(self) -> None:
        for stop in self.stopping.values():
            stop.set()


class Sessions:
    def __init__(self, work: Path) -> None:
        self._work, self._lock = work, threading.Lock()
        self._open: dict[str | None, Session] = {}

    def of(self, request: gr.Request) -> Session:
        with self._lock:
            if request.session_hash not in self._open:
                self._open[request.session_hash] = Session(Path(mkdtemp(dir=self._work)))
            return self._open[request.session_hash]

    def close(self, request: gr.Request) -> None:
        if session := self._open.pop(request.session_hash, None):
            session.stop()
            shutil.rmtree(session.folder, ignore_errors=True)

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        """A server that is stopped would otherwise wait for the work in hand."""
        yield
        for session in list(self._open.values()):
            session.stop()


class Runner:
    """A row of buttons and a line of status. `rare` holds the fields that are out of sight."""

    def __init__(self, sessions: Sessions, form: Form, label: str, name: str) -> None:
        self.sessions, self.form = sessions, form
        with gr.Row(elem_classes="actions"):
            self.start = gr.Button(label, variant="primary", elem_id=f"{name}-start")
            self.cancel = gr.Button("Cancel", interactive=False, elem_id=f"{name}-cancel")
            self.download = gr.DownloadButton(
                "Download", interactive=False, elem_id=f"{name}-download"
            )
        self.status = gr.HTML(elem_id=f"{name}-status", elem_classes="status")

    def connect(
        self, work: Callable[[Values, Run], Outcome], results: Iterable[Any], rare: Any
    ) -> None:
        """Let the button do `work`, which may update `results`. A mistake changes nothing else."""
        buttons, out_of_sight = [self.start, self.cancel], list(_inside(rare))
        hidden = {name for name, box in self.form.components.items() if box in out_of_sight}

        def end(request: gr.Request) -> tuple[Any, Any]:
            self.sessions.of(request).stopping.pop(self, None)
            return gr.update(interactive=True), gr.update(value="Cancel", interactive=False)

        def run(
            entered: dict[Any, Any],
            request: gr.Request,
            bar: gr.Progress = gr.Progress(),  # noqa: B008 (this is how Gradio passes it)
        ) -> dict[Any, Any]:
            session = self.sessions.of(request)
            try:
                return self._attempt(work, self.form.values(entered), session, bar)
            except Cancelled:
                message, tone = "Cancelled.", None
            except ValueError as error:
                message, tone = str(error), False
            except Exception as error:
                traceback.print_exc()
                message, tone = f"This is a fault in gm-pipelines: {error!r}", False
            message += "\nThe results below are from before." * (self in session.outcomes)
            shown = {self.status: self.form.explain(message, tone)}
            return shown | ({rare: gr.update(open=True)} if named_in(message) & hidden else {})

        def stop(request: gr.Request) -> dict[str, Any]:
            self.sessions.of(request).stopping.setdefault(self, threading.Event()).set()
            return gr.update(value="Stopping…", interactive=False)

        quiet = QUIET | {"queue": False}
        self.start.click(None, None, buttons, js=_BUSY, **quiet).then(
            run,
            set(self.form.components.values()),
            {*results, rare, self.status, self.download},
            show_progress_on=self.status,
            concurrency_id="work",  # one job at a time: each uses every core
            api_visibility="private",
        ).then(end, None, buttons, **quiet)
        self.cancel.click(stop, None, self.cancel, **quiet)

    def kept(self, request: gr.Request) -> Any:
        outcome = self.sessions.of(request).outcomes.get(self)
        return outcome and outcome.kept

    def _attempt(
        self, work: Callable[[Values, Run], Outcome], values: Values, session: Session, bar: Any
    ) -> dict[Any, Any]:
        stop = session.stopping.setdefault(self, threading.Event())
        run = Run(Path(mkdtemp(dir=session.folder)), stop, lambda share, text: bar(share, text))
        try:
            with warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always", UserWarning)
                outcome = work(values, run)
            archive = _zipped(outcome.out, run.folder)
        except BaseException as error:
            shutil.rmtree(run.folder, ignore_errors=True)
            if isinstance(error, ValueError | OSError):
                raise ValueError(run.plain(error)) from error
            raise
        if earlier := session.outcomes.get(self):
            shutil.rmtree(earlier.out.parent, ignore_errors=True)
        session.outcomes[self] = outcome
        cautions = {run.plain(w.message): None for w in warned if w.category is UserWarning}
        status = notice(outcome.verdict, outcome.passed)
        status += "".join(self.form.explain(caution, None) for caution in list(cautions)[:5])
        download = gr.update(value=str(archive), interactive=True)
        return outcome.shown | {self.status: status, self.download: download}


def _inside(block: Any) -> Iterable[Any]:
    for child in getattr(block, "children", ()):
        yield child
        yield from _inside(child)


def _zipped(out: Path, folder: Path) -> Path:
    """The output, with the tables that its command names."""
    archive = out.with_suffix(".zip")
    with ZipFile(archive, "w", ZIP_DEFLATED, compresslevel=1) as zipped:
        for root, files in ((out, out.rglob("*")), (folder, folder.glob(f"{INPUTS}/*"))):
            for file in sorted(filter(Path.is_file, files)):
                zipped.write(file, file.relative_to(root))
    return archive
