"""Forward and inverse maps between a record and the array that the diffusion model samples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from diffusers.configuration_utils import register_to_config
from scipy import fft
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from gm_pipelines.ground_motion.models.cells import STEP, Cells
from gm_pipelines.ground_motion.models.conditions import Conditions
from gm_pipelines.ground_motion.models.fourier_prior import FourierPrior
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import mean_period
from gm_pipelines.physics.processing import to_length
from gm_pipelines.physics.units import DT
from gm_pipelines.physics.wavelet_packet import ROWS, decompose, reconstruct

GUIDE_ROWS = 6


@dataclass(frozen=True, eq=False)
class Frame:
    """What a representation works out once from the conditions.

    `guides` are extra inputs of the network, and `weight` is each element's share of the loss.
    """

    conditions: Conditions
    shape: tuple[int, ...]
    guides: dict[str, Array]
    weight: Array
    envelope: Array
    colour: Array
    trim: Array | float = 1.0
    mean_period: float = 0.0
    cells: Cells | None = None
    timing: Array | None = None


class WhitenedPacket(FourierPrior):
    """A record is filter(envelope · w), and the network samples the wavelet packet of w.

    With `levels`, each band's log amplitude in each column is split off into a row of its own.
    Bursts and codas then become smooth, nearly Gaussian features that few steps can sample.

    The packet is periodic, so `quiet_columns` before and after a record keep its ends apart.
    `dither` is faint noise, which gives silent bands and the padding a finite level. `contrast`
    acts on what is broader than `contrast_widths`, in bands and columns.

    `cell_frequencies` and `cell_odds` make a coarse grid of `Cells`. The energy in each, a record's
    timing, is then left to the details model, and the levels hold only what is finer.

    The envelope is smoothed over `envelope_smoothing` mean periods, since a Husid curve shows the
    single cycles of slow motion. The filter stays above `whitening_floor` times its peak, so that
    its inverse is tame, and a sample is then trimmed to the amplitude that was predicted.
    It is held to its energy history, over stretches of `history_periods` mean periods or more, in a
    round for each `history_smoothing`.
    """

    @register_to_config
    def __init__(
        self,
        bands: Sequence[int] = (1,) * ROWS,
        levels: bool = False,
        column_multiple: int = 8,
        hidden: int = 256,
        wavelet: str = "db6",
        contrast: float = 0.0,
        contrast_widths: Sequence[float] = (1.0, 2.0),
        quiet_columns: Sequence[int] = (3, 1),
        envelope_floor: float = 0.02,
        dither: float = 0.05,
        level_offset: float = 0.5,
        knots: int = 80,
        knee: float = 0.7,
        amplitude_floor: float = 0.004,
        level_scale: float = 1.0,
        cell_frequencies: Sequence[float] = (),
        cell_odds: Sequence[float] = (),
        envelope_smoothing: float = 0.0,
        whitening_floor: float = 0.0,
        history_periods: float = 0.0,
        history_smoothing: Sequence[float] = (0.3, 0.3),
    ) -> None:
        super().__init__(hidden=hidden, knots=knots, knee=knee, amplitude_floor=amplitude_floor)
        self.bands = tuple(bands)
        self._lead, self._trail = (ROWS * columns for columns in quiet_columns)

    def columns(self, samples: int) -> int:
        multiple = self.config.column_multiple
        return -(-(self._lead + samples + self._trail) // (ROWS * multiple)) * multiple

    def frame(self, conditions: Conditions, room: int = 0, gain: Array | None = None) -> Frame:
        """A frame that would hold `room` samples too has the shape of others, to batch with.

        `gain`, in ln at `PERIODS`, is added to the filter's amplitude.
        """
        samples = ROWS * self.columns(max(conditions.samples, room))
        amplitude = self.log_amplitude(conditions) + (0 if gain is None else self.at_knots(gain))
        floor = self.config.whitening_floor * np.exp(amplitude.max())
        floored = np.log(np.maximum(np.exp(amplitude), floor))
        colour = conditions.pga * self.causal_filter(floored, samples)
        # The filter delays the energy, so its input must be that much ahead of the Husid curve.
        response = fft.irfft(colour)[: samples // 2] ** 2
        delay = np.average(np.arange(len(response)), weights=response)
        times = (np.arange(samples) - self._lead + delay) * DT
        husid, period = conditions.coarse_husid, mean_period(fft.rfftfreq(samples, DT), colour)
        inside = (times >= 0) & (times <= husid.length)
        # A monotone cubic keeps a burst's energy out of the quiet step before it.
        power = PchipInterpolator(husid.times, husid.shares)(times, 1).clip(min=0) * inside
        if smoothing := self.config.envelope_smoothing:
            power = gaussian_filter1d(power, smoothing * period / DT)
        relative = np.sqrt(power / power.max() + self.config.envelope_floor**2)

        def per_column(values: Array, parts: int = 1) -> Array:
            return values.reshape(-1, parts, ROWS // parts).mean(axis=2).T

        guides = [np.log(per_column(relative, 4)) / 1.5 + 1, per_column(2 * husid(times) - 1)]
        in_time = per_column(inside) * (0.4 + np.sqrt(per_column(relative))) + 0.05
        weight = self._row_weights()[:, None] * in_time / in_time.mean()
        return Frame(
            conditions,
            shape=(1, *weight.shape),
            guides={"guides": np.concatenate([*guides, per_column(inside)])},
            weight=weight[None],
            envelope=relative / np.linalg.norm(relative),
            colour=colour,
            trim=self.causal_filter(amplitude - floored, samples),
            mean_period=period,
            cells=self._cells(conditions, samples) if self.config.cell_frequencies else None,
        )

    def timed(self, frame: Frame, timing: Array) -> Frame:
        """The frame with each band's broad rise and fall, which the levels then leave out."""
        assert frame.cells
        outside = frame.guides["guides"][-1] == 0
        levels = np.where(
            outside, np.log(self.config.dither), frame.cells.in_packet(timing, self.bands)
        )
        return replace(frame, guides=frame.guides | {"timing": levels}, timing=timing)

    def padded(self, acceleration: Array, frame: Frame) -> Array:
        """The record on the frame's time axis."""
        return to_length(np.pad(acceleration, (self._lead, 0)), len(frame.envelope))

    def encode(self, acceleration: Array, frame: Frame, rng: np.random.Generator) -> Array:
        white = (
            fft.irfft(fft.rfft(self.padded(acceleration, frame)) / frame.colour) / frame.envelope
        )
        white += self.config.dither * rng.normal(size=len(white))
        coefficients = decompose(white, self.bands, self.config.wavelet)
        if not self.config.levels:
            return coefficients[None]
        bands = np.split(coefficients**2, np.cumsum(self.bands)[:-1])
        # Each level averages several coefficients, so thin bands are smoothed over more columns.
        power = [gaussian_filter1d(band.mean(axis=0), 0.8 / len(band) ** 0.5) for band in bands]
        levels = 0.5 * np.log(power)
        coefficients /= np.repeat(np.exp(levels), self.bands, axis=0)
        levels += self.config.level_offset - frame.guides.get("timing", 0)
        return np.concatenate([coefficients, levels * self.config.level_scale])[None]

    def decode(self, sample: Array, frame: Frame) -> Array:
        """The record, held to the frame's timing and history: chance would vary them again."""
        coefficients = sample[0, :ROWS]
        if self.config.levels:
            levels = sample[0, ROWS:] / self.config.level_scale - self.config.level_offset
            levels = levels + frame.guides.get("timing", 0)
            coefficients = coefficients * np.repeat(np.exp(levels), self.bands, axis=0)
        white = reconstruct(coefficients, self.bands, self.config.wavelet)
        padded = fft.irfft(fft.rfft(white * frame.envelope) * frame.colour)
        if frame.cells and frame.timing is not None:
            told = frame.conditions
            # A close match to a smooth spectrum takes the chance bursts out by itself.
            if self.config.history_periods and (told.detailed or told.peaks_free):
                padded = self._held_to_history(padded, frame)
            padded = frame.cells.held(padded, frame.timing, np.abs(frame.colour))
            padded = fft.irfft(fft.rfft(padded) * frame.trim)
        return padded[self._lead : self._lead + frame.conditions.samples]

    def decode_sample(self, sample: Array, frame: Frame) -> Array:
        contrasted = self.config.levels and self.config.contrast
        return self.decode(self._contrasted(sample, frame) if contrasted else sample, frame)

    def decode_prior(self, noise: Array, frame: Frame) -> Array:
        """Filtered, modulated noise: what the prior and the details make with no packet network."""
        flat = noise.astype(float)
        flat[0, ROWS:] = self.config.level_offset * self.config.level_scale
        return self.decode(flat, frame)

    def _held_to_history(self, padded: Array, frame: Frame) -> Array:
        husid = frame.conditions.coarse_husid.thinned(
            self.config.history_periods * frame.mean_period
        )
        times = (np.arange(len(padded)) - self._lead) * DT
        for smoothing in self.config.history_smoothing:
            padded = padded * np.exp(husid.gain(padded, times, smoothing).clip(-1, 1))
        return padded

    def _contrasted(self, sample: Array, frame: Frame) -> Array:
        """The bands' broad differences in timing, enlarged: a model without cells draws too few."""
        inside = frame.guides["guides"][-1]
        weighted = np.stack(np.broadcast_arrays(sample[0, ROWS:] * inside, inside + 1e-3))
        timing = np.divide(*gaussian_filter(weighted, (0, *self.config.contrast_widths)))
        # Each band keeps its energy, and so does each column.
        by_column = (frame.envelope**2).reshape(-1, ROWS).sum(axis=1)
        timing -= np.average(timing, axis=1, weights=by_column)[:, None]
        by_row = (np.abs(frame.colour[1:]) ** 2).reshape(ROWS, -1).sum(axis=1)
        timing -= np.average(timing, axis=0, weights=self._by_band(by_row))
        guided = sample.copy()
        guided[0, ROWS:] += self.config.contrast * timing.clip(-2, 2) * inside
        return guided

    def _cells(self, conditions: Conditions, samples: int) -> Cells:
        husid, times = conditions.husid, (np.arange(STEP / 2, samples, STEP) - self._lead) * DT
        inside = (times >= 0) & (times <= husid.length)
        return Cells.of(self.config.cell_frequencies, self.config.cell_odds, husid(times), inside)

    def _row_weights(self) -> Array:
        """About equal weight for each octave, and as much for the levels as for the rest."""
        weights = 1 / (np.arange(ROWS) + 3)
        if self.config.levels:
            weights = np.r_[weights, self._by_band(weights)]
        return weights / weights.mean()

    def _by_band(self, by_row: Array) -> Array:
        return np.add.reduceat(by_row, np.cumsum(self.bands) - self.bands)
