"""Orbits aimed at a target's positions.

Each proposal fills a block's `sma`, `ln_period`, `star_mass`, `axes` and in-plane positions, and multiplies its
weights by prior over proposal, all but the occurrence rate, which waits for the radius.
"""

import math
from typing import Any

import numpy as np

from eecsql.classification import layout as at
from eecsql.classification.aim import NORMAL_PEAK, aim, bell, ln_spread
from eecsql.classification.layout import BLOCK
from eecsql.jit import inline, routine
from eecsql.physics.constants import DAYS_AT_1_AU, DEGREE, TWO_PI
from eecsql.physics.elementary import clip, exp, log, sincos
from eecsql.physics.kepler import anomaly, period_days
from eecsql.physics.sky import in_plane_position
from eecsql.priors.packed import ECC_CELL, ECC_CELLS

_UNKNOWN = 1e3  # a width that leaves an angle uniform
_LN_YEAR = math.log(DAYS_AT_1_AU)


@routine
def _measured(measurements: Any, quantity: int, value: float, err: float) -> tuple[float, float]:
    """A quantity's value and error at the anchor, or the defaults."""
    for m in measurements:
        if m.quantity == quantity and m.visit == 0 and m.err > 0.0:
            return m.value, m.err
    return value, err


@routine
def _ln_measured(measurements: Any, quantity: int) -> tuple[float, float]:
    """The logarithm of a positive quantity and its variance, which is huge if it was not measured."""
    value, err = _measured(measurements, quantity, 1.0, _UNKNOWN)
    value = max(value, err)
    return math.log(value), (_UNKNOWN if err == _UNKNOWN else ln_spread(err / value)) ** 2


@routine
def _known_size(target: Any, measurements: Any) -> tuple[float, float]:
    """The precision of ln a from a measured period or semi-major axis, and ln a times that precision."""
    ln_sma, sma_variance = _ln_measured(measurements, at.SMA)
    ln_period, period_variance = _ln_measured(measurements, at.PERIOD)
    by_period = (2.0 * (ln_period - _LN_YEAR) + math.log(target.star_mass)) / 3.0
    variance = (4.0 * period_variance + (target.star_mass_err / target.star_mass) ** 2) / 9.0
    return 1.0 / sma_variance + 1.0 / variance, ln_sma / sma_variance + by_period / variance


@inline
def _ecc_angle(prior: Any, e: float) -> float:
    return math.asin(math.sqrt(clip(e / prior.ecc_max, 0.0, 1.0)))


@routine
def draw_shape(s: Any, prior: Any, measurements: Any) -> None:
    """Eccentricity, and mean anomaly at the anchor."""
    centre, sigma = prior.ecc_angle, 1.1 * prior.ecc_angle_spread
    e, e_err = _measured(measurements, at.ECC, 0.0, _UNKNOWN)
    e = clip(e, 0.0, prior.ecc_max)
    low, high = _ecc_angle(prior, e - e_err), _ecc_angle(prior, e + e_err)
    if high - low < 1.5 * sigma:
        centre, sigma = 0.5 * (low + high), 0.55 * (high - low)
    mean, mean_err = _measured(measurements, at.MEAN_ANOMALY, 180.0, _UNKNOWN * 360.0)
    mean, mean_err, ecc_max = mean * DEGREE, mean_err * DEGREE, prior.ecc_max
    for i in range(BLOCK):
        angle, volume = aim(s.u[at.U_ECC, i], centre, sigma, 0.0, 0.5 * math.pi)
        s.ecc[i] = ecc_max * sincos(angle)[0] ** 2
        s.scale[i] = clip(angle * (1.0 / ECC_CELL), 0.0, ECC_CELLS - 1.0)
        s.anomaly[i], turn = aim(s.u[at.U_ANOMALY, i], mean, mean_err, mean - math.pi, mean + math.pi)
        s.ratio[i] *= volume * turn * (1.0 / TWO_PI)
    for i in range(BLOCK):
        s.ratio[i] *= prior.ecc_density[np.uint32(s.scale[i])]


@routine
def advance(s: Any, visit: int, days: float) -> None:
    """In-plane positions at a visit. The anchor's need no period."""
    for i in range(BLOCK):
        turned = 0.0 if days == 0.0 else TWO_PI * days * exp(-s.ln_period[i])
        _, sine, cosine = anomaly(s.anomaly[i] + turned, s.ecc[i])
        s.x[visit, i], s.y[visit, i] = in_plane_position(s.ecc[i], sine, cosine)


@routine
def anchor_orbits(s: Any, target: Any, visits: Any, measurements: Any) -> None:
    """Orbits through one position: pick a direction in space, and solve for the size that reaches it.

    An isotropic orbit is a uniform direction (phase angle, position angle) and a uniform roll about it.
    """
    anchor = visits[0]
    advance(s, 0, 0.0)
    phase, phase_err = _measured(measurements, at.PHASE_ANGLE, 90.0, 45.0)
    phase, phase_err, pa, pa_err = phase * DEGREE, min(phase_err, 45.0) * DEGREE, anchor.pa, anchor.pa_err
    for i in range(BLOCK):
        angle, volume = aim(s.u[at.U_PHASE, i], phase, phase_err, 0.0, math.pi)
        position_angle, turn = aim(s.u[at.U_PA, i], pa, pa_err, pa - math.pi, pa + math.pi)
        sin_phase, cos_phase = sincos(angle)
        sin_pa, cos_pa = sincos(position_angle)
        sin_roll, cos_roll = sincos(TWO_PI * s.u[at.U_ROLL, i])
        outward = sin_phase * sin_pa, sin_phase * cos_pa, cos_phase
        onward = (
            cos_roll * cos_pa + sin_roll * cos_phase * sin_pa,
            sin_roll * cos_phase * cos_pa - cos_roll * sin_pa,
            -sin_roll * sin_phase,
        )
        r = np.sqrt(s.x[0, i] ** 2 + s.y[0, i] ** 2)
        cos_true, sin_true = s.x[0, i] / r, s.y[0, i] / r
        s.axes[0, i] = cos_true * outward[0] - sin_true * onward[0]
        s.axes[1, i] = cos_true * outward[1] - sin_true * onward[1]
        s.axes[2, i] = cos_true * outward[2] - sin_true * onward[2]
        s.axes[3, i] = sin_true * outward[0] + cos_true * onward[0]
        s.axes[4, i] = sin_true * outward[1] + cos_true * onward[1]
        s.axes[5, i] = sin_true * outward[2] + cos_true * onward[2]
        s.scale[i] = 1000.0 * r * abs(sin_phase) / s.distance[i]  # mas of separation for each au of a
        s.ratio[i] *= volume * 0.5 * abs(sin_phase) * turn * (1.0 / TWO_PI)
    _draw_size(s, target, anchor, measurements)
    for visit in range(1, visits.size):
        advance(s, visit, visits[visit].days)


@routine
def _draw_size(s: Any, target: Any, anchor: Any, measurements: Any) -> None:
    """The semi-major axis, from the separation and whatever else is known of it; then the star's mass."""
    known, known_pull = _known_size(target, measurements)
    sep = max(anchor.sep, anchor.sep_err)
    ln_sep, by_sep = math.log(sep), 1.0 / ln_spread(anchor.sep_err / sep) ** 2 if anchor.sep > 0.0 else 0.0
    variance = 1.0 / (known + by_sep + 0.2)
    sigma = math.sqrt(variance)
    ln_period, period_variance = _ln_measured(measurements, at.PERIOD)
    # Given a, a measured period says what the star weighs.
    mass, mass_err = target.star_mass, target.star_mass_err
    trust = mass_err**2 / (mass_err**2 + 4.0 * period_variance * mass**2)
    narrowing, to_z = math.sqrt(1.0 - trust), (1.0 / mass_err if mass_err > 0.0 else 0.0)
    implied = math.exp(2.0 * (_LN_YEAR - ln_period))
    for i in range(BLOCK):
        z, volume = bell(s.u[at.U_SIZE, i])
        ln_sma = clip((known_pull + by_sep * (ln_sep - log(s.scale[i]))) * variance + sigma * z, -30.0, 30.0)
        s.sma[i] = exp(ln_sma)
        z, mass_volume = bell(s.u[at.U_STAR_MASS, i])
        z = trust * clip((implied * s.sma[i] ** 3 - mass) * to_z, -10.0, 10.0) + narrowing * z
        drawn = mass + mass_err * z
        s.star_mass[i] = drawn if drawn > 0.0 else mass
        s.ln_period[i] = log(period_days(s.sma[i], s.star_mass[i]))
        s.ratio[i] *= 1.5 * sigma * volume * NORMAL_PEAK * narrowing * mass_volume if drawn > 0.0 else 0.0
        s.strain[i] += z * z


@routine
def thread_orbits(s: Any, target: Any, visits: Any, measurements: Any) -> None:
    """Orbits through several dated positions.

    Given the period, eccentricity and phase, positions are linear in the four Thiele-Innes constants, so those
    are drawn from their normal conditional. They fix a, and with it the star's mass, whose prior joins the weight.
    """
    known, known_pull = _known_size(target, measurements)
    widest = 0.0
    for visit in range(visits.size):
        widest = max(widest, visits[visit].sep)
    precision = known + 5.0
    ln_sma = (known_pull + 5.0 * math.log(1.15e-3 * widest * target.distance)) / precision
    centre, sigma = _LN_YEAR + 1.5 * ln_sma - 0.5 * math.log(target.star_mass), 1.5 / math.sqrt(precision)
    ln_period, variance = _ln_measured(measurements, at.PERIOD)
    if variance < sigma * sigma:
        centre, sigma = ln_period, math.sqrt(variance)
    to_mas = 1000.0 * target.star_mass ** (1.0 / 3.0)
    for i in range(BLOCK):
        z, volume = bell(s.u[at.U_SIZE, i])
        s.ln_period[i] = clip(centre + sigma * z, -30.0, 30.0)
        s.ratio[i] *= sigma * volume
        s.scale[i] = to_mas * exp((s.ln_period[i] - _LN_YEAR) * (2.0 / 3.0)) / s.distance[i]
    for visit in range(visits.size):
        advance(s, visit, visits[visit].days)
    _normal_equations(s, visits)
    _draw_constants(s)

    mass, to_z = target.star_mass, 1.0 / target.star_mass_err
    for i in range(BLOCK):
        b, a, g, f = s.normal[16, i], s.normal[17, i], s.normal[18, i], s.normal[19, i]
        prograde, retrograde = np.sqrt((a + g) ** 2 + (b - f) ** 2), np.sqrt((a - g) ** 2 + (b + f) ** 2)
        size = 0.5 * (prograde + retrograde)
        inverse = 1.0 / size
        b, a, g, f = b * inverse, a * inverse, g * inverse, f * inverse
        # The sky does not show which side is nearer: pick one.
        side = 1.0 if s.u[at.U_MIRROR, i] < 0.5 else -1.0
        s.axes[0, i], s.axes[1, i], s.axes[3, i], s.axes[4, i] = b, a, g, f
        s.axes[2, i] = side * np.sqrt(abs(1.0 - a * a - b * b))
        s.axes[5, i] = -side * math.copysign(np.sqrt(abs(1.0 - f * f - g * g)), a * f + b * g)
        s.sma[i] = 1e-3 * size * s.distance[i]
        s.star_mass[i] = s.sma[i] ** 3 * exp(2.0 * (_LN_YEAR - s.ln_period[i]))
        # dA dB dF dG = a^3 sin^3(i) da di d(aop) d(node), and a^2 sin^2(i) = prograde * retrograde.
        density = (
            3.0 * s.star_mass[i] * to_z * NORMAL_PEAK / (TWO_PI**2 * size * size * prograde * retrograde)
        )
        s.ratio[i] *= density
        s.strain[i] += ((s.star_mass[i] - mass) * to_z) ** 2


@routine
def _normal_equations(s: Any, visits: Any) -> None:
    """Least squares for (B, A, G, F) in mas: a 4 x 4 lower triangle in `normal`, then the right-hand side.

    Each constant is also held to about the orbit's expected size, `scale`, for arcs that say little.
    """
    for row in range(20):
        on_diagonal = 2.5 if row % 5 == 0 else 0.0
        for i in range(BLOCK):
            s.normal[row, i] = on_diagonal / (s.scale[i] * s.scale[i])
    for v in range(visits.size):
        visit = visits[v]
        ee, en, nn = visit.info_east, visit.info_both, visit.info_north
        east, north = visit.sep * math.sin(visit.pa), visit.sep * math.cos(visit.pa)
        pull_east, pull_north = ee * east + en * north, en * east + nn * north
        for i in range(BLOCK):
            x, y = s.x[v, i], s.y[v, i]
            _add_block(s, 0, i, x * x, ee, en, nn)
            _add_block(s, 8, i, x * y, ee, en, nn)
            _add_block(s, 10, i, y * y, ee, en, nn)
            s.normal[16, i] += x * pull_east
            s.normal[17, i] += x * pull_north
            s.normal[18, i] += y * pull_east
            s.normal[19, i] += y * pull_north


@inline
def _add_block(s: Any, corner: int, i: int, factor: float, ee: float, en: float, nn: float) -> None:
    s.normal[corner, i] += factor * ee
    s.normal[corner + 1, i] += factor * en
    s.normal[corner + 4, i] += factor * en
    s.normal[corner + 5, i] += factor * nn


@routine
def _draw_constants(s: Any) -> None:
    """Replace the right-hand side by a draw, through Cholesky's factor; the diagonal keeps its inverse."""
    n = s.normal
    for column in range(4):
        for row in range(column, 5):
            for k in range(column):
                for i in range(BLOCK):
                    n[4 * row + column, i] -= n[4 * row + k, i] * n[4 * column + k, i]
            if row == column:
                for i in range(BLOCK):
                    n[5 * column, i] = 1.0 / np.sqrt(n[5 * column, i])
            else:
                for i in range(BLOCK):
                    n[4 * row + column, i] *= n[5 * column, i]
    for column in range(3, -1, -1):
        for row in range(column + 1, 4):
            for i in range(BLOCK):
                n[16 + column, i] -= n[4 * row + column, i] * n[16 + row, i]
        for i in range(BLOCK):
            z, volume = bell(s.u[at.U_PHASE + column, i])
            n[16 + column, i] = (n[16 + column, i] + z) * n[5 * column, i]
            s.ratio[i] *= volume * n[5 * column, i]
