"""One component's conditions on energy, drift and correlation, made linear about its samples."""

from typing import NamedTuple

import numpy as np

from gm_pipelines.matching.projection import FIRST, HIGH, LOW, OFFSET, SOFTNESS, convolve, new_rows
from gm_pipelines.matching.strong_phase import StrongPhaseRows
from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.compiled import kernel
from gm_pipelines.physics.drift import drift_conditions
from gm_pipelines.physics.intensity import fourier_amplitude, mean_period
from gm_pipelines.physics.processing import fade
from gm_pipelines.physics.units import GRAVITY
from gm_pipelines.targets.target import Energy

_FIRM = 1e-3
# A Husid bin may stray by this share of its energy, and its row gives way easily.
_BIN_PLAY, _BIN_SOFTNESS = 0.2, 0.3
# A bin spans so many mean periods. One that held single cycles would give them overtones.
_BIN_PERIODS = 2.0
# Of the whole energy: a bin that holds much of it would otherwise move the curve visibly.
_MOST_BIN_PLAY = 0.01
# A quadratic is near its tangent only for changes of this share.
_LARGEST_CHANGE = 0.3
# A correction that followed the steps at T5 and T95 would leave steps in the envelope. It follows
# ramps of these widths, as shares of the duration.
_RAMPS = (0.08, 0.3)
_FLOOR_SOFTNESS = 0.05


class EnergyTables(NamedTuple):
    """What compiled code needs of an `EnergyRows`."""

    rows: Array
    values: Array
    linear: Array
    at_rest: Array
    correlation_limits: Array
    quadratic: Array
    rounded: Array
    totals: Array
    edges: Array
    shares: Array
    energy: float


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
        correlation_limits: Array,
        rest: Array,
    ) -> None:
        self.goal, self.freedom, self.dt = goal, freedom, dt
        samples, duration = len(acceleration), goal.duration
        times = np.arange(samples) * dt

        self.longest_period = longest_period
        self.rest, self.correlation_limits = rest.copy(), correlation_limits
        self.rest[0] /= 2  # its weight in a trapezoid integral, which the rows leave out
        self.linear = drift_conditions(acceleration, dt, freedom, self.longest_period)
        self.at_rest = self.linear @ self.rest
        marks = {0.05: onset, 0.95: onset + duration}
        steps = [np.clip((t - times) / dt + 0.5, 0, 1) - share for share, t in marks.items()]
        ramps = [
            fade((t - times) / (width * duration) + 0.5) - share
            for (share, t), width in zip(marks.items(), _RAMPS, strict=True)
        ]
        smooth = [] if goal.centroid is None else [(times - goal.centroid) / duration]
        self.totals = np.zeros(2 + len(smooth))
        self.energy = (goal.arias_intensity or 0.0) * 2 * GRAVITY / np.pi / dt
        if self.energy:
            smooth.append(np.ones(samples))
            self.totals = np.append(self.totals, self.energy)
        self.quadratic, self.rounded = np.array(steps + smooth), np.array(ramps + smooth)

        # The values of the rows: the linear conditions, the other records, the floors, the
        # quadratics' gradients, the partner, and the record itself.
        self.strong = goal.strong_phase and StrongPhaseRows(goal.strong_phase)
        self.others = slice(len(self.linear), len(self.linear) + len(correlation_limits))
        floors = self.strong.row_count if self.strong else 0
        self.floors = slice(self.others.stop, self.others.stop + floors)
        self.values = np.zeros((self.floors.stop + len(self.quadratic) + 2, samples), np.float32)
        self.values[: len(self.linear)] = self.linear
        starts = np.zeros(len(self.values) - 1)
        self.rows = new_rows(np.arange(len(starts)) * samples, starts, samples, _FIRM)
        self.rows[self.others, SOFTNESS] *= 10
        self.rows[self.floors, SOFTNESS] = _FLOOR_SOFTNESS
        self.edges, self.shares = np.zeros(1, np.int64), np.zeros(0)
        if goal.husid:
            period = mean_period(*fourier_amplitude(acceleration, dt))
            husid = goal.husid.thinned(_BIN_PERIODS * period)
            self.edges = np.minimum(np.round(husid.times / dt).astype(int), samples)
            self.shares = np.diff(husid.shares)
            first, lengths = self.edges[:-1], np.diff(self.edges)
            bins = new_rows(len(starts) * samples + first, first, lengths, _BIN_SOFTNESS)
            self.rows = np.concatenate([self.rows, bins])

    def place(self, pool: Array, offset: int, component: int) -> EnergyTables:
        """From now on, keep the values in the `pool`, from `offset` on."""
        own = pool[offset : offset + self.values.size].reshape(self.values.shape)
        own[:], self.values = self.values, own
        self.rows[:, OFFSET] += offset
        self.rows[:, FIRST + component] = 1
        return EnergyTables(*(getattr(self, name) for name in EnergyTables._fields))

    def under_floors(self, acceleration: Array) -> float:
        return self.strong.misfit(acceleration, self.dt) if self.strong else 0.0

    def update_floors(self, acceleration: Array, pulse: Array) -> None:
        """The only rows that `energy_rows` leaves as they are."""
        if self.strong:
            values, smoothed = self.values[self.floors], convolve(acceleration[None], pulse)[0]
            centre, play = self.strong.rows(values, acceleration, smoothed, self.dt)
            self.rows[self.floors, LOW], self.rows[self.floors, HIGH] = centre - play, centre + play

    def settle(self, acceleration: Array) -> Array:
        """Meet the exact conditions to rounding. The loop has left them all but met."""
        # The tail's window has moved with the energy.
        linear = drift_conditions(acceleration, self.dt, self.freedom, self.longest_period)
        for _ in range(2):
            directions = np.concatenate([linear, 2 * self.rounded * acceleration])
            scale = np.sqrt(directions**2 @ self.freedom)[:, None]
            moves = directions * self.freedom / scale
            gradients = np.concatenate([linear, 2 * self.quadratic * acceleration])
            lacking = shortfalls(self.quadratic, self.totals, acceleration)[0]
            wanted = np.concatenate([linear @ (self.rest - acceleration), lacking])
            effects = gradients @ moves.T / scale + 1e-9 * np.eye(len(moves))
            acceleration = acceleration + np.linalg.solve(effects, wanted / scale[:, 0]) @ moves
        return acceleration


@kernel
def _dot(first: Array, second: Array) -> float:
    total = 0.0
    for n in range(len(second)):
        total += first[n] * second[n]
    return total


@kernel
def shortfalls(quadratic: Array, totals: Array, acceleration: Array) -> tuple[Array, float]:
    """What one step may ask of each quadratic, and the largest whole miss over the energy."""
    wanted, largest = np.empty(len(totals)), 0.0
    for k in range(len(totals)):
        held = size = 0.0
        for n in range(len(acceleration)):
            held += quadratic[k, n] * acceleration[n] ** 2
            size += abs(quadratic[k, n]) * acceleration[n] ** 2
        wanted[k] = min(max(totals[k] - held, -_LARGEST_CHANGE * size), _LARGEST_CHANGE * size)
        largest = max(largest, abs(totals[k] - held))
    return wanted, largest / _dot(acceleration, acceleration)


@kernel
def energy_rows(
    tables: EnergyTables, acceleration: Array, smoothed: Array, partner: Array, partner_limit: float
) -> Array:
    """Bring the values up to date, and return the rows that point into them.

    `smoothed` is the record through the correction's filter. `partner`, unless it is empty, is a
    component that is being matched at the same time.
    """
    rows, values, drifts, at_rest, limits, exact, rounded, totals, edges, shares, energy = tables

    def hold(k: int, centre: float, play: float) -> None:
        rows[k, LOW], rows[k, HIGH] = centre - play, centre + play

    power, last = _dot(acceleration, acceleration), len(values) - 1
    for k in range(len(drifts)):
        hold(k, at_rest[k] - _dot(drifts[k], acceleration), 0.0)
    for k in range(len(drifts), len(drifts) + len(limits)):
        hold(k, -_dot(values[k], acceleration), limits[k - len(drifts)] * np.sqrt(power))
    wanted, first = shortfalls(exact, totals, acceleration)[0], last - 1 - len(totals)
    for k in range(len(totals)):
        hold(first + k, wanted[k], 0.0)
        for n in range(len(smoothed)):
            values[first + k, n] = 2 * rounded[k, n] * smoothed[n]
    for n in range(len(smoothed)):
        values[last, n] = 2 * smoothed[n]
    size = np.sqrt(_dot(partner, partner))
    for n in range(len(partner)):
        values[last - 1, n] = partner[n] / size
    hold(last - 1, -_dot(values[last - 1], acceleration), partner_limit * np.sqrt(power))
    for k in range(len(shares)):
        stretch, share = acceleration[edges[k] : edges[k + 1]], shares[k] * (energy or power)
        held, play = (
            _dot(stretch, stretch),
            min(_BIN_PLAY * share, _MOST_BIN_PLAY * power) + 1e-5 * power,
        )
        limit = play + _LARGEST_CHANGE * held
        hold(last + k, min(max(share - held, -limit), limit), play)
    needed, count = np.empty(rows.shape), 0
    for k in range(len(rows)):
        # A correlation that is well within its limit needs no row.
        if k >= last or abs(rows[k, LOW] + rows[k, HIGH]) >= 0.6 * (rows[k, HIGH] - rows[k, LOW]):
            for column in range(rows.shape[1]):
                needed[count, column] = rows[k, column]
            count += 1
    return needed[:count]
