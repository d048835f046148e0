"""The motions of a library that the criteria allow."""

from dataclasses import dataclass, replace

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.suites.selection.criteria import Criteria
from gm_pipelines.suites.selection.library import PERIODS, Entry, Library
from gm_pipelines.suites.selection.spectra import FIRST, SECOND, VERTICAL, Spectra

_WHOLE = -1
_LIMITED = {"magnitude_range": "magnitude", "distance_range": "distance_km", "vs30_range": "vs30"}


@dataclass(frozen=True)
class Pool:
    """Candidates: each is a library's entry, whole or as one of its horizontals, its `part`."""

    library: Library
    components: int
    entries: Array
    parts: Array
    #: How many recordings each criterion left out.
    left_out: dict[str, int]

    @classmethod
    def of(cls, library: Library, components: int, criteria: Criteria) -> "Pool":
        has = library.sa[:, :, -1] > 0
        if components == 1:
            entries, parts = np.nonzero(has[:, [FIRST, SECOND]])
        else:
            entries = np.flatnonzero(has[:, SECOND] & (has[:, VERTICAL] | (components == 2)))
            parts = np.full(len(entries), _WHOLE)
        lacking = {"too few components": len(has) - len(np.unique(entries))}
        pool = cls(library, components, entries, parts, lacking)
        for name, fact in _LIMITED.items():
            if ends := getattr(criteria, name):
                values = np.array([getattr(entry, fact) for entry in library.entries], float)
                if np.isnan(values).all():
                    raise ValueError(
                        f"The library states no {fact}, for `{name}`: give a `flatfile`."
                    )
                pool = pool.keeping(_inside(values[pool.entries], ends), f"`{name}`")
        if ends := criteria.duration_range:
            pool = pool.keeping(_inside(pool.measured("durations"), ends), "`duration_range`")
        if ends := criteria.pulse_period_range:
            periods = pool.measured("pulse_periods")
            pool = pool.keeping((periods == 0) | _inside(periods, ends), "`pulse_period_range`")
        if criteria.no_pulses:
            pool = pool.keeping(pool.measured("pulse_periods") == 0, "`no_pulses`")
        return pool

    def keeping(self, kept: Array, why: str = "") -> "Pool":
        pool = replace(self, entries=self.entries[kept], parts=self.parts[kept])
        lost = len(np.unique(self.entries)) - len(np.unique(pool.entries))
        return replace(pool, left_out=self.left_out | {why: lost}) if why else pool

    def entry(self, candidate: int) -> Entry:
        return self.library.entries[self.entries[candidate]]

    def measured(self, name: str) -> Array:
        """Each candidate's own value, of an entry's `durations` or `pulse_periods`."""
        every, places = (
            self.library.entries,
            zip(self.entries.tolist(), self.parts.tolist(), strict=True),
        )
        return np.array([getattr(every[entry], name)[part] for entry, part in places])

    @property
    def spectra(self) -> Spectra:
        """A single component is its motion's first."""
        sa = self.library.sa[self.entries]
        sa[self.parts == SECOND, FIRST] = sa[self.parts == SECOND, SECOND]
        return Spectra(PERIODS, sa)

    @property
    def events(self) -> Array:
        """A number for each earthquake. A recording that names none is an earthquake of its own."""
        every = self.library.entries
        return np.unique([every[i].event or f"#{i}" for i in self.entries], return_inverse=True)[1]

    def read(self, candidate: int) -> Recording:
        whole, part = (
            self.library.shelf.read(self.entry(candidate).locations),
            self.parts[candidate],
        )
        horizontals = whole.horizontals if part == _WHOLE else (whole.horizontals[part],)
        return Recording(whole.name, horizontals, whole.vertical if self.components == 3 else None)


def _inside(values: Array, ends: tuple[float, float]) -> Array:
    # Datasets keep single precision, in which 6.9 is a little over 6.9.
    return (values >= ends[0] * (1 - 1e-6)) & (values <= ends[1] * (1 + 1e-6))
