"""The misfit of many orbits at once, and the Jacobian of the observable prior.

Orbits are taken a block at a time. Each measurement passes over the block in a few short loops without
branches, which compile to vector instructions.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eecsql.jit import Floats, inline, kernel
from eecsql.orbits.observations import OFFSET, POLAR, RV, STAR_RV
from eecsql.physics.constants import DEGREE
from eecsql.physics.elementary import atan2, exp, log, sincos
from eecsql.physics.kepler import anomaly

MEASUREMENT = np.dtype(
    [
        # `time` counts from the mean epoch. `sin` and `cos` are of a measured position angle.
        *(
            (name, float)
            for name in ("time", "first", "second", "first_err", "second_err", "corr", "sin", "cos")
        ),
        ("weight", float),  # in the observable prior's sum; 0 leaves it out
        ("kind", int),
        # Rows of `terms`, where row 0 holds zeros and stands for "none".
        *((name, int) for name in ("jitter", "scale", "angle", "mass_ratio")),
        ("closes", int),  # on an instrument's last stellar velocity: the row of the output for its zero point
    ]
)

# Rows of an array of orbits. The position is P (cos E - e) + Q sin E in mas; the AWAY rows are scaled to km/s.
RATE, ECC, PHASE, P_EAST, P_NORTH, P_AWAY, Q_EAST, Q_NORTH, Q_AWAY = range(9)
ORBIT_ROWS = 9
# Rows of the output. The mirror image has the same positions and the opposite radial velocities.
CHI2, MIRROR_CHI2, LOG_VARIANCE, LOG_JACOBIAN = range(4)
OUTPUT_ROWS = 4  # then three for each zero point: its value, its mirror image's, and its inverse variance

_BLOCK = 64
(_MEAN, _SIN, _COS, _FIRST, _SECOND, _WHITE_1, _WHITE_2, _SHARED, _DIRECT, _MIRRORED, _LOG_VARIANCE) = range(
    9, 20
)
(_POSITION_SUM, _VELOCITY_SUM, _WEIGHT, _MOMENT, _MIRROR_MOMENT, _TERM, _OTHER_TERM, _WORK_ROWS) = range(
    20, 28
)


@kernel
def misfit(orbits: Floats, terms: Floats, data: NDArray[np.void], output: Floats, residuals: Floats) -> None:
    """Fill `output`, and `residuals` [measurement, (two plain, two whitened), orbit] unless it is empty.

    A stellar velocity's residual still holds the zero point, and its last entry is its inverse error.
    """
    work = np.empty((_WORK_ROWS, _BLOCK))
    for start in range(0, orbits.shape[1], _BLOCK):
        count = min(_BLOCK, orbits.shape[1] - start)
        lanes = (count + 7) // 8 * 8
        for row in range(_WORK_ROWS):
            for i in range(_BLOCK):
                work[row, i] = 0.0
        for row in range(ORBIT_ROWS):
            load(work, row, orbits[row], start, count)
        for index in range(data.size):
            point = data[index]
            _solve(work, lanes, point)
            if point["kind"] <= OFFSET:
                _compare_position(work, lanes, point, terms, start, count)
            else:
                _compare_velocity(work, lanes, point, terms, start, count)
            if point["closes"]:
                _solve_zero_point(work, count, output, point["closes"], start)
            if residuals.size:
                for part in range(4):
                    for i in range(count):
                        residuals[index, part, start + i] = work[_FIRST + part, i]
        _total(work, lanes)
        for row in range(OUTPUT_ROWS):
            for i in range(count):
                output[row, start + i] = work[_DIRECT + row, i]


@inline
def load(work: Floats, row: int, source: Floats, start: int, count: int) -> None:
    """Copy a block of values into a row of scratch space."""
    block = source[start : start + count]
    for i in range(count):
        work[row, i] = block[i]


@inline
def _solve(work: Floats, lanes: int, point: Any) -> None:
    time = point["time"]
    for i in range(lanes):
        work[_MEAN, i] = work[PHASE, i] + work[RATE, i] * time
        _, work[_SIN, i], work[_COS, i] = anomaly(work[_MEAN, i], work[ECC, i])


@inline
def _compare_position(work: Floats, lanes: int, point: Any, terms: Floats, start: int, count: int) -> None:
    for i in range(lanes):
        x, y = work[_COS, i] - work[ECC, i], work[_SIN, i]
        work[_FIRST, i] = x * work[P_EAST, i] + y * work[Q_EAST, i]
        work[_SECOND, i] = x * work[P_NORTH, i] + y * work[Q_NORTH, i]
    if point["scale"] or point["angle"]:
        load(work, _TERM, terms[point["scale"]], start, count)
        load(work, _OTHER_TERM, terms[point["angle"]], start, count)
        _as_the_instrument_sees(work, lanes)
    _subtract_from_measured(work, lanes, point)
    if point["jitter"]:
        load(work, _TERM, terms[point["jitter"]], start, count)
        _whiten_with_jitter(work, lanes, point)
    else:
        _whiten(work, lanes, point)
    for i in range(lanes):
        work[_SHARED, i] += work[_WHITE_1, i] * work[_WHITE_1, i] + work[_WHITE_2, i] * work[_WHITE_2, i]
    weight = point["weight"]
    if weight:
        for i in range(lanes):
            e, m, s, c = work[ECC, i], work[_MEAN, i], work[_SIN, i], work[_COS, i]
            # |d(X, Y) / d(P, e)|, without its factor a^2 / (3 P sqrt(1 - e^2))
            work[_POSITION_SUM, i] += weight * abs(2.0 * s * (e * (e + c) - 2.0) + 3.0 * m * (e + c))


@inline
def _as_the_instrument_sees(work: Floats, lanes: int) -> None:
    """True separation = measured x (1 + scale); true position angle = measured + angle."""
    for i in range(lanes):
        sine, cosine = sincos(work[_OTHER_TERM, i] * DEGREE)
        shrink = 1.0 / (1.0 + work[_TERM, i])
        east, north = work[_FIRST, i] * shrink, work[_SECOND, i] * shrink
        work[_FIRST, i], work[_SECOND, i] = east * cosine - north * sine, north * cosine + east * sine


@inline
def _subtract_from_measured(work: Floats, lanes: int, point: Any) -> None:
    first, second, sine, cosine = point["first"], point["second"], point["sin"], point["cos"]
    if point["kind"] == POLAR:
        for i in range(lanes):
            east, north = work[_FIRST, i], work[_SECOND, i]
            work[_FIRST, i] = first - np.sqrt(east * east + north * north)
            work[_SECOND, i] = atan2(north * sine - east * cosine, north * cosine + east * sine) * (
                1 / DEGREE
            )
    else:
        for i in range(lanes):
            work[_FIRST, i], work[_SECOND, i] = first - work[_FIRST, i], second - work[_SECOND, i]


@inline
def _whiten(work: Floats, lanes: int, point: Any) -> None:
    corr = point["corr"]
    per_first, per_second = 1.0 / point["first_err"], 1.0 / point["second_err"]
    stretch = 1.0 / np.sqrt(1.0 - corr * corr)
    for i in range(lanes):
        work[_WHITE_1, i] = work[_FIRST, i] * per_first
        work[_WHITE_2, i] = (work[_SECOND, i] * per_second - corr * work[_WHITE_1, i]) * stretch


@inline
def _whiten_with_jitter(work: Floats, lanes: int, point: Any) -> None:
    """Jitter is a length on the sky, the same in every direction."""
    corr, per_first = point["corr"], 1.0 / point["first_err"]
    per_second = 1.0 / point["second_err"]
    per_length = per_second / (point["first"] * DEGREE if point["kind"] == POLAR else 1.0)
    for i in range(lanes):
        along, across = work[_TERM, i] * per_first, work[_TERM, i] * per_length
        variance = 1.0 + along * along
        slope = corr / variance
        remaining = 1.0 + across * across - corr * slope
        first = work[_FIRST, i] * per_first
        work[_WHITE_1, i] = first / np.sqrt(variance)
        work[_WHITE_2, i] = (work[_SECOND, i] * per_second - slope * first) / np.sqrt(remaining)
        work[_LOG_VARIANCE, i] += log(variance * remaining * (1.0 / (1.0 - corr * corr)))


@inline
def _compare_velocity(work: Floats, lanes: int, point: Any, terms: Floats, start: int, count: int) -> None:
    measured, per_error, weight = point["first"], 1.0 / point["first_err"], point["weight"]
    load(work, _TERM, terms[point["jitter"]], start, count)
    load(work, _OTHER_TERM, terms[point["mass_ratio"]], start, count)
    relative, stellar = 1.0 * (point["kind"] == RV), 1.0 * (point["kind"] == STAR_RV)
    for i in range(lanes):
        velocity = (work[_COS, i] * work[Q_AWAY, i] - work[_SIN, i] * work[P_AWAY, i]) * (
            (relative - work[_OTHER_TERM, i]) / (1.0 - work[ECC, i] * work[_COS, i])
        )
        inflation = 1.0 + (work[_TERM, i] * per_error) * (work[_TERM, i] * per_error)
        precision = per_error / np.sqrt(inflation)
        direct, mirrored = (measured - velocity) * precision, (measured + velocity) * precision
        work[_FIRST, i], work[_WHITE_1, i], work[_WHITE_2, i] = measured - velocity, direct, precision
        work[_DIRECT, i] += direct * direct
        work[_MIRRORED, i] += mirrored * mirrored
        work[_LOG_VARIANCE, i] += log(inflation)
        work[_WEIGHT, i] += stellar * precision * precision
        work[_MOMENT, i] += stellar * precision * direct
        work[_MIRROR_MOMENT, i] += stellar * precision * mirrored
    if weight:
        for i in range(lanes):
            e, m, s, c = work[ECC, i], work[_MEAN, i], work[_SIN, i], work[_COS, i]
            r = 1.0 - e * c
            # |d(Vx, Vy) / d(P, e)|, without its factor GM / (3 a P sqrt(1 - e^2))
            work[_VELOCITY_SUM, i] += weight * abs(s * (e * c * r + 1.0 - e * e) - 3.0 * m * c) / (r * r * r)


@inline
def _solve_zero_point(work: Floats, count: int, output: Floats, row: int, start: int) -> None:
    """Take the best zero point out of both misfits, and start the sums afresh."""
    for i in range(count):
        weight, moment, mirror_moment = work[_WEIGHT, i], work[_MOMENT, i], work[_MIRROR_MOMENT, i]
        work[_DIRECT, i] -= moment * moment / weight
        work[_MIRRORED, i] -= mirror_moment * mirror_moment / weight
        output[row, start + i], output[row + 1, start + i] = moment / weight, mirror_moment / weight
        output[row + 2, start + i] = weight
        work[_WEIGHT, i] = work[_MOMENT, i] = work[_MIRROR_MOMENT, i] = 0.0


@inline
def _total(work: Floats, lanes: int) -> None:
    """Leave the output in the four rows from _DIRECT. The last is ln(3 P J), with GM = 1."""
    for i in range(lanes):
        work[_DIRECT, i] += work[_SHARED, i]
        work[_MIRRORED, i] += work[_SHARED, i]
        rate, e = work[RATE, i], work[ECC, i]
        summed = work[_POSITION_SUM, i] + rate * rate * work[_VELOCITY_SUM, i]
        work[_POSITION_SUM, i] = log(summed * exp(-4.0 / 3.0 * log(rate)) / np.sqrt(1.0 - e * e))
