"""The first paper's map: 163.84 s, over PGA, with each row of the packet standardised."""

import numpy as np
from diffusers.configuration_utils import register_to_config

from gm_pipelines.diffusion.fitted import FittedModel
from gm_pipelines.ground_motion.models.conditions import Conditions
from gm_pipelines.ground_motion.models.fourier_prior import FourierPrior
from gm_pipelines.ground_motion.models.representations import Frame
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import to_length
from gm_pipelines.physics.wavelet_packet import ROWS, decompose, reconstruct


class PredictedPacket(FourierPrior):
    """As in the paper, each row of a training record is divided by its own deviation.

    The paper then gives a sample the deviations of the true record. A design spectrum has no
    record, so here they are predicted from the conditions.
    """

    @register_to_config
    def __init__(
        self,
        columns: int = 128,
        hidden: int = 256,
        amplitude_floor: float = 1e-4,
        knots: int = ROWS,
        knee: float = 0.7,
    ) -> None:
        """The last two are the prior's own, which its saved config holds: a knot is a row."""
        super().__init__(hidden=hidden, knots=knots, knee=knee, amplitude_floor=amplitude_floor)

    def measured_amplitude(self, acceleration: Array) -> Array:
        """ln of each row's deviation."""
        power = np.mean(_coefficients(acceleration, self.config.columns) ** 2, axis=1)
        return 0.5 * np.log(power + self.config.amplitude_floor**2 * power.max())

    def columns(self, samples: int) -> int:
        return self.config.columns

    def frame(self, conditions: Conditions) -> Frame:
        return _frame(conditions, self.config.columns, np.exp(self.log_amplitude(conditions)))

    def encode(self, acceleration: Array, frame: Frame, rng: np.random.Generator) -> Array:
        deviations = np.exp(self.measured_amplitude(acceleration))
        return (_coefficients(acceleration, self.config.columns) / deviations[:, None])[None]

    def decode(self, sample: Array, frame: Frame) -> Array:
        return _record(sample[0] * frame.colour[:, None], frame)

    decode_sample = decode_prior = decode


class StandardizedPacket(FittedModel):
    """One mean and deviation a row serve all records, so the network must make the spectrum."""

    @register_to_config
    def __init__(self, columns: int = 128) -> None:
        super().__init__()
        self.declare(mean=(ROWS, 1), deviation=(ROWS, 1))

    def fit(self, moments: Array) -> None:
        """`moments` holds each record's `row_moments`."""
        mean, square = moments.mean(axis=0)
        self.store(mean=mean, deviation=np.sqrt(square - mean**2) + 1e-6)

    def row_moments(self, acceleration: Array) -> Array:
        coefficients = _coefficients(acceleration, self.config.columns)
        return np.mean([coefficients, coefficients**2], axis=-1, keepdims=True)

    def columns(self, samples: int) -> int:
        return self.config.columns

    def frame(self, conditions: Conditions) -> Frame:
        return _frame(conditions, self.config.columns, np.ones(1))

    def encode(self, acceleration: Array, frame: Frame, rng: np.random.Generator) -> Array:
        coefficients = _coefficients(acceleration, self.config.columns)
        return ((coefficients - self.array("mean")) / self.array("deviation"))[None]

    def decode(self, sample: Array, frame: Frame) -> Array:
        return _record(sample[0] * self.array("deviation") + self.array("mean"), frame)

    decode_sample = decode_prior = decode


def _frame(conditions: Conditions, columns: int, colour: Array) -> Frame:
    return Frame(conditions, (1, ROWS, columns), {}, np.ones((1, 1, 1)), np.ones(1), colour)


def _coefficients(acceleration: Array, columns: int) -> Array:
    return decompose(to_length(acceleration / np.abs(acceleration).max(), ROWS * columns))


def _record(coefficients: Array, frame: Frame) -> Array:
    record = to_length(reconstruct(coefficients), frame.conditions.samples)
    return record * frame.conditions.pga / np.abs(record).max()
