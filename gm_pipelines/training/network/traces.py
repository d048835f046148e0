"""From a sensor's raw pieces to ground motion on a dataset's time axis."""

from dataclasses import dataclass

import numpy as np
from obspy import Stream, UTCDateTime
from scipy import signal

from gm_pipelines.io.network.stations import Channel, Stations, find_channel
from gm_pipelines.io.network.waveforms import Sensor
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.processing import resample
from gm_pipelines.physics.trace_quality import trace_fault
from gm_pipelines.physics.traces import causal_filter, cut, zero_phase_lowpass
from gm_pipelines.training.network.sampling import Sampling

_WATER_LEVEL = 40.0  # dB under the strongest response, below which nothing is restored
_AZIMUTHS = {"N": 0.0, "E": 90.0, "1": None, "2": None}
_FEWEST_QUIET = 8  # samples before P
_WEAK = 0.1  # of another component's RMS: less is a failing sensor


class UnusableError(Exception):
    """Why a trace is left out."""


@dataclass(frozen=True)
class Cutter:
    """Cuts one station's traces of one earthquake; P comes no sooner than `quiet` s after it."""

    sampling: Sampling
    clip_counts: float | None
    origin: UTCDateTime
    quiet: float

    def trace(self, pieces: Stream, channel: Channel) -> Array:
        for piece in pieces:
            piece.data, piece.stats.calib = piece.data.astype(np.float64), 1.0
            # A recorder's clock makes 99.999992 Hz of 100, which ObsPy would refuse to join.
            piece.stats.sampling_rate = float(f"{piece.stats.sampling_rate:.5g}")
        if len({piece.stats.sampling_rate for piece in pieces}) > 1:
            raise UnusableError("sampling rate changes")
        pieces.merge(method=-1)  # joins what abuts or repeats exactly, and fills nothing
        (start, end), (low, high) = self.sampling.window, self.sampling.band
        first, last = self.origin + start, self.origin + end
        inside = [p for p in pieces if p.stats.starttime < last and p.stats.endtime > first]
        if len(inside) != 1:
            raise UnusableError("gap")
        trace, dt = inside[0], inside[0].stats.delta
        quiet = round((self.origin + self.quiet - trace.stats.starttime) / dt)
        late = round((trace.stats.starttime - first) / dt)
        if (late > 1 and quiet < _FEWEST_QUIET) or trace.stats.endtime < last - 1.5 * dt:
            raise UnusableError(f"shorter than from before P to {end:g} s after the origin")
        if high >= 0.5 / dt:
            raise UnusableError("sampled too slowly for the band")
        if fault := trace_fault(trace.slice(first, last).data, dt, self.clip_counts):
            raise UnusableError(fault)
        if not np.isfinite(trace.data).all():
            raise UnusableError("gap")
        if late > 1:  # cut from shortly before P: its own noise, mirrored, leads up to that
            lead = np.pad(trace.data[:quiet], (late, 0), "reflect")[:late]
            trace.data = np.r_[lead, trace.data]
            trace.stats.starttime -= late * dt
        trace.data = signal.detrend(trace.data)
        if channel.response:  # a geophone is far less sensitive below its corner
            trace.stats.response = channel.response
            trace.remove_response(output="DEF", water_level=_WATER_LEVEL, taper=False)
            trace.data *= channel.response.instrument_sensitivity.value
        samples = zero_phase_lowpass(causal_filter(trace.data, dt, low), dt, high)
        rate = self.sampling.rate
        offset, length = (first - trace.stats.starttime) * rate, round((end - start) * rate)
        return cut(resample(samples, dt, 1 / rate), offset, length) / channel.sensitivity

    def horizontals(self, sensor: Sensor, stations: Stations, vertical: Array) -> Array:
        """North and east."""
        letters = next((pair for pair in ("NE", "12") if set(pair) <= set(sensor)), None)
        if not letters:
            raise UnusableError("not a pair")
        traces, directions = [], []
        for letter in letters:
            channel = find_channel(stations, sensor[letter][0].id, self.origin)
            if channel is None:
                raise UnusableError("unknown channel")
            azimuth = _AZIMUTHS[letter] if channel.azimuth is None else channel.azimuth
            if azimuth is None:
                raise UnusableError("no azimuth")
            traces.append(self.trace(sensor[letter], channel))
            directions.append([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth))])
        if abs(np.linalg.det(directions)) < 0.9:
            raise UnusableError("azimuths not at right angles")
        sizes = np.diff([vertical, *traces]).std(axis=1)  # differences, or tilt would count
        if sizes.min() < _WEAK * sizes.max():
            raise UnusableError("one component far weaker than another")
        return np.linalg.solve(directions, np.array(traces))
