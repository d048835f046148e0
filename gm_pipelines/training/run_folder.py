"""The folder of a training run: a loadable pipeline, and under `state/` what a resume needs."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from gm_pipelines.diffusion import checkpoint
from gm_pipelines.io.atomic import clear_stale

_LOCK_SECONDS = 3  # time for the workers of a killed run to notice, and let go


class RunFolder:
    """Every file is replaced in one step, so a run may be killed at any moment."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = path / "state"
        self.examples = self.state / "examples"
        self._lock = self.state / "lock"
        self._settings = self.state / "settings.json"
        self._checkpoint = self.state / "checkpoint.safetensors"

    @property
    def has_pipeline(self) -> bool:
        return (self.path / checkpoint.INDEX).is_file()

    @contextmanager
    def claimed(self, settings: Mapping[str, Any]) -> Iterator[None]:
        """Hold the folder for the run with these settings, unless it is in any other use."""
        self._refuse_other_use(settings)
        self.state.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._lock)
        try:
            lock.acquire(timeout=_LOCK_SECONDS)
        except Timeout:
            raise ValueError(f"Another process is training in {self.path} now.") from None
        try:
            self._refuse_other_use(settings)
            if self._changed(settings):  # an attempt that never reached a checkpoint
                (self.path / checkpoint.INDEX).unlink(missing_ok=True)
                checkpoint.write_json(self._settings, settings)
            for parent in (self.path, *self.path.glob("[!.]*")):
                clear_stale(parent)
            yield
        finally:
            lock.release()

    def save_state(self, tensors: Mapping[str, torch.Tensor], history: Mapping[str, Any]) -> None:
        text = torch.frombuffer(bytearray(json.dumps(history).encode()), dtype=torch.uint8)
        checkpoint.write_tensors(self._checkpoint, {**tensors, "history": text})

    def load_state(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]] | None:
        if not self._checkpoint.exists():
            return None
        tensors = checkpoint.read_tensors(self._checkpoint)
        return tensors, json.loads(tensors.pop("history").numpy().tobytes())

    def export(self, pipeline: Any) -> None:
        """Bring the loadable pipeline up to date. Only the denoiser and the record change."""
        checkpoint.write_component(self.path / "denoiser", pipeline.denoiser)
        checkpoint.write_json(self.path / checkpoint.RUN, pipeline.training_run)

    def _changed(self, settings: Mapping[str, Any]) -> list[str]:
        earlier = checkpoint.read_json(self._settings) if self._settings.is_file() else None
        wanted = json.loads(json.dumps(settings))
        return [key for key in wanted if earlier is None or earlier.get(key) != wanted[key]]

    def _refuse_other_use(self, settings: Mapping[str, Any]) -> None:
        if self.path.is_file():
            raise ValueError(f"{self.path} is a file: give the name of a folder.")
        if not self._settings.is_file():
            entries = {*self.path.glob("[!.]*"), *self.state.glob("[!.]*")}
            if entries - {self.state, self._lock}:
                raise ValueError(f"{self.path} is not empty and holds no run: choose another.")
        elif self._is_trained() and (changed := self._changed(settings)):
            raise ValueError(
                f"{self.path} holds another run, with a different {', '.join(changed)}. "
                "Repeat its command to resume it, or choose another folder."
            )

    def _is_trained(self) -> bool:
        return self._checkpoint.exists() or (self.path / checkpoint.RUN).exists()
