"""One fit's prior and likelihood as functions of the sampler's coordinates."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from eecsql.jit import Floats
from eecsql.orbits import coordinates as at
from eecsql.orbits.charts import Chart, EnergyChart, VelocityChart
from eecsql.orbits.likelihood import (
    CHI2,
    ECC,
    LOG_JACOBIAN,
    LOG_VARIANCE,
    MEASUREMENT,
    MIRROR_CHI2,
    ORBIT_ROWS,
    OUTPUT_ROWS,
    PHASE,
    RATE,
    misfit,
)
from eecsql.orbits.observations import RV, STAR_RV, Observations
from eecsql.orbits.prior import CIRCULAR, ZERO_POINT_WIDTH_KMS, OrbitPrior
from eecsql.orbits.terms import terms_for
from eecsql.physics.constants import DAYS_PER_YEAR, DEGREE, KMS_PER_AU_DAY, MJUP_PER_MSUN, TWO_PI
from eecsql.physics.sky import elements

_NO_RESIDUALS = np.empty((0, 0, 0))
_TERM_FIELDS = {
    "mass_ratio": "mass_ratio",
    "rv_jitter_kms": "jitter",
    "jitter_mas": "jitter",
    "plate_scale_offset": "scale",
    "north_angle_deg": "angle",
}


class Evaluation(NamedTuple):
    """Everything computed for a batch of points. The last axis is the point."""

    orbits: Floats
    output: Floats  # of `misfit`
    log_prior: Floats  # -inf outside the limits that an orbit shares with its mirror image
    log_likelihood: Floats  # [(itself, its mirror image), point]
    allowed: NDArray[np.bool_]  # the same shape: whether each is within the limits on aop and node


class Model:
    """Points are arrays [coordinate, point] of the state's free rows followed by the terms.

    Reversing depth and its rate gives an orbit's mirror image. The sampler keeps to positive depth and sums
    over the pair, so the two modes always get their exact shares.
    """

    def __init__(self, data: Observations, prior: OrbitPrior, revolving: bool = False) -> None:
        self.data, self.prior = data, prior
        self.units = at.units_for(data, prior)
        self.terms = terms_for(data, prior)
        self.spectrographs = data.instruments(STAR_RV)
        uncertain = (prior.mass_err_msun > 0) + (prior.parallax_err_mas > 0)
        fixed = (at.GRAVITY, at.PARALLAX)[uncertain:]
        self.free = np.array([row for row in range(at.STATE_ROWS) if row not in fixed])
        self.size = self.free.size + len(self.terms)
        self.chart: Chart = EnergyChart() if revolving else VelocityChart(data, self.units)
        self.has_velocities = not data.is_position.all()
        self.mean_star_rv_kms = [data.value[0, self.rows_of(name)].mean() for name in self.spectrographs]
        self.measurements = self._measurements()
        self._limited = [
            name for name in ("inc_deg", "tp_mjd", *CIRCULAR, "companion_mass_mjup") if name in prior.limits
        ]
        self._log_norm = -0.5 * data.count * math.log(TWO_PI) - float(
            np.nansum(np.log(data.error)) + 0.5 * np.log1p(-(data.corr**2)).sum()
        )

    def rows_of(self, spectrograph: str) -> NDArray[np.bool_]:
        """Which measurements are this instrument's stellar velocities."""
        rows: NDArray[np.bool_] = (self.data.kind == STAR_RV) & (self.data.instrument == spectrograph)
        return rows

    def _measurements(self) -> NDArray[np.void]:
        data, units = self.data, self.units
        table = np.zeros(data.kind.size, MEASUREMENT)
        table["kind"], table["corr"] = data.kind, data.corr
        table["time"] = (data.epoch_mjd - data.mean_epoch_mjd) / units.time_days
        table["first"], table["second"] = data.value
        table["first_err"], table["second_err"] = data.error
        table["sin"], table["cos"] = np.sin(data.value[1] * DEGREE), np.cos(data.value[1] * DEGREE)
        if self.prior.name == "observable":
            area = data.errors_mas().prod(axis=0) * np.sqrt(1.0 - data.corr[data.is_position] ** 2)
            table["weight"][data.is_position] = units.length_mas**2 / area
            table["weight"][data.kind == RV] = (units.speed_kms / data.error[0, data.kind == RV]) ** 2
        for row, term in enumerate(self.terms, start=1):
            kinds = data.kind == STAR_RV if term.name in ("mass_ratio", "rv_jitter_kms") else data.is_position
            own = (data.instrument == term.instrument) | (term.name == "mass_ratio")
            table[_TERM_FIELDS[term.name]][kinds & own] = row
        for number, name in enumerate(self.spectrographs):
            rows = np.flatnonzero(self.rows_of(name))
            table["first"][rows] -= self.mean_star_rv_kms[number]
            table["closes"][rows[-1]] = OUTPUT_ROWS + 3 * number
        return table

    def states(self, points: Floats) -> tuple[Floats, Floats]:
        """All rows of the state, the fixed ones included, and ln of the volume of states per volume of points."""
        states = np.zeros((at.STATE_ROWS, points.shape[1]))
        states[self.free] = points[: self.free.size]
        if not self.prior.mass_err_msun:
            states[at.PARALLAX] = states[at.GRAVITY] / 3.0
        states[at.VELOCITY], log_volume = self.chart.velocity(states)
        return states, log_volume

    def points(self, states: Floats, terms: Floats) -> Floats:
        """The inverse of `states`, joined to the terms' coordinates."""
        charted = states.copy()
        charted[at.VELOCITY] = self.chart.charted(states)
        return np.vstack([charted[self.free], terms])

    def term_values(self, points: Floats) -> Floats:
        """A row of zeros, then each term in its own unit."""
        values = np.zeros((1 + len(self.terms), points.shape[1]))
        for row, term in enumerate(self.terms):
            values[1 + row] = term.value(points[self.free.size + row])
        return values

    def orbits(self, states: Floats) -> Floats:
        """The states as `to_orbits` gives them."""
        orbits = np.empty((ORBIT_ROWS + 3, states.shape[1]))
        at.to_orbits(states, self.units, orbits)
        return orbits

    def misfit(self, orbits: Floats, terms: Floats, residuals: Floats = _NO_RESIDUALS) -> Floats:
        output = np.empty((OUTPUT_ROWS + 3 * len(self.spectrographs), orbits.shape[1]))
        misfit(orbits, terms, self.measurements, output, residuals)
        return output

    def log_jacobian(self, rate: Floats, ecc: Floats, phase: Floats) -> Floats:
        """The observable prior over the uniform one, up to a constant: ln(P J)."""
        orbits = np.zeros((ORBIT_ROWS, rate.size))
        orbits[[RATE, ECC, PHASE]] = rate, ecc, phase
        return self.misfit(orbits, np.zeros((1 + len(self.terms), rate.size)))[LOG_JACOBIAN]  # type: ignore[no-any-return]

    def evaluate(self, points: Floats, residuals: Floats = _NO_RESIDUALS) -> Evaluation:
        """Outside the prior, `log_prior` is not finite and the rest may be nan."""
        states, log_volume = self.states(points)
        orbits = self.orbits(states)
        output = self.misfit(orbits, self.term_values(points), residuals)
        log_prior = orbits[at.LOG_PRIOR] + log_volume
        if self.prior.name == "observable":
            log_prior = log_prior + output[LOG_JACOBIAN]
        for row, term in enumerate(self.terms, start=self.free.size):
            log_prior = log_prior + term.log_prior(points[row])
        log_norm = self._log_norm - 0.5 * output[LOG_VARIANCE]
        for precision in output[OUTPUT_ROWS + 2 :: 3]:  # each zero point is integrated out
            log_norm += 0.5 * np.log(TWO_PI / ZERO_POINT_WIDTH_KMS**2 / precision)
        log_likelihood = log_norm - 0.5 * output[CHI2 : MIRROR_CHI2 + 1]
        return Evaluation(orbits, output, log_prior, log_likelihood, self.allowed(points))

    def allowed(self, points: Floats) -> NDArray[np.bool_]:
        """Whether [(the orbit, its mirror image), point] obey the limits that `to_orbits` does not apply."""
        allowed = np.ones((2, points.shape[1]), bool)
        drawn = self.elements(points) if self._limited else {}
        for name in drawn.keys() & self._limited:
            low, high = self.prior.range_of(name)
            if name in CIRCULAR:
                allowed &= (drawn[name] + np.array([[0.0], [180.0]]) - low) % 360.0 <= high - low
            else:
                allowed &= (drawn[name] >= low) & (drawn[name] <= high)
        return allowed

    def folded(self, points: Floats) -> tuple[Floats, Floats]:
        """ln prior and ln likelihood of each point and its mirror image together; -inf and 0 if excluded."""
        _, _, log_prior, both, allowed = self.evaluate(points)
        if self._limited or self.has_velocities:
            count = allowed.sum(axis=0)
            both = np.where(allowed, both, -np.inf)
            log_likelihood = both.max(axis=0) + np.log((1.0 + np.exp(-np.abs(both[0] - both[1]))) / count)
            log_prior = log_prior + np.log(count)
        else:
            log_prior, log_likelihood = log_prior + math.log(2.0), both[0]
        inside = np.isfinite(log_prior + log_likelihood)
        return np.where(inside, log_prior, -np.inf), np.where(inside, log_likelihood, 0.0)

    def elements(self, points: Floats) -> dict[str, Floats]:
        """The columns of `orbit_samples`. The periastron is the one nearest the mean epoch."""
        states, units = self.states(points)[0], self.units
        nearness = np.exp(states[at.PARALLAX])
        mass = self.prior.mass_msun * at.mass_factor(states[at.GRAVITY], states[at.PARALLAX])
        if not self.prior.mass_err_msun:
            mass[:] = self.prior.mass_msun
        au = units.length_mas / self.prior.parallax_mas / nearness
        au_day = units.speed_kms / KMS_PER_AU_DAY / nearness
        sma, _, inc, aop, node, _ = elements(
            (au * states[at.EAST], au * states[at.NORTH], au * np.sinh(states[at.DEPTH])),
            (au_day * states[at.V_EAST], au_day * states[at.V_NORTH], au_day * states[at.V_AWAY]),
            mass,
        )
        orbits = self.orbits(states)
        days_per_radian = units.time_days / orbits[RATE]
        columns = {
            "sma_au": sma,
            "ecc": orbits[ECC],
            "inc_deg": inc / DEGREE,
            "aop_deg": aop / DEGREE % 360.0,
            "node_deg": node / DEGREE % 360.0,
            "tp_mjd": self.data.mean_epoch_mjd - orbits[PHASE] * days_per_radian,
            "period_yr": TWO_PI / DAYS_PER_YEAR * days_per_radian,
            "total_mass_msun": mass,
            "parallax_mas": self.prior.parallax_mas * nearness,
        }
        if self.spectrographs:
            columns["companion_mass_mjup"] = (
                self.terms[0].value(points[self.free.size]) * mass * MJUP_PER_MSUN
            )
        return columns
