"""The one training loop."""

import math
import sys
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict, dataclass, field
from time import perf_counter
from typing import Any

import torch
from accelerate import Accelerator
from tqdm import tqdm

from gm_pipelines.training.batches import training_batches, validation_batches
from gm_pipelines.training.learner import Learner
from gm_pipelines.training.objectives import objective_for, pose, summed_loss
from gm_pipelines.training.run_folder import RunFolder
from gm_pipelines.training.store import ExampleStore
from gm_pipelines.training.task import Task

# Reading a loss makes the host wait for the device, so it is done only this often.
_LOG_EVERY = 25


@dataclass
class History:
    """How far a run has come, over all its resumptions."""

    steps: int = 0
    finished: bool = False
    seconds: float = 0.0
    step_seconds: float = 0.0  # without validation, checkpoints and plots
    waiting_seconds: float = 0.0  # for data
    losses: list[dict[str, Any]] = field(default_factory=list)  # one entry a checkpoint


class Loop:
    """Trains the task's `learner` from the last checkpoint of `folder` to the recipe's end.

    `describe(history)` must bring the pipeline's record of its training up to date.
    """

    def __init__(
        self,
        task: Task,
        pipeline: Any,
        stores: dict[str, ExampleStore],
        folder: RunFolder,
        accelerator: Accelerator,
        describe: Callable[[History], None],
    ) -> None:
        self.task, self.recipe, self.stores = task, task.recipe, stores
        self.folder, self.accelerator, self.describe = folder, accelerator, describe
        self.pipeline = pipeline.to(accelerator.device)
        denoiser, scheduler = task.learner(pipeline)
        self.objective = objective_for(scheduler, self.recipe, accelerator.device)
        self.learner = Learner(denoiser, self.recipe, accelerator)
        self.total_steps = self.recipe.total_steps(len(stores["train"]))
        self.history = History()
        if saved := folder.load_state():
            self.learner.restore(saved[0])
            self.history = History(**saved[1])

    def run(self) -> None:
        accelerator, history = self.accelerator, self.history
        accelerator.wait_for_everyone()  # no process may save before all have loaded
        purge = {"tensorboard": {"purge_step": history.steps + 1}}
        accelerator.init_trackers("tensorboard", init_kwargs=purge)
        if not history.losses:
            self._checkpoint([])
        else:
            state = "has finished" if history.finished else "resumes"
            self._say(f"The run in {self.folder.path} {state} at step {history.steps:,}.")
            if (self.pipeline.training_run or {}).get("steps") != history.steps:
                self._export()  # the run was killed between its checkpoint and the export
        if not history.finished:
            self._train()
        for tracker in accelerator.trackers:
            tracker.finish()

    def _train(self) -> None:
        accelerator, history, recipe = self.accelerator, self.history, self.recipe
        generator = torch.Generator(accelerator.device)
        batches = training_batches(self.task, self.stores["train"], history.steps, generator.device)
        bar = tqdm(
            desc="Training",
            total=self.total_steps,
            initial=history.steps,
            unit=" steps",
            disable=None if accelerator.is_main_process else True,
        )
        unread: list[torch.Tensor] = []
        losses: list[float] = []
        origin, progress = perf_counter() - history.seconds, self._progress()
        with closing(batches), bar:
            while not history.finished:
                start = perf_counter()
                batch, seed = next(batches)
                history.waiting_seconds += perf_counter() - start
                torch.manual_seed(seed + 1 + accelerator.process_index)  # for dropout
                posed = pose(self.objective, batch, generator.manual_seed(seed))
                rate = recipe.learning_rate_at(history.steps, progress)
                unread.append(self.learner.step(posed, history.steps, rate))
                history.steps += 1
                history.seconds = perf_counter() - origin
                progress = self._progress()
                history.finished = progress >= 1
                bar.update()

                is_checkpoint = self._is_due(recipe.checkpoint_every)
                if is_checkpoint or self._is_due(_LOG_EVERY):
                    losses += self._read(unread)
                    recent = sum(losses[-len(unread) :]) / len(unread)
                    unread.clear()
                    bar.set_postfix(loss=f"{recent:.4f}", refresh=False)
                    accelerator.log({"loss/train": recent, "learning_rate": rate}, history.steps)
                history.step_seconds += perf_counter() - start
                if is_checkpoint:
                    self._checkpoint(losses)
                    losses.clear()
                if recipe.plot_every and self._is_due(recipe.plot_every):
                    self._plot()

    def _is_due(self, every: int) -> bool:
        return self.history.finished or self.history.steps % every == 0

    def _progress(self) -> float:
        if self.total_steps is not None:
            return self.history.steps / self.total_steps
        seconds = self.history.seconds
        if self.accelerator.num_processes > 1:  # all must take the same rate and the same last step
            clock = torch.tensor(seconds, device=self.accelerator.device)
            seconds = self.accelerator.reduce(clock, "mean").item()
        return seconds / (60 * (self.recipe.minutes or math.inf))

    def _read(self, shares: list[torch.Tensor]) -> list[float]:
        losses = self.accelerator.reduce(torch.stack(shares), "sum").tolist()
        if not (math.isfinite(sum(losses)) and self.learner.is_finite()):
            raise self._diverged()
        return losses

    def _diverged(self) -> ValueError:
        kept = self.history.losses[-1]["step"] if self.history.losses else 0
        return ValueError(
            f"The loss was no longer finite by step {self.history.steps:,}. {self.folder.path} "
            f"keeps the checkpoint of step {kept:,}. Try a lower `learning_rate`."
        )

    def _checkpoint(self, losses: list[float]) -> None:
        history = self.history
        entry = {"train": sum(losses) / len(losses)} if losses else {}
        if "validation" in self.stores:
            entry["validation"] = self._validation_loss()
            if not math.isfinite(entry["validation"]):
                raise self._diverged()
            self.accelerator.log({"loss/validation": entry["validation"]}, history.steps)
        history.losses.append({"step": history.steps, **entry})
        if self.accelerator.is_main_process:
            self.folder.save_state(self.learner.state(), asdict(history))
        self._export()
        figures = "".join(f", {name} loss {value:.4f}" for name, value in entry.items())
        self._say(f"Step {history.steps:,} after {history.seconds:,.0f} s{figures}")

    def _export(self) -> None:
        self.describe(self.history)
        if self.accelerator.is_main_process:
            self.folder.export(self.pipeline, self.learner.average)

    @torch.no_grad()
    def _validation_loss(self) -> float:
        accelerator, store = self.accelerator, self.stores["validation"]
        total = torch.zeros((), device=accelerator.device)
        batches = validation_batches(self.task, store, self.objective, accelerator.device)
        for number, batch in enumerate(batches):
            if number % accelerator.num_processes == accelerator.process_index:
                total += summed_loss(self.learner.average, batch)
        examples = min(len(store), self.recipe.validation_examples)
        return accelerator.reduce(total, "sum").item() / examples

    def _plot(self) -> None:
        if self.accelerator.is_main_process:
            for tracker in self.accelerator.trackers:
                try:
                    figure = self.task.plot(self.pipeline)
                except Exception as error:  # a picture is not worth the rest of a long run
                    warnings.warn(f"The sample plot failed: {error!r}", stacklevel=1)
                else:
                    tracker.writer.add_figure("samples", figure, self.history.steps)

    def _say(self, line: str) -> None:
        if self.accelerator.is_main_process:
            tqdm.write(line)
            sys.stdout.flush()  # a cluster's log file should not lag behind
