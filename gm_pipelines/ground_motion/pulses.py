"""Giving a sample a near-fault velocity pulse."""

import numpy as np
from scipy import fft

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import remove_drift
from gm_pipelines.physics.intensity import arrival_times, husid_curve
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.pulses import PulseShape, classify_pulse
from gm_pipelines.physics.spectra import peak_spectrum
from gm_pipelines.targets.target import Target

# The pulse's Sa over the target at its highest: the median, and the deviation of its logarithm.
_HEIGHT = (1.6, 0.12)
# The share of the energy that has arrived at a recorded pulse's centre follows this beta law.
_PLACE = (2.6, 4.0)
# The pulse carries the long periods, so the rest fades to this share between these parts of it.
_REST, _REST_FADES = 0.35, (0.2, 0.7)
# Matching blurs a pulse, so it is drawn again, a little bolder, until it is this clear and near.
_MOST_TRIES, _BOLDER, _CLEAR, _NEAR = 8, 1.05, 0.999, 0.08


def with_pulse(ground: Array, dt: float, target: Target, random: np.random.Generator) -> Array:
    """The components, the first with the pulse that the target asks for, if any."""
    if not (period := target.pulse_period):
        return ground
    for attempt in range(_MOST_TRIES):
        first = _pulsed(ground[0], dt, target, period, _BOLDER**attempt, random)
        found = classify_pulse(first, dt)
        if found.indicator > _CLEAR and abs(np.log(found.period / period)) < _NEAR:
            break
    return np.array([remove_drift(first, dt), *ground[1:]])


def _pulsed(
    first: Array,
    dt: float,
    target: Target,
    period: float,
    boldness: float,
    random: np.random.Generator,
) -> Array:
    spectrum = target.horizontal[0]
    centre = float(arrival_times(husid_curve(first), dt, random.beta(*_PLACE)))
    pulse = PulseShape.draw(period, random).acceleration(len(first), dt, centre)
    periods = period * np.geomspace(0.5, 1.2, 12)
    height = peak_spectrum(pulse[None], dt, periods, spectrum.damping) / spectrum(periods)
    pulse *= boldness * _HEIGHT[0] * np.exp(_HEIGHT[1] * random.standard_normal()) / height.max()

    size = fft.next_fast_len(len(first) + round(4 * period / dt), real=True)
    place = -np.log(fft.rfftfreq(size, dt) * period * _REST_FADES[0] / boldness**2 + 1e-9)
    gain = 1 - (1 - _REST) * fade(place / np.log(_REST_FADES[1] / _REST_FADES[0]))
    rest = fft.irfft(fft.rfft(first, size) * gain, size)[: len(first)]
    return rest + pulse
