"""The best recordings of a pool for a goal, and the fewest generated records that they need."""

from dataclasses import dataclass, field
from math import ceil

import numpy as np

from gm_pipelines.io.recordings import Recording
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.copies import Fingerprint, find_copies
from gm_pipelines.physics.processing import on_one_axis
from gm_pipelines.physics.threads import map_in_threads
from gm_pipelines.suites.selection.goals import Goal
from gm_pipelines.suites.selection.pool import Pool
from gm_pipelines.suites.selection.search import Places, search
from gm_pipelines.suites.selection.spectra import Spectra, spectra_of
from gm_pipelines.targets.codes import Code
from gm_pipelines.targets.measurement import measure_motion

# Only so many of the likeliest candidates compete, and they are exchanged about so many times.
_SHORTLIST, _EXCHANGES = 1500, 800
_MOST_EMPHASES, _MOST_REPLACEMENTS = 5, 50


@dataclass(frozen=True)
class Choice:
    """Candidates with their exact spectra and factors, and the rows of any records to generate."""

    picks: list[int]
    spectra: Array
    factors: Array
    lacking: Array
    shortfall: str


@dataclass
class Chooser:
    """The index proposes a set. Its files are then read, and decide."""

    pool: Pool
    goal: Goal
    code: Code | None
    most_per_event: int
    #: So many have a velocity pulse and the rest have none, or None if it is all the same.
    pulse_count: int | None
    seed: int
    motions: dict[int, Recording] = field(default_factory=dict)
    _exact: dict[int, tuple[Array, Fingerprint]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rows = self.goal.rows(self.pool.spectra)
        least, most = self.goal.factor_ranges(rows)
        self.pool, rows = self.pool.keeping(least <= most, "`scale_range`"), rows[least <= most]
        events, pulses = self.pool.events, self.pool.measured("pulse_periods") > 0
        # Each earthquake and kind gets its turn, so that a limit on those still finds candidates.
        order = np.argsort(self.goal.own_misfits(rows), kind="stable")
        turns = _rank_within(events[order]) // (8 * self.most_per_event)
        if self.pulse_count:
            turns = np.maximum(turns, _rank_within(pulses[order]) // (_SHORTLIST // 2))
        kept = np.sort(order[np.argsort(turns, kind="stable")][:_SHORTLIST])
        self.reachable = len(np.unique(self.pool.entries))
        self.pool, self._rows = self.pool.keeping(kept), rows[kept]
        self._events, self._pulses, self._usable = (
            events[kept],
            pulses[kept],
            np.ones(len(kept), bool),
        )

    def choose(self, count: int, least_recorded: int) -> Choice:
        """With as many recordings as will do. If none does, the nearest miss with the fewest."""
        choice, recorded = None, min(count, self.capacity)
        least_recorded = max(least_recorded, self.pulse_count or 0)  # generated ones have none
        while recorded >= least_recorded:
            choice = self._with(recorded, count - recorded) or choice
            if (choice and not choice.shortfall) or recorded == least_recorded:
                break
            recorded = max(min(recorded - ceil(count / 12), self.capacity), least_recorded)
        if choice:
            return choice
        needed = f"it has {self.capacity} of the {least_recorded} recordings that are needed"
        if self.capacity >= least_recorded:
            pulses = len(np.unique(self.pool.entries[self._usable & self._pulses]))
            needed = f"{pulses} of {self.capacity} have a pulse, and {self.pulse_count} must"
        return Choice([], np.zeros(0), np.zeros(0), np.zeros(0), needed)

    @property
    def capacity(self) -> int:
        usable = self._usable
        first = np.unique(self.pool.entries[usable], return_index=True)[1]
        return int(np.minimum(np.bincount(self._events[usable][first]), self.most_per_event).sum())

    def _with(self, recorded: int, generated: int) -> Choice | None:
        random, emphasis, emphases = (
            np.random.default_rng(self.seed),
            np.ones(self._rows.shape[1]),
            0,
        )
        restarts, choice = _EXCHANGES // (3 * recorded), None
        for _ in range(_MOST_REPLACEMENTS):
            found = search(
                self.goal.contest(self._rows, emphasis), self._places(recorded), restarts, random
            )
            if found is None:
                break
            if not self._are_sound(picks := found.tolist()):
                restarts //= 2
                continue
            spectra = np.array([self._exact[pick][0] for pick in picks])
            rows = self.goal.rows(Spectra(self.goal.periods, spectra))
            least, most = self.goal.factor_ranges(rows)
            if (least > most).any():
                self._usable[found[least > most]] = False
                continue
            factors = self.goal.factors(rows, least, most)
            scaled = factors[:, None] * rows
            lacking = self.goal.lacking(scaled, generated) if generated else scaled[:0]
            whole = np.vstack([scaled, lacking])
            choice = Choice(
                picks, spectra, factors, lacking, self.goal.shortfall(whole, generated > 0)
            )
            outside, emphases = self.goal.outside(whole), emphases + 1
            if not outside.any() or outside.max() > 0.1 or emphases > _MOST_EMPHASES:
                break
            emphasis *= 1 + 3 * (outside > 0)
        return choice

    def _places(self, count: int) -> Places:
        allowed = [self._usable] * count
        if pulses := self.pulse_count:
            allowed = [self._usable & (self._pulses == (place < pulses)) for place in range(count)]
        return Places(allowed, self.pool.entries, self._events, self.most_per_event)

    def _are_sound(self, picks: list[int]) -> bool:
        """Bar any that repeats another, or that breaks one of the code's rules by itself."""
        new = sorted(set(picks) - set(self._exact))
        self.motions |= {pick: self.pool.read(pick) for pick in new}
        for pick, (spectra, fingerprint, sound) in zip(
            new, map_in_threads(self._examine, new), strict=True
        ):
            self._exact[pick] = spectra, fingerprint
            self._usable[pick] &= sound
        for copy in find_copies([self._exact[pick][1] for pick in picks]):
            self._usable[self.pool.entries == self.pool.entries[picks[copy]]] = False
        return bool(self._usable[picks].all())

    def _examine(self, pick: int) -> tuple[Array, Fingerprint, bool]:
        motion = self.motions[pick]
        spectra = spectra_of(motion, self.goal.periods, self.goal.spectrum.damping)
        if not self.code:
            return spectra, Fingerprint.of(*on_one_axis(motion.horizontals)), True
        measured = measure_motion(motion, self.code.target)
        fingerprint = measured.fingerprint.part(slice(len(motion.horizontals)))
        return spectra, fingerprint, self.code.admits(measured)


def _rank_within(groups: Array) -> Array:
    """For each item, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
