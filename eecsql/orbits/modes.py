"""Least-squares peaks of the posterior, found by SciPy."""

import time
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy.optimize import leastsq

from eecsql.jit import Floats
from eecsql.orbits import coordinates as at
from eecsql.orbits.charts import mirrored, principal
from eecsql.orbits.likelihood import CHI2, LOG_VARIANCE, MIRROR_CHI2, OUTPUT_ROWS, RATE
from eecsql.orbits.mixture import Mixture
from eecsql.orbits.model import Evaluation, Model
from eecsql.orbits.observations import Observations
from eecsql.orbits.periods import fastest_rate, promising_orbits
from eecsql.orbits.prior import OrbitPrior
from eecsql.orbits.starts import Tether, launch, random_states
from eecsql.physics.constants import TWO_PI
from eecsql.physics.kepler import anomaly

_STEP = 1e-7
_ORIENTATIONS = 192
_SHORT_ARC_RADIANS = 1.0
_RIVAL_COST = 25.0  # a peak within this of the best, in chi-square, may hold some of the posterior


@dataclass(frozen=True)
class Mode:
    """A peak, with the derivatives [residual, coordinate] of the whitened data and of the prior there."""

    point: Floats
    cost: float  # the sum of all squared residuals
    data_slopes: Floats  # reduced to a square
    prior_slopes: Floats


def residuals(model: Model, points: Floats) -> tuple[Floats, Evaluation]:
    """[measurement, (two plain, two whitened), point], with the best zero points taken out."""
    found = np.empty((model.measurements.size, 4, points.shape[1]))
    evaluation = model.evaluate(points, found)
    for name, zero_point in zip(model.spectrographs, evaluation.output[OUTPUT_ROWS::3], strict=True):
        rows = model.rows_of(name)
        found[rows, 0] -= zero_point
        found[rows, 2] -= zero_point * found[rows, 3]
    found[~model.data.is_position, 1::2] = 0.0
    return found, evaluation


def climb(model: Model, start: Floats, evaluations: int = 200) -> Mode:
    """The peak above a point. The broad priors on the elements count only through their limits."""
    problem = _LeastSquares(model, start)
    point = leastsq(
        problem.values, start, Dfun=problem.slopes, full_output=True, maxfev=evaluations, ftol=1e-6
    )[0]
    values, slopes = problem.values(point), problem.slopes(point)
    prior_rows = 2 + model.size
    data_slopes = np.linalg.qr(np.vstack([slopes[prior_rows:], np.zeros((model.size, model.size))])).R
    return Mode(point, float(values @ values), data_slopes, slopes[:prior_rows])


class _LeastSquares:
    """Residuals and their derivatives, which one batch of neighbouring points gives together."""

    def __init__(self, model: Model, start: Floats) -> None:
        self._model, self._steps = model, _STEP * np.eye(model.size, model.size + 1, k=1)
        # A faint pull toward the start settles directions that the data leave free.
        self._origin = np.concatenate([start[: model.free.size], np.zeros(len(model.terms))])[:, None]
        pulls = [1e-2] * model.free.size + [0.3 if term.limits else 1.0 for term in model.terms]
        self._pull = np.array(pulls)[:, None]
        self._point, self._table = np.empty(0), np.empty((0, 0))

    def values(self, point: Floats) -> Floats:
        return self._at(point)[:, 0].copy()

    def slopes(self, point: Floats) -> Floats:
        table = self._at(point)
        return (table[:, 1:] - table[:, :1]) / _STEP

    def _at(self, point: Floats) -> Floats:
        if not np.array_equal(point, self._point):
            points = point[:, None] + self._steps
            found, (orbits, output, log_prior, _, allowed) = residuals(self._model, points)
            table = np.concatenate(
                [
                    orbits[at.MASS_PULL :],
                    (points - self._origin) * self._pull,
                    np.sqrt(np.abs(output[LOG_VARIANCE, None])),
                    found[:, 2],
                    found[:, 3],
                ]
            )
            inside = np.isfinite(log_prior) & allowed[0]
            self._point = point.copy()
            self._table = np.where(inside & inside[0], table, table[:, :1] if inside[0] else 1e15)
        return self._table


class Peaks:
    """The posterior's different peaks. A short arc has none that tempering could miss, so it is not searched."""

    def __init__(
        self, data: Observations, prior: OrbitPrior, effort: int, rng: np.random.Generator, deadline: float
    ) -> None:
        self._arc, self._revolving = Model(data, prior), Model(data, prior, revolving=True)
        self._baseline = np.ptp(self._arc.measurements["time"])
        short = fastest_rate(self._arc) * self._baseline < _SHORT_ARC_RADIANS and not self._arc.spectrographs
        modes = [] if short else _search(self._revolving, effort, rng, deadline)
        self._rivals = [mode for mode in modes if mode.cost < modes[0].cost + _RIVAL_COST]
        self._states = [self._revolving.states(mode.point[:, None])[0] for mode in self._rivals]

    @property
    def are_revolving(self) -> bool:
        """Whether even the slowest goes round far enough for its period to be the best-known thing about it."""
        rate = min((self._arc.orbits(state)[RATE, 0] for state in self._states), default=0.0)
        return bool(rate * self._baseline / TWO_PI > (0.25 if self._arc.spectrographs else 0.75))

    def charted(self, revolving: bool) -> tuple[Model, list[Mode]]:
        """The model in one chart or the other, and the peaks in it, best first."""
        if revolving:
            return self._revolving, self._rivals
        arc, pairs = self._arc, zip(self._states, self._rivals, strict=True)
        points = [arc.points(state, mode.point[arc.free.size :, None]) for state, mode in pairs]
        return arc, _distinct([_folded(arc, climb(arc, point[:, 0], 15)) for point in points])


def _search(model: Model, effort: int, rng: np.random.Generator, deadline: float) -> list[Mode]:
    """Climb from the promising orbits in turn, until several in a row lead nowhere good."""
    peaks: list[Mode] = []
    tether, least, failures = Tether(model), np.inf, 0
    for orbit in promising_orbits(model, effort, rng).T:
        found = [_folded(model, climb(model, start, 50)) for start in _orient(model, tether, orbit, rng).T]
        peaks += [peak for peak in found if np.isfinite(peak.point).all()]
        cost = min((peak.cost for peak in found), default=np.inf)
        least, failures = min(least, cost), 0 if cost < least + _RIVAL_COST else failures + 1
        if failures >= 6 * effort or time.monotonic() > deadline:
            break
    return _distinct(peaks)


def _distinct(peaks: list[Mode]) -> list[Mode]:
    """Best first, without those that lie within one standard deviation of a better one."""
    remaining, modes = sorted(peaks, key=lambda mode: mode.cost), []
    while remaining:
        modes.append(best := remaining[0])
        offsets = np.array([peak.point for peak in remaining]) - best.point
        distances = np.linalg.norm(offsets @ _curvature_root(best, 1.0).T, axis=1)
        remaining = list(compress(remaining, distances > 1.0))
    return modes


def _folded(model: Model, mode: Mode) -> Mode:
    """The same mode, written as the chains would write it."""
    signs = mirrored(np.ones((model.size, 1)), mode.point[at.DEPTH] < 0.0)
    point = principal(mode.point[:, None], model.chart.turn)[:, 0]
    return Mode(point, mode.cost, mode.data_slopes * signs.T, mode.prior_slopes * signs.T)


def _orient(model: Model, tether: Tether, orbit: Floats, rng: np.random.Generator) -> Floats:
    """The best of many orientations of this rate, eccentricity and phase, for each sense of motion in play."""
    rate, ecc, phase = orbit
    states = random_states(model, _ORIENTATIONS, rng)
    radius = np.cbrt(np.exp(states[at.GRAVITY]) / rate**2) * (1.0 - ecc * anomaly(phase, ecc)[2])
    on_sky = np.minimum(1.0, 0.999 * radius)
    states[[at.EAST, at.NORTH]] = tether.centre / np.hypot(*tether.centre) * on_sky
    states[at.DEPTH] = np.arcsinh(np.sqrt(radius**2 - on_sky**2))
    launch(states, np.full(_ORIENTATIONS, ecc), np.full(_ORIENTATIONS, phase))
    points = model.points(states, _first_terms(model, states))
    found = model.evaluate(points)
    height = np.where(found.allowed & np.isfinite(found.log_prior), found.log_likelihood, -np.inf)
    points, height = mirrored(points, height[1] > height[0]), height.max(axis=0)
    clockwise = states[at.EAST] * states[at.V_NORTH] > states[at.NORTH] * states[at.V_EAST]
    best = np.array([np.argmax(np.where(sense, height, -np.inf)) for sense in (clockwise, ~clockwise)])
    chi2 = found.output[: MIRROR_CHI2 + 1, best].min(axis=0)
    worthwhile = np.isfinite(height[best]) & ~(chi2 > 3.0 * chi2[::-1] + 10.0)
    return points[:, np.unique(best[worthwhile])]


def _first_terms(model: Model, states: Floats) -> Floats:
    """Generous jitters, no calibration, and the mass ratio that best fits the stellar velocities."""
    values = np.zeros((1 + len(model.terms), states.shape[1]))
    for row, term in enumerate(model.terms, start=1):
        if term.name == "rv_jitter_kms":
            values[row] = 0.2 * model.data.value[0, model.rows_of(term.instrument)].std()
        elif term.name == "jitter_mas":
            values[row] = 0.01 * model.units.length_mas
    if (
        model.spectrographs
    ):  # chi-square is a parabola in the mass ratio, whose sign the mirror image reverses
        orbits = model.orbits(states)
        without = model.misfit(orbits, values)[CHI2 : MIRROR_CHI2 + 1]
        values[1] = 0.01
        direct, mirror = model.misfit(orbits, values)[CHI2 : MIRROR_CHI2 + 1] - without
        values[1] *= 0.5 * np.abs((mirror - direct) / (mirror + direct))
    for row, term in enumerate(model.terms, start=1):
        values[row] = term.coordinate(values[row]) if term.limits else 0.0
    return values[1:]


def _curvature_root(mode: Mode, heat: float) -> Floats:
    """R such that R^T R is the curvature with the likelihood to the power `heat`. No width exceeds 1/2."""
    return np.vstack([np.sqrt(heat) * mode.data_slopes, mode.prior_slopes, 2.0 * np.eye(mode.point.size)])


def laplace_mixture(modes: list[Mode], heat: float, weight: float, turn: float) -> Mixture:
    """Normal approximations, of this total weight, to the modes that count at this heat."""
    alive = [mode for mode in modes if heat * (mode.cost - modes[0].cost) < _RIVAL_COST]
    centre = np.array([mode.point for mode in alive])
    roots = np.array([_curvature_root(mode, heat) for mode in alive])
    return Mixture.straight(np.full(len(alive), weight / len(alive)), centre, roots, turn)
