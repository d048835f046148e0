"""One component's conditions on energy, drift and correlation, made linear about its samples."""

import numpy as np

from gm_pipelines.matching.goals import Restraints
from gm_pipelines.matching.projection import HIGH, LOW, SOFTNESS, new_rows
from gm_pipelines.matching.strong_phase import StrongPhaseRows
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.drift import LONGEST_PERIOD, drift_conditions
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.target import Energy

PARTNER_CORRELATION = 0.03
_FIRM = 1e-3
# A Husid bin may stray by this share of its energy, and its row gives way easily.
_BIN_PLAY, _BIN_SOFTNESS = 0.2, 0.3
# Of the whole energy: a bin that holds much of it would otherwise move the curve visibly.
_MOST_BIN_PLAY = 0.01
# A quadratic is near its tangent only for changes of this share.
_LARGEST_CHANGE = 0.3
# A correction that followed the steps at T5 and T95 would leave steps in the envelope. It follows
# ramps of these widths, as shares of the duration.
_RAMPS = (0.08, 0.3)
_FLOOR_SOFTNESS = 0.05


class EnergyRows:
    """Each exact condition is `linear · a = linear · rest` or `quadratic · a² = total`."""

    def __init__(
        self,
        acceleration: Array,
        dt: float,
        goal: Energy,
        onset: float,
        freedom: Array,
        longest_period: float,
        restraints: Restraints,
        rest: Array,
    ) -> None:
        self.goal, self.freedom, self.dt = goal, freedom, dt
        samples, duration = len(acceleration), goal.duration
        times = np.arange(samples) * dt

        self.longest_period = max(longest_period, LONGEST_PERIOD)
        self.rest, self.correlation_limits = rest.copy(), restraints.correlation_limits
        self.rest[0] /= 2  # its weight in a trapezoid integral, which the rows leave out
        self.linear = drift_conditions(acceleration, dt, freedom, self.longest_period)
        marks = {0.05: onset, 0.95: onset + duration}
        steps = [np.clip((t - times) / dt + 0.5, 0, 1) - share for share, t in marks.items()]
        ramps = [
            fade((t - times) / (width * duration) + 0.5) - share
            for (share, t), width in zip(marks.items(), _RAMPS, strict=True)
        ]
        smooth = [] if goal.centroid is None else [(times - goal.centroid) / duration]
        self.totals = np.zeros(2 + len(smooth))
        self.energy = goal.arias_intensity and goal.arias_intensity * 2 * GRAVITY / np.pi / dt
        if self.energy:
            smooth.append(np.ones(samples))
            self.totals = np.append(self.totals, self.energy)
        self.quadratic, self.rounded = np.array(steps + smooth), np.array(ramps + smooth)

        others = restraints.others.reshape(-1, samples)
        self.others = others / np.linalg.norm(others, axis=1, keepdims=True)
        # After the constant rows: the quadratics' gradients, the partner, and the record itself.
        fixed = len(self.linear) + len(others)
        self.strong = goal.strong_phase and StrongPhaseRows(goal.strong_phase)
        self.floors = slice(fixed, fixed + (self.strong.row_count if self.strong else 0))
        varying = np.zeros((self.floors.stop - fixed + len(self.quadratic) + 2, samples))
        self.values = np.concatenate([self.linear, self.others, varying], dtype=np.float32)
        starts = np.zeros(len(self.values) - 1)
        self._rows = new_rows(np.arange(len(starts)) * samples, starts, samples, _FIRM)
        if goal.husid:
            edges, unique = np.unique(
                np.round(goal.husid.times / dt).astype(int), return_index=True
            )
            self.edges, self.shares = np.minimum(edges, samples), np.diff(goal.husid.shares[unique])
            first, lengths = self.edges[:-1], np.diff(self.edges)
            bins = new_rows(len(starts) * samples + first, first, lengths, _BIN_SOFTNESS)
            self._rows = np.concatenate([self._rows, bins])
        self._rows[len(self.linear) : len(self.linear) + len(others), SOFTNESS] *= 10
        self._rows[self.floors, SOFTNESS] = _FLOOR_SOFTNESS

    def misfit(self, acceleration: Array) -> float:
        """The largest miss of a quadratic condition, as a share of the energy."""
        power = acceleration**2
        floors = self.strong
        under = floors.misfit(acceleration, self.dt) if floors else 0.0
        return float(np.abs(self.quadratic @ power - self.totals).max() / power.sum()) + under

    def rows(self, acceleration: Array, smoothed: Array, partner: Array | None) -> Array:
        """Bring `values` up to date, and return the rows that point into it.

        `smoothed` is the record through the correction's filter. `partner` is a component that
        is being matched at the same time.
        """
        size, varying = np.linalg.norm(acceleration), self.values[-len(self.quadratic) - 2 :]
        varying[:-2], varying[-1] = 2 * self.rounded * smoothed, 2 * smoothed
        if partner is not None:
            varying[-2] = partner / np.linalg.norm(partner)
        centres = [
            self.linear @ (self.rest - acceleration),
            -self.others @ acceleration,
            self._wanted(acceleration),
            [-varying[-2] @ acceleration],
        ]
        plays = [
            np.zeros(len(self.linear)),
            self.correlation_limits * size,
            np.zeros(len(self.quadratic)),
            [PARTNER_CORRELATION * size],
        ]
        if floors := self.strong:
            centre, play = floors.rows(self.values[self.floors], acceleration, smoothed, self.dt)
            centres.insert(2, centre)
            plays.insert(2, play)
        if self.goal.husid:
            held = np.diff(np.concatenate([[0], np.cumsum(acceleration**2)])[self.edges])
            wanted = self.shares * (self.energy or size**2)
            play = np.minimum(_BIN_PLAY * wanted, _MOST_BIN_PLAY * size**2) + 1e-5 * size**2
            plays.append(play)
            limit = play + _LARGEST_CHANGE * held
            centres.append(np.clip(wanted - held, -limit, limit))
        centre, play = np.concatenate(centres), np.concatenate(plays)
        self._rows[:, LOW], self._rows[:, HIGH] = centre - play, centre + play
        # A correlation that is well within its limit needs no row.
        needed = np.abs(centre) >= 0.6 * play
        needed[len(self.values) - 1 :] = True
        return self._rows[needed]

    def settle(self, acceleration: Array) -> Array:
        """Meet the exact conditions to rounding. The loop has left them all but met."""
        # The tail's window has moved with the energy.
        linear = drift_conditions(acceleration, self.dt, self.freedom, self.longest_period)
        for _ in range(3):
            directions = np.concatenate([linear, 2 * self.rounded * acceleration])
            scale = np.sqrt(directions**2 @ self.freedom)[:, None]
            moves = directions * self.freedom / scale
            gradients = np.concatenate([linear, 2 * self.quadratic * acceleration])
            wanted = np.concatenate(
                [linear @ (self.rest - acceleration), self._wanted(acceleration)]
            )
            effects = gradients @ moves.T / scale + 1e-9 * np.eye(len(moves))
            acceleration = acceleration + np.linalg.solve(effects, wanted / scale[:, 0]) @ moves
        return acceleration

    def _wanted(self, acceleration: Array) -> Array:
        power = acceleration**2
        limit = _LARGEST_CHANGE * (np.abs(self.quadratic) @ power)
        return np.clip(self.totals - self.quadratic @ power, -limit, limit)
