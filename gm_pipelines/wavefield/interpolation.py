"""Traces between stations by phase-guided interpolation (CGM-Wave, appendix A)."""

from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.spatial import Delaunay, QhullError

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.geography import to_degrees, to_kilometres
from gm_pipelines.physics.traces import cut
from gm_pipelines.wavefield.warping import align, restore, warping_shifts

_LEAD = 2.0  # s kept before P
_MAX_SHIFT = 0.5  # s
_VP_OVER_VS = 1.75
_GAIN_WINDOW = 1.0  # s


def epicentral_p_time(offsets_km: Array, p_times: Array, depth_km: float) -> float:
    """The apex of the hyperbola t = √(offset² + depth²) / v that fits the picks best."""
    distances = np.hypot(offsets_km, depth_km)
    return float(abs(depth_km) * (distances @ p_times) / (distances @ distances))


class InterpolatedGather:
    """A recorded gather made continuous inside the triangulation of its stations.

    Every trace needs a P time. Raises ValueError unless three stations form a triangle.
    """

    def __init__(self, gather: Gather) -> None:
        self.gather = gather
        sites = to_kilometres(gather.receivers, gather.source.epicentre)
        self._triangulate(sites)
        self.lead = round(_LEAD / gather.dt)
        offsets = (gather.p_times - gather.start) / gather.dt - self.lead
        traces = cut(gather.waveforms, offsets, gather.waveforms.shape[1])
        peaks = np.abs(traces).max(axis=1)
        traces, log_peaks, p_times = traces / peaks[:, None], np.log(peaks), gather.p_times

        offsets_km = np.hypot(*sites.T)
        reference, apex = traces[offsets_km.argmin()], p_times[offsets_km.argmin()]
        if self.triangles.find_simplex([0.0, 0.0]) >= 0 and offsets_km.min() > 0.01:
            corners, weights = (x[0] for x in self._weights(np.zeros((1, 2))))
            first = corners[weights.argmax()]
            aligned, shifts = self._align(
                traces[first], p_times[first], traces[corners], p_times[corners]
            )
            reference = _mix(aligned, shifts, weights)
            apex = epicentral_p_time(offsets_km[corners], p_times[corners], gather.source.depth_km)
            traces, p_times = np.vstack([traces, reference]), np.append(p_times, apex)
            log_peaks = np.append(log_peaks, weights @ log_peaks[corners])
            self._triangulate(np.vstack([sites, [0.0, 0.0]]))
        self.aligned, self.shifts = self._align(reference, apex, traces, p_times)
        self.log_peaks, self.p_times = log_peaks, p_times

    def _triangulate(self, sites: Array) -> None:
        try:
            self.triangles = Delaunay(sites)
        except QhullError:
            raise ValueError("Interpolation needs three stations that are not in line.") from None

    def _weights(self, sites: Array) -> tuple[Array, Array]:
        """Each site's triangle corners and barycentric weights."""
        simplices = self.triangles.find_simplex(sites, tol=1e-6)
        if (simplices < 0).any():
            raise ValueError("A receiver lies outside the stations, where nothing is interpolated.")
        transform = self.triangles.transform[simplices]
        two = np.einsum("nij,nj->ni", transform[:, :2], sites - transform[:, 2])
        return self.triangles.simplices[simplices], np.column_stack([two, 1 - two.sum(axis=1)])

    def _align(
        self, reference: Array, reference_p: float, traces: Array, p_times: Array
    ) -> tuple[Array, Array]:
        """Stretch each S-P interval to the reference's, then let the warping do the rest."""
        dt, samples = self.gather.dt, np.arange(len(reference))

        def balanced(trace: Array) -> Array:  # so that the coda counts beside the S wave
            power = ndimage.uniform_filter1d(trace**2, round(_GAIN_WINDOW / dt))
            return trace / (power.clip(min=0) + 1e-6) ** 0.25

        own_delay, *delays = (_VP_OVER_VS - 1) * np.append(reference_p, p_times).clip(min=0.2) / dt
        shifts = []
        for trace, delay in zip(traces, delays, strict=True):
            stretch = np.interp(samples - self.lead, [0, own_delay], [0, delay - own_delay])
            stretched = balanced(align(trace, stretch))
            rest = warping_shifts(balanced(reference), stretched, round(_MAX_SHIFT / dt), self.lead)
            shifts.append(rest + np.interp(samples + rest, samples, stretch))
        return np.array(list(map(align, traces, shifts))), np.array(shifts)

    def random_receivers(self, count: int, rng: np.random.Generator) -> Array:
        """Receivers in triangles picked with equal odds, so they crowd where the stations do."""
        corners = self.triangles.points[rng.choice(self.triangles.simplices, count)]
        sites = np.einsum("ni,nij->nj", rng.dirichlet(np.ones(3), count), corners)
        return to_degrees(sites, self.gather.source.epicentre)

    def at(self, receivers: Array) -> Gather:
        """The gather that virtual stations at (latitude, longitude) pairs would record."""
        recorded, count = self.gather, len(receivers)
        corners, weights = self._weights(to_kilometres(receivers, recorded.source.epicentre))
        traces = np.array(list(map(_mix, self.aligned[corners], self.shifts[corners], weights)))
        traces *= np.exp((weights * self.log_peaks[corners]).sum(axis=1))[:, None]
        p_times = (weights * self.p_times[corners]).sum(axis=1)
        offsets = self.lead - (p_times - recorded.start) / recorded.dt
        return replace(
            recorded,
            stations=np.full(count, "virtual"),
            receivers=np.asarray(receivers),
            waveforms=cut(traces, offsets, traces.shape[1]),
            p_times=p_times,
            s_times=np.full(count, np.nan),
            left_out=np.zeros(count, bool),
            horizontals=None,
        )


def _mix(aligned: Array, shifts: Array, weights: Array) -> Array:
    """Interpolate traces and shifts while aligned, then restore; the peak stays one."""
    trace = restore(weights @ aligned, weights @ shifts)
    return trace / np.abs(trace).max()
