"""A search over period, eccentricity and phase, for data that may span whole revolutions.

Given those three, positions and stellar velocities are linear in the Thiele-Innes constants, which are solved
for. The score is only a guide to where the full likelihood should be examined.
"""

import math

import numpy as np
from scipy.spatial.distance import cdist

from eecsql.jit import Floats, inline, kernel
from eecsql.orbits.likelihood import load
from eecsql.orbits.model import Model
from eecsql.physics.elementary import exp, log
from eecsql.physics.kepler import anomaly
from eecsql.physics.sky import in_plane_position, in_plane_velocity

_TRIALS_PER_CELL, _MAX_BINS = 160, 5000
_MAX_ROWS = 64  # of each kind; more would sharpen the peaks without moving them
_ERROR_FLOOR = 0.003
_BLOCK = 64
_RATE, _ECC, _PHASE, _XX, _XY, _YY, _XA, _YA, _XB, _YB, _X, _Y, _SCORE, _WORK_ROWS = range(14)


def fastest_rate(model: Model) -> float:
    """The mean motion of the smallest orbit that reaches the widest separation, at a generous mass."""
    data, units, prior = model.data, model.units, model.prior
    reach = (np.hypot(*data.offsets_mas()) - 3.0 * data.errors_mas().max(axis=0)).max() / units.length_mas
    heavy = 1.0 + 3.0 * prior.mass_err_msun / prior.mass_msun
    near = 1.0 + 3.0 * prior.parallax_err_mas / prior.parallax_mas
    smallest = max(0.5 * reach, 0.1, units.sma_min)
    return min(math.sqrt(heavy * (near / smallest) ** 3), units.rate_max)


def promising_orbits(model: Model, effort: int, rng: np.random.Generator) -> Floats:
    """Different local optima as [(rate, ecc, mean anomaly at the coordinates' epoch), orbit], best first."""
    search, baseline = _Search(model, rng), np.ptp(model.measurements["time"])
    span = search.highest - search.lowest
    # A cell is half a revolution over the baseline, by half of the eccentricities, by half of the phases.
    bins = int(np.clip(span[0].item() * baseline / math.pi, 2, _MAX_BINS))
    shape = np.array([bins, 2, 2])[:, None, None]
    cells = np.indices((bins, 2, 2)).reshape(3, -1, 1)
    leaders = []
    for first in range(0, cells.shape[1], 256):
        some = cells[:, first : first + 256]
        unit = (some + rng.random((3, some.shape[1], _TRIALS_PER_CELL * effort))) / shape
        leaders.append(search.best(search.lowest + unit * span))
    found = np.hstack(leaders)
    for zoom in range(12):
        found = found[:, np.argsort(found[3])[: effort * (512 if zoom < 4 else 256)]]
        noise = rng.standard_normal((3, found.shape[1], 32)) * span / shape * 0.3 * 0.7**zoom
        noise[:, :, 0] = 0.0
        found = search.best(found[:3, :, None] + noise)
    rate, ecc, phase, _ = found = found[:, np.argsort(found[3])]
    likeness = np.array([0.2 * rate * baseline, ecc * np.cos(phase), ecc * np.sin(phase)]).T
    return found[:3, ~np.triu(cdist(likeness, likeness) < 0.04, k=1).any(axis=0)]


class _Search:
    def __init__(self, model: Model, rng: np.random.Generator) -> None:
        data, units, prior = model.data, model.units, model.prior
        self.lowest = np.array([units.rate_min, units.ecc_min, -math.pi])[:, None, None]
        self.highest = np.array([fastest_rate(model), min(units.ecc_max, 0.995), math.pi])[:, None, None]
        self.lowest = np.minimum(self.lowest, self.highest)
        time = (data.epoch_mjd - units.epoch_mjd) / units.time_days
        variance = (data.errors_mas() ** 2).mean(axis=0) / units.length_mas**2 + _ERROR_FLOOR**2
        positions = np.array([time[data.is_position], 1.0 / variance, *data.offsets_mas() / units.length_mas])
        self.positions = np.ascontiguousarray(rng.permutation(positions.T)[:_MAX_ROWS])
        self.velocities = np.vstack([np.empty((0, 4)), *self._velocities(model, time, rng)])
        self.tolerance = math.hypot(
            0.03, prior.mass_err_msun / prior.mass_msun / 3.0, prior.parallax_err_mas / prior.parallax_mas
        )

    @staticmethod
    def _velocities(model: Model, time: Floats, rng: np.random.Generator) -> list[Floats]:
        """Rows of (time, weight, velocity about the instrument's mean, its summed weight on its last row)."""
        tables = []
        for name in model.spectrographs:
            rows = rng.permutation(np.flatnonzero(model.rows_of(name)))[:_MAX_ROWS]
            velocity = model.data.value[0, rows]
            weight = 1.0 / (model.data.error[0, rows] ** 2 + 1e-3 * velocity.var())
            closing = np.where(np.arange(rows.size) == rows.size - 1, weight.sum(), 0.0)
            tables.append(
                np.array([time[rows], weight, velocity - np.average(velocity, weights=weight), closing]).T
            )
        return tables

    def best(self, trials: Floats) -> Floats:
        """The best of each group of [element, group, trial], with its score as a fourth row."""
        trials[:2] = np.clip(trials[:2], self.lowest[:2] + 1e-9, self.highest[:2])
        score = np.empty(trials.shape[1:])
        _score(trials.reshape(3, -1), self.positions, self.velocities, self.tolerance, score.ravel())
        groups, winners = np.arange(len(score)), np.nan_to_num(score, nan=np.inf).argmin(axis=1)
        return np.vstack([trials[:, groups, winners], score[groups, winners]])


@kernel
def _score(trials: Floats, positions: Floats, velocities: Floats, tolerance: float, score: Floats) -> None:
    work = np.zeros((_WORK_ROWS, _BLOCK))
    for start in range(0, score.size, _BLOCK):
        count = min(_BLOCK, score.size - start)
        for row in range(3):
            load(work, row, trials[row], start, count)
        total = _sum_products(work, positions, False)
        for i in range(_BLOCK):
            work[_SCORE, i] = _position_score(work, i, total, 2.0 * len(positions), tolerance)
        if len(velocities):
            total = _sum_products(work, velocities, True)
            for i in range(_BLOCK):
                explained = _solve(work, i, _XA, 1e-9)[2]
                work[_SCORE, i] += len(velocities) * log(1.0 + abs(total - explained) / len(velocities))
        for i in range(count):
            score[start + i] = work[_SCORE, i]


@inline
def _sum_products(work: Floats, rows: Floats, are_velocities: bool) -> float:
    """Fill the normal equations, and return the weighted sum of squares of the data."""
    for row in range(_XX, _SCORE):
        for i in range(_BLOCK):
            work[row, i] = 0.0
    total = 0.0
    for index in range(len(rows)):
        time, weight, a, last = rows[index, 0], rows[index, 1], rows[index, 2], rows[index, 3]
        b = 0.0 if are_velocities else last
        total += weight * (a * a + b * b)
        for i in range(_BLOCK):
            e = work[_ECC, i]
            _, s, c = anomaly(work[_PHASE, i] + work[_RATE, i] * time, e)
            x, y = in_plane_velocity(e, s, c) if are_velocities else in_plane_position(e, s, c)
            for row, term in ((_XX, x * x), (_XY, x * y), (_YY, y * y), (_X, x), (_Y, y)):
                work[row, i] += weight * term
            for row, term in ((_XA, x * a), (_YA, y * a), (_XB, x * b), (_YB, y * b)):
                work[row, i] += weight * term
        if are_velocities and last:  # take the instrument's mean out of the model too
            for i in range(_BLOCK):
                work[_XX, i] -= work[_X, i] * work[_X, i] / last
                work[_XY, i] -= work[_X, i] * work[_Y, i] / last
                work[_YY, i] -= work[_Y, i] * work[_Y, i] / last
                work[_X, i] = work[_Y, i] = 0.0
    return total


@inline
def _solve(work: Floats, i: int, row: int, ridge: float) -> tuple[float, float, float, float]:
    """Two coefficients, the sum of squares that they explain, and the sum of their variances."""
    xx, xy, yy = work[_XX, i] + ridge, work[_XY, i], work[_YY, i] + ridge
    inverse = 1.0 / (xx * yy - xy * xy)
    of_x = (yy * work[row, i] - xy * work[row + 1, i]) * inverse
    of_y = (xx * work[row + 1, i] - xy * work[row, i]) * inverse
    return of_x, of_y, of_x * work[row, i] + of_y * work[row + 1, i], (xx + yy) * inverse


@inline
def _position_score(work: Floats, i: int, total: float, values: float, tolerance: float) -> float:
    """The misfit on a logarithmic scale, plus that of the solved size of the orbit to Kepler's third law."""
    sma2 = exp(-4.0 / 3.0 * log(work[_RATE, i]))
    b, g, east, variance = _solve(work, i, _XA, 1.0 / sma2)
    a, f, north, _ = _solve(work, i, _XB, 1.0 / sma2)
    half_sum, area = 0.5 * (a * a + b * b + f * f + g * g), a * g - b * f
    mismatch = 0.5 * log((half_sum + np.sqrt(abs(half_sum * half_sum - area * area))) / sma2)
    pull2: float = mismatch * mismatch / (tolerance * tolerance + variance / sma2)
    return values * log(1.0 + abs(total - east - north) / values) + 4.0 * log(1.0 + 0.25 * pull2)
