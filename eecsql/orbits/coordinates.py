"""The sampler's coordinates: position and velocity at one observed epoch.

A short arc pins the four components on the sky and leaves depth and its rate loose, where in orbital
elements it is a thin curved sheet. Lengths are in units of the separation at that epoch, and times such that
GM = 1 at the central mass and parallax. All are angular, so that astrometry depends on mass and parallax only
through GRAVITY, the logarithm of mass times parallax cubed.
"""

import math
from typing import NamedTuple

import numpy as np

from eecsql.jit import Floats, inline, kernel
from eecsql.orbits.likelihood import ECC, ORBIT_ROWS, P_EAST, PHASE, Q_EAST, RATE, load
from eecsql.orbits.observations import Observations
from eecsql.orbits.prior import OrbitPrior
from eecsql.physics.constants import DAYS_PER_YEAR, GM_SUN, KMS_PER_AU_DAY, TWO_PI
from eecsql.physics.elementary import Real, atan2, exp, log, wrap

# The loosest come first. DEPTH is asinh of the distance along the line of sight; PARALLAX is a logarithm.
DEPTH, V_AWAY, GRAVITY, V_EAST, V_NORTH, EAST, NORTH, PARALLAX = range(8)
STATE_ROWS = 8
VELOCITY = [V_AWAY, V_EAST, V_NORTH]
# Rows that follow those of an orbit.
LOG_PRIOR, MASS_PULL, PARALLAX_PULL = range(ORBIT_ROWS, ORBIT_ROWS + 3)
_BLOCK = 64
_ALL_ROWS = ORBIT_ROWS + 3


class Units(NamedTuple):
    """The scales of the coordinates, and the prior expressed in them."""

    epoch_mjd: float
    length_mas: float
    time_days: float
    speed_kms: float
    mean_time: float
    mass_precision: float  # value over error, or 0 if fixed
    parallax_precision: float
    sma_min: float
    sma_max: float
    rate_min: float
    rate_max: float
    ecc_min: float
    ecc_max: float


def anchor(data: Observations) -> int:
    """The position that says most about the middle of the arc."""
    weight = (np.hypot(*data.offsets_mas()) / np.hypot(*data.errors_mas())) ** 2 + 1e-12
    epochs = data.epoch_mjd[data.is_position]
    lag2 = (epochs - np.average(epochs, weights=weight)) ** 2
    return int(np.argmax(weight / (lag2 + np.average(lag2, weights=weight) + 1e-6)))


def units_for(data: Observations, prior: OrbitPrior) -> Units:
    """The coordinates that suit these data."""
    index = anchor(data)
    length_mas = float(max(np.hypot(*data.offsets_mas()[:, index]), data.errors_mas()[:, index].min()))
    length_au = length_mas / prior.parallax_mas
    time_days = math.sqrt(length_au**3 / (GM_SUN * prior.mass_msun))
    shortest, longest = (period * DAYS_PER_YEAR / time_days for period in prior.range_of("period_yr"))
    sma_min, sma_max = prior.range_of("sma_au")
    ecc_min, ecc_max = prior.range_of("ecc")
    return Units(
        epoch_mjd=float(data.epoch_mjd[index]),
        length_mas=length_mas,
        time_days=time_days,
        speed_kms=length_au / time_days * KMS_PER_AU_DAY,
        mean_time=float(data.mean_epoch_mjd - data.epoch_mjd[index]) / time_days,
        mass_precision=prior.mass_msun / prior.mass_err_msun if prior.mass_err_msun else 0.0,
        parallax_precision=prior.parallax_mas / prior.parallax_err_mas if prior.parallax_err_mas else 0.0,
        sma_min=sma_min / length_au,
        sma_max=sma_max / length_au,
        rate_min=TWO_PI / longest,
        rate_max=TWO_PI / shortest if shortest else math.inf,
        ecc_min=float(ecc_min),
        ecc_max=float(ecc_max),
    )


@inline
def mass_factor(gravity: Real, log_parallax: Real) -> Real:
    """The total mass over its central value."""
    return exp(gravity - 3.0 * log_parallax)


@kernel
def to_orbits(states: Floats, units: Units, orbits: Floats) -> None:
    """Fill `orbits`. LOG_PRIOR is the unnormalised uniform prior here, -inf if unbound or past a limit."""
    work = np.empty((_ALL_ROWS + STATE_ROWS, _BLOCK))
    for start in range(0, states.shape[1], _BLOCK):
        count = min(_BLOCK, states.shape[1] - start)
        for row in range(STATE_ROWS):
            load(work, _ALL_ROWS + row, states[row], start, count)
        for i in range(count):
            _convert(work, i, units)
        for row in range(_ALL_ROWS):
            block = orbits[row, start : start + count]
            for i in range(count):
                block[i] = work[row, i]


@inline
def _convert(work: Floats, i: int, units: Units) -> None:
    gravity, log_parallax = work[_ALL_ROWS + GRAVITY, i], work[_ALL_ROWS + PARALLAX, i]
    east, north = work[_ALL_ROWS + EAST, i], work[_ALL_ROWS + NORTH, i]
    v_east, v_north = work[_ALL_ROWS + V_EAST, i], work[_ALL_ROWS + V_NORTH, i]
    growth, v_away = exp(work[_ALL_ROWS + DEPTH, i]), work[_ALL_ROWS + V_AWAY, i]
    away, gm, parallax = 0.5 * (growth - 1.0 / growth), exp(gravity), exp(log_parallax)

    r = np.sqrt(east * east + north * north + away * away)
    inverse_sma = 2.0 / r - (v_east * v_east + v_north * v_north + v_away * v_away) / gm
    rate = np.sqrt(gm * inverse_sma) * inverse_sma
    e_cos = 1.0 - r * inverse_sma
    e_sin = (east * v_east + north * v_north + away * v_away) * rate / (gm * inverse_sma)
    e = np.sqrt(e_cos * e_cos + e_sin * e_sin)
    work[RATE, i], work[ECC, i] = rate, e
    work[PHASE, i] = wrap(atan2(e_sin, e_cos) - e_sin + rate * units.mean_time)

    # Solve the position and velocity for the axes P and Q.
    sine, cosine, reach, period = e_sin / e, e_cos / e, 1.0 / (r * inverse_sma), 1.0 / rate
    p_r, p_v, q_r, q_v = cosine * reach, -sine * period, sine * reach, (cosine - e) * period
    mas, kms = units.length_mas, units.speed_kms * rate / parallax
    for row, of_r, of_v in ((P_EAST, p_r, p_v), (Q_EAST, q_r, q_v)):
        work[row, i] = mas * (of_r * east + of_v * v_east)
        work[row + 1, i] = mas * (of_r * north + of_v * v_north)
        work[row + 2, i] = kms * (of_r * away + of_v * v_away)

    # d3r d3v = (GM a)^1.5 e dln(a) de d(cos i) / 2 dM d(aop) d(node)
    mass = mass_factor(gravity, log_parallax)
    mass_pull, parallax_pull = (
        (mass - 1.0) * units.mass_precision,
        (parallax - 1.0) * units.parallax_precision,
    )
    density = rate / (gm * gm * e) * (away + 1.0 / growth) * mass * parallax
    inside = (
        (inverse_sma * parallax * units.sma_min <= 1.0)
        & (inverse_sma * parallax * units.sma_max >= 1.0)
        & (rate >= units.rate_min)
        & (rate <= units.rate_max)
        & (e > units.ecc_min)
        & (e < units.ecc_max)
    )
    log_prior = log(density) - 0.5 * (mass_pull * mass_pull + parallax_pull * parallax_pull)
    work[LOG_PRIOR, i] = log_prior if inside else -math.inf
    work[MASS_PULL, i], work[PARALLAX_PULL, i] = mass_pull, parallax_pull
