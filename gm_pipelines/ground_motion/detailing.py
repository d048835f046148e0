"""From a record's drawn details to what the packet's network is told, and its first noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import logit

from gm_pipelines.ground_motion.models.conditions import Conditions, smooth_spectrum
from gm_pipelines.ground_motion.models.details import (
    TREND_OCTAVES,
    Details,
    is_pair,
    record_duration,
)
from gm_pipelines.ground_motion.models.history import (
    SHARES,
    History,
    with_centroid,
    with_strong_phase,
)
from gm_pipelines.ground_motion.models.representations import Frame, WhitenedPacket
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.wavelet_packet import ROWS
from gm_pipelines.targets.energy import HusidCurve

_QUIET_SECONDS = 2.0
# Where the record is too short for both, what comes before T5 may take this share of the room.
_LEAD_SHARE = 0.4
_FADE_SHARE = 0.4
_FASTEST_DECAY = 0.1  # the time in which energy falls by e, over D5-95
_MOST_CORRELATION = 0.95
_ONSETS_TRIED = 400


def detailed_frames(
    components: Sequence[Conditions],
    details: Details,
    packet: WhitenedPacket,
    sharpening: float = 0,
) -> list[Frame]:
    """Each component's frame, with every detail that its conditions leave open."""
    room = components[0].samples
    if not components[0].detailed:
        curves = zip(components, _histories(components, details), strict=True)
        components = [
            replace(c, husid=h, onset=h.onset, significant_duration=h.significant_duration)
            for c, h in curves
        ]
    frames = []
    for c, peaks, timing in zip(components, np.exp(details.peaks), details.timing, strict=True):
        varied = replace(c, sa=c.sa * peaks, pga=c.pga * peaks[0]) if c.peaks_free else c
        gain = sharpening * _narrow_part(peaks) if c.peaks_free else None
        frames.append(packet.timed(packet.frame(varied, room, gain), timing))
    return frames


def _narrow_part(peaks: Array) -> Array:
    """In ln. It is kept from the prior, whose highest frequencies run wild for so rough an Sa."""
    return np.log(peaks / smooth_spectrum(peaks, TREND_OCTAVES))


def coupled(
    noise: Array,
    frames: Sequence[Frame],
    details: Details,
    bands: Sequence[int],
    bursts: Sequence[float],
) -> Array:
    """White noise (components, 1, rows, columns), made to correlate between the components.

    The sampler's map from noise to record is smooth, so the records then share bursts, and the
    horizontals move along one direction. Each component's own noise stays white.
    """
    noise, components = noise.copy(), [frame.conditions for frame in frames]
    if (cells := frames[0].cells) and is_pair(components):
        by_band = cells.in_packet(details.polarisation, bands).clip(
            -_MOST_CORRELATION, _MOST_CORRELATION
        )
        correlation = np.repeat(by_band, bands, axis=0)
        first, second = noise[:2, 0, :ROWS]
        noise[1, 0, :ROWS] = correlation * first + np.sqrt(1 - correlation**2) * second
    vertical = np.array([c.vertical for c in components])
    shared = np.where(vertical[:, None] | vertical, bursts[1], bursts[0])
    np.fill_diagonal(shared, 1)
    noise[:, :, ROWS:] = np.tensordot(np.linalg.cholesky(shared), noise[:, :, ROWS:], 1)
    return noise


def _histories(components: Sequence[Conditions], details: Details) -> list[HusidCurve]:
    """The drawn histories on the record's time axis, each with its stated timing."""
    asked, duration = components[0], record_duration(components)
    history, length = _stretched(details, duration, 1 + is_pair(components)), asked.husid.length
    lead, tail = -history.times[0], history.times[-1] - duration
    quiet = min(_QUIET_SECONDS, (length - duration) / 4)
    room = length - duration - 2 * quiet
    onset = quiet + min(lead, room * max(lead / (lead + tail), _LEAD_SHARE))
    onset = asked.onset if asked.onset_fixed else onset
    last = length - min(quiet, (length - onset - duration) / 4)
    history = history.within(onset, duration, min(quiet, onset / 4), last)

    # The coda dies away soon after its last knot, however long the time axis is.
    longest = max(c.significant_duration for c in components)
    end = max(history.times[-1] + max(_FADE_SHARE * tail, 2 * quiet), onset + 1.25 * longest)
    curves = []
    for c, curve in zip(components, history.curves(min(end, length)), strict=True):
        earliest, latest = history.times[0], 0.9 * (history.times[-1] - c.significant_duration)
        # The stated duration leaves out as much of the drawn energy before it as after.
        starts = np.linspace(earliest, max(latest, earliest), _ONSETS_TRIED)
        own = float(np.interp(1, curve(starts) + curve(starts + c.significant_duration), starts))
        timed = with_strong_phase(curve, c.onset if c.onset_fixed else own, c.significant_duration)
        curves.append(_skewed(timed, c.centroid))
    return curves


def _stretched(details: Details, duration: float, horizontals: int) -> History:
    """The history whose horizontals have, on average, their T5 at time 0 and that D5-95."""
    # Many recorders stopped before the ground did, so a drawn coda may not end faster than this.
    least = np.diff(logit(SHARES)) * _FASTEST_DECAY * (SHARES[:-1] > 0.95)
    times = 1 + np.r_[0, np.cumsum(np.exp(details.pace).clip(min=least))]
    curves = History(times, details.emphasis[:horizontals]).curves(times[-1] + 1)
    stretch = duration / np.exp(np.mean(np.log([curve.significant_duration for curve in curves])))
    return History(stretch * (times - np.mean([curve.onset for curve in curves])), details.emphasis)


def _skewed(curve: HusidCurve, centroid: float | None) -> HusidCurve:
    """The curve with its strong phase leant toward one end, as near as may be to that centroid."""
    if centroid is None:
        return curve
    onset, duration = curve.onset, curve.significant_duration
    place = np.clip((curve.times - onset) / duration, 0, 1)

    def leant(skew: float) -> HusidCurve:
        moved = place / (place + skew * (1 - place))
        return HusidCurve(curve.times + duration * (moved - place), curve.shares)

    return with_centroid(leant, centroid)
