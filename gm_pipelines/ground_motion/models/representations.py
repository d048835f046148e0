"""Forward and inverse maps between a record and the array that the diffusion model samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from diffusers.configuration_utils import register_to_config
from scipy import fft
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from gm_pipelines.diffusion.fitted import FittedModel
from gm_pipelines.ground_motion.models.conditions import Conditions
from gm_pipelines.ground_motion.models.fourier_prior import FourierPrior
from gm_pipelines.physics.arrays import Array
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


class WhitenedPacket(FourierPrior):
    """A record is filter(envelope · w), and the network samples the wavelet packet of w.

    With `levels`, each band's log amplitude in each column is split off into a row of its own.
    Bursts and codas then become smooth, nearly Gaussian features that few steps can sample.

    The packet is periodic, so `quiet_columns` before and after a record keep its ends apart.
    `dither` is faint noise, which gives silent bands and the padding a finite level. `contrast`
    acts on what is broader than `contrast_widths`, in bands and columns.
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
    ) -> None:
        super().__init__(hidden=hidden, knots=knots, knee=knee, amplitude_floor=amplitude_floor)
        self.bands = tuple(bands)
        self._lead, self._trail = (ROWS * columns for columns in quiet_columns)

    def frame(self, conditions: Conditions) -> Frame:
        block = ROWS * self.config.column_multiple
        samples = -(-(self._lead + conditions.samples + self._trail) // block) * block
        colour = self.causal_filter(conditions, samples)
        # The filter delays the energy, so its input must be that much ahead of the Husid curve.
        response = fft.irfft(colour)[: samples // 2] ** 2
        delay = np.average(np.arange(len(response)), weights=response)
        times = (np.arange(samples) - self._lead + delay) * DT
        husid = conditions.husid.coarsened() if conditions.detailed else conditions.husid
        inside = (times >= 0) & (times <= husid.length)
        # A monotone cubic keeps a burst's energy out of the quiet step before it.
        power = PchipInterpolator(husid.times, husid.shares)(times, 1).clip(min=0) * inside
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
        )

    def encode(self, acceleration: Array, frame: Frame, rng: np.random.Generator) -> Array:
        padded = np.zeros(len(frame.envelope))
        padded[self._lead : self._lead + len(acceleration)] = acceleration
        white = fft.irfft(fft.rfft(padded) / frame.colour) / frame.envelope
        white += self.config.dither * rng.normal(size=len(white))
        coefficients = decompose(white, self.bands, self.config.wavelet)
        if not self.config.levels:
            return coefficients[None]
        bands = np.split(coefficients**2, np.cumsum(self.bands)[:-1])
        # Each level averages several coefficients, so thin bands are smoothed over more columns.
        power = [gaussian_filter1d(band.mean(axis=0), 0.8 / len(band) ** 0.5) for band in bands]
        levels = 0.5 * np.log(power)
        coefficients /= np.repeat(np.exp(levels), self.bands, axis=0)
        return np.concatenate([coefficients, levels + self.config.level_offset])[None]

    def decode(self, sample: Array, frame: Frame) -> Array:
        coefficients = sample[0, :ROWS]
        if self.config.levels:
            levels = sample[0, ROWS:] - self.config.level_offset
            coefficients = coefficients * np.repeat(np.exp(levels), self.bands, axis=0)
        return self._record(coefficients, frame)

    def decode_sample(self, sample: Array, frame: Frame) -> Array:
        """`decode`, with the bands' differences in timing enlarged by the share `contrast`.

        The network and the matcher both draw each band toward the record's common envelope.
        """
        if not (self.config.levels and self.config.contrast):
            return self.decode(sample, frame)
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
        return self.decode(guided, frame)

    def decode_prior(self, noise: Array, frame: Frame) -> Array:
        """Filtered, modulated noise: what the prior makes with no network."""
        return self._record(noise[0, :ROWS], frame)

    def _record(self, coefficients: Array, frame: Frame) -> Array:
        white = reconstruct(coefficients, self.bands, self.config.wavelet)
        padded = fft.irfft(fft.rfft(white * frame.envelope) * frame.colour)
        return padded[self._lead : self._lead + frame.conditions.samples]

    def _row_weights(self) -> Array:
        """About equal weight for each octave, and as much for the levels as for the rest."""
        weights = 1 / (np.arange(ROWS) + 3)
        if self.config.levels:
            weights = np.r_[weights, self._by_band(weights)]
        return weights / weights.mean()

    def _by_band(self, by_row: Array) -> Array:
        return np.add.reduceat(by_row, np.cumsum(self.bands) - self.bands)


class StandardizedPacket(FittedModel):
    """The paper's map: 163.84 s, over PGA, with each row of the packet standardised.

    The paper standardises by each record's own statistics, which a design spectrum cannot supply.
    These are the training set's, and the target's PGA is restored afterwards.
    """

    @register_to_config
    def __init__(self, columns: int = 128) -> None:
        super().__init__()
        self.declare(mean=(ROWS, 1), deviation=(ROWS, 1))

    def fit(self, moments: Array) -> None:
        """`moments` holds each record's `row_moments`."""
        mean, square = moments.mean(axis=0)
        self.store(mean=mean, deviation=np.sqrt(square - mean**2) + 1e-6)

    def row_moments(self, acceleration: Array) -> Array:
        coefficients = self._coefficients(acceleration)
        return np.mean([coefficients, coefficients**2], axis=-1, keepdims=True)

    def frame(self, conditions: Conditions) -> Frame:
        shape, unit = (1, ROWS, self.config.columns), np.ones(1)
        return Frame(conditions, shape, {}, np.ones((1, 1, 1)), envelope=unit, colour=unit)

    def encode(self, acceleration: Array, frame: Frame, rng: np.random.Generator) -> Array:
        coefficients = self._coefficients(acceleration)
        return ((coefficients - self.array("mean")) / self.array("deviation"))[None]

    def decode(self, sample: Array, frame: Frame) -> Array:
        whole = reconstruct(sample[0] * self.array("deviation") + self.array("mean"))
        record = to_length(whole, frame.conditions.samples)
        return record * frame.conditions.pga / np.abs(record).max()

    decode_sample = decode_prior = decode

    def _coefficients(self, acceleration: Array) -> Array:
        scaled = acceleration / np.abs(acceleration).max()
        return decompose(to_length(scaled, ROWS * self.config.columns))
