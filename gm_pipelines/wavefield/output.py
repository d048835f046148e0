"""What a WavefieldPipeline returns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from diffusers.utils import BaseOutput

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.gather import Gather
from gm_pipelines.physics.source import Source
from gm_pipelines.wavefield.shaking import Shaking

if TYPE_CHECKING:
    from obspy import Stream, UTCDateTime


def receiver_names(count: int, names: Sequence[str] | None = None) -> list[str]:
    """NETWORK.STATION codes that miniSEED can hold; XX is its code for synthetic data."""
    if names is None:
        return [f"XX.{number:05d}" for number in range(count)]
    codes = [(name if "." in name else f"XX.{name}").upper() for name in map(str, names)]
    if len(codes) != count or len(set(codes)) != count:
        raise ValueError(f"The {count} receivers need {count} different `names`.")
    for code in codes:
        if not re.fullmatch(r"[A-Z0-9]{1,2}\.[A-Z0-9_-]{1,5}", code):
            raise ValueError(
                f"The receiver name {code!r} does not fit miniSEED: use up to 5 letters or digits "
                "for a station, and up to 2 for a network."
            )
    return codes


@dataclass
class WavefieldOutput(BaseOutput):
    """Motion in `units` and `band` (Hz), from `start` s after the origin, every `dt` s.

    `waveforms` is ([realisations,] receivers, [3,] samples), with components in the order Z, N, E.
    `p_times` and `s_times` are the model's own, or NaN if it has none. After a list of sources,
    they and `source` have an entry for each realisation.
    """

    waveforms: Array
    dt: float
    start: float
    units: str
    source: Source | Sequence[Source]
    receivers: Array
    names: list[str]
    p_times: Array
    s_times: Array
    components: int
    band: tuple[float, float]

    @property
    def times(self) -> Array:
        return self.start + self.dt * np.arange(self.waveforms.shape[-1])

    @property
    def realisations(self) -> Array:
        """The waveforms, always with a first axis of realisations."""
        return self.waveforms.reshape(-1, *self.waveforms.shape[-2 - (self.components > 1) :])

    @property
    def motion(self) -> Array:
        """The waveforms, always as (realisations, receivers, components, samples)."""
        return self.waveforms.reshape(
            -1, len(self.names), self.components, self.waveforms.shape[-1]
        )

    def gather(self, realisation: int = 0) -> Gather:
        motion, own = (
            self.motion[realisation],
            realisation if self.p_times.ndim > 1 else slice(None),
        )
        return Gather(
            event_id="synthetic",
            source=self.source if isinstance(self.source, Source) else self.source[realisation],
            stations=np.array(self.names),
            receivers=self.receivers,
            waveforms=motion[:, 0],
            dt=self.dt,
            start=self.start,
            units=self.units,
            p_times=self.p_times[own],
            s_times=self.s_times[own],
            left_out=np.zeros(len(self.names), bool),
            horizontals=motion[:, 1:] if self.components > 1 else None,
            band=self.band,
        )

    def shaking(self, periods: Sequence[float] = (), damping: float = 0.05) -> Shaking:
        """PGV, PGA and Sa at `periods` for each realisation and receiver.

        They are RotD50 of the horizontals or, with one component, the vertical's.
        """
        return Shaking.of(self.motion, self.dt, self.units, self.band, periods, damping)

    def to_stream(self, origin_time: "UTCDateTime | str" = "2000-01-01") -> "Stream":
        """One trace a receiver, component and realisation, with coordinates and SAC headers.

        With several realisations, the location code numbers them in base 36.
        """
        from obspy import Stream

        from gm_pipelines.io.network.export import to_traces

        count = len(self.realisations)
        codes = [np.base_repr(i, 36).zfill(2) if count > 1 else "" for i in range(count)]
        gathers = (to_traces(self.gather(i), origin_time, code) for i, code in enumerate(codes))
        return Stream([trace for traces in gathers for trace in traces])
