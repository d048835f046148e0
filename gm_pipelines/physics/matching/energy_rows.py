"""One component's conditions on energy, drift and correlation, made linear about its samples."""

import numpy as np

from gm_pipelines.physics.arrays import Array
from gm_pipelines.physics.intensity import husid_curve, tail_window
from gm_pipelines.physics.matching.goals import EnergyGoal
from gm_pipelines.physics.matching.projection import UNBOUNDED
from gm_pipelines.physics.units import GRAVITY

_FIRM = 1e-3
P = dict(bs=0.3, bz=0.1)
# A quadratic is near its tangent only for changes of this share.
_LARGEST_CHANGE = 0.3


def _integral_weights(weights: Array) -> Array:
    """Weights on a signal that equal `weights` on its running trapezoid integral, for dt = 1."""
    return np.cumsum(weights[::-1])[::-1] - weights / 2


class EnergyRows:
    """Each exact condition is `linear · a = 0` or `quadratic · a² = total`."""

    def __init__(
        self, acceleration: Array, dt: float, goal: EnergyGoal, onset: float, freedom: Array
    ) -> None:
        self.goal, self.freedom = goal, freedom
        samples = len(acceleration)
        times = np.arange(samples) * dt

        last, tail = np.zeros((2, samples))
        last[-1] = tail[tail_window(husid_curve(acceleration), dt)] = 1
        velocity = _integral_weights(last)
        drift = [velocity, _integral_weights(velocity), _integral_weights(_integral_weights(tail))]
        # These three are nearly parallel, which would stall the projections.
        triangle = np.linalg.qr((np.sqrt(freedom) * drift).T, mode="r")
        self.linear = np.linalg.solve(triangle.T, drift)

        marks = {0.05: onset, 0.95: onset + goal.significant_duration}
        quadratic = [np.clip((t - times) / dt + 0.5, 0, 1) - share for share, t in marks.items()]
        if goal.centroid is not None:
            quadratic.append((times - goal.centroid) / goal.significant_duration)
        self.totals = np.zeros(len(quadratic))
        self.energy = None
        if goal.arias_intensity is not None:
            self.energy = goal.arias_intensity * 2 * GRAVITY / np.pi / dt
            quadratic.append(np.ones(samples))
            self.totals = np.r_[self.totals, self.energy]
        self.quadratic = np.array(quadratic)

        if goal.husid:
            edges, unique = np.unique(np.round(goal.husid[0] / dt).astype(int), return_index=True)
            self.edges, self.shares = np.minimum(edges, samples), np.diff(goal.husid[1][unique])
        self.others = goal.others / np.linalg.norm(goal.others, axis=1, keepdims=True)

    def misfit(self, acceleration: Array) -> float:
        """The largest miss of a quadratic condition, as a share of the energy."""
        power = acceleration**2
        return float(np.abs(self.quadratic @ power - self.totals).max() / power.sum())

    def exact(self, acceleration: Array, smoothed: Array) -> tuple[Array, Array]:
        """The gradients of the exact conditions, and by how much each must change."""
        power = acceleration**2
        limit = _LARGEST_CHANGE * (np.abs(self.quadratic) @ power)
        wanted = np.clip(self.totals - self.quadratic @ power, -limit, limit)
        gradients = np.concatenate([self.linear, 2 * self.quadratic * smoothed])
        return gradients, np.concatenate([-self.linear @ acceleration, wanted])

    def settle(self, acceleration: Array) -> Array:
        """Meet the exact conditions to rounding. The loop has left them all but met."""
        for _ in range(3):
            gradients, wanted = self.exact(acceleration, acceleration)
            scale = np.sqrt(gradients**2 @ self.freedom)
            gradients, wanted = gradients / scale[:, None], wanted / scale
            moves = gradients * self.freedom
            normal = moves @ gradients.T + 1e-9 * np.eye(len(moves))
            acceleration = acceleration + np.linalg.solve(normal, wanted) @ moves
        return acceleration

    def rows(
        self, acceleration: Array, smoothed: Array, partner: tuple[Array, float] | None
    ) -> tuple[Array, Array]:
        """Values, and rows for `project` that point into them and act on the first component.

        `smoothed` is the record through the correction's filter. `partner` is a component that
        changes too, and the limit of its correlation with this one.
        """
        samples, size = len(acceleration), np.linalg.norm(acceleration)
        gradients, wanted = self.exact(acceleration, smoothed)
        others, limits = self.others, self.goal.correlation_limits * size
        if partner:
            others = np.array([*others, partner[0] / np.linalg.norm(partner[0])])
            limits = np.r_[limits, partner[1] * size]
        overlap = others @ acceleration if len(others) else np.empty(0)
        close = np.flatnonzero(np.abs(overlap) > 0.7 * limits)
        values = np.array([*gradients, *others[close], 2 * smoothed], dtype=np.float32)

        rows = np.zeros((len(values) - 1, 8))
        rows[:] = 0, 0, samples, 1, 0, 0, 0, _FIRM
        rows[:, 0] = np.arange(len(rows)) * samples
        rows[:, 5] = np.concatenate([wanted, (-limits - overlap)[close]])
        rows[:, 6] = np.concatenate([wanted, (limits - overlap)[close]])
        if self.goal.husid:
            rows = np.concatenate([rows, self._bin_rows(acceleration, len(rows) * samples)])
        return values.ravel(), rows

    def _bin_rows(self, acceleration: Array, offset: int) -> Array:
        power = np.concatenate([[0], np.cumsum(acceleration**2)])
        held, wanted = np.diff(power[self.edges]), self.shares * (self.energy or power[-1])
        rows = np.zeros((len(held), 8))
        rows[:] = 0, 0, 0, 1, 0, -UNBOUNDED, UNBOUNDED, P["bs"]
        rows[:, 0], rows[:, 1] = offset + self.edges[:-1], self.edges[:-1]
        rows[:, 2] = np.diff(self.edges)
        limit, play = _LARGEST_CHANGE * held, P["bz"] * wanted + 1e-5 * power[-1]
        rows[:, 5] = np.minimum(wanted - play - held, limit)
        rows[:, 6] = np.maximum(wanted + play - held, -limit)
        return rows
