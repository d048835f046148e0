"""The folder of a training run: a loadable pipeline, and under `state/` what a resume needs."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from safetensors.torch import save_file

from gm_pipelines.diffusion import checkpoint
from gm_pipelines.io.atomic import clear_stale, scratch_folder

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
                with self.writing(self.state.name) as scratch:
                    checkpoint.write_json(scratch / self._settings.name, settings)
            clear_stale(self.path)
            yield
        finally:
            lock.release()

    @contextmanager
    def writing(self, subfolder: str = "") -> Iterator[Path]:
        """Yield a scratch folder, whose files are then moved in one by one, an index last."""
        with scratch_folder(self.path, self.path) as scratch:
            yield scratch
            files = [path for path in scratch.rglob("*") if path.is_file()]
            for file in sorted(files, key=lambda file: (file.name == checkpoint.INDEX, file)):
                with file.open("r+b") as stream:
                    os.fsync(stream.fileno())  # or a loss of power could leave an empty file
                destination = self.path / subfolder / file.relative_to(scratch)
                destination.parent.mkdir(exist_ok=True)
                file.replace(destination)

    def save_state(self, tensors: Mapping[str, torch.Tensor], history: Mapping[str, Any]) -> None:
        text = torch.frombuffer(bytearray(json.dumps(history).encode()), dtype=torch.uint8)
        packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
        with self.writing(self.state.name) as scratch:
            save_file(packed | {"history": text}, scratch / self._checkpoint.name)

    def load_state(self) -> tuple[dict[str, torch.Tensor], dict[str, Any]] | None:
        if not self._checkpoint.exists():
            return None
        with checkpoint.open_tensors(self._checkpoint) as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return tensors, json.loads(tensors.pop("history").numpy().tobytes())

    def export(self, pipeline: Any, trained: Any) -> None:
        """Bring the loadable pipeline up to date. Only what is trained and the record change."""
        models: dict[str, Any] = {
            n: p for n, p in pipeline.components.items() if isinstance(p, torch.nn.Module)
        }
        name, owner = next(item for item in models.items() if trained in item[1].modules())
        with self.writing() as scratch:
            owner.save_pretrained(scratch / name)
            (scratch / name / owner.config_name).unlink()
            checkpoint.write_json(scratch / checkpoint.RUN, pipeline.training_run)

    def _changed(self, settings: Mapping[str, Any]) -> list[str]:
        if not self._settings.is_file():
            return list(settings)
        return _differences(checkpoint.read_json(self._settings), settings)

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


def _differences(earlier: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[str]:
    """A key that only one has is no difference: releases add keys, and their runs still resume."""

    def differ(old: Any, new: Any) -> bool:
        tables = isinstance(old, dict) and isinstance(new, dict)
        return bool(_differences(old, new)) if tables else old != new

    return [key for key in wanted if key in earlier and differ(earlier[key], wanted[key])]
