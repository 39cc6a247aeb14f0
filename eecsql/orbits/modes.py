"""Least-squares peaks of the posterior, found by SciPy."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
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
RIVAL_COST = 25.0  # a peak within this of the best, in chi-square, may hold some of the posterior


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

    @lru_cache(maxsize=1)  # SciPy asks for the residuals and then for their slopes, which come together
    def linearised(point: tuple[float, ...]) -> tuple[Floats, Floats]:
        values, slopes = _linearise(model, np.array(point)[:, None], start[:, None])
        return values[0], slopes[0]

    def part(which: int) -> Callable[..., Floats]:
        return lambda point: linearised(tuple(point))[which].copy()

    point = leastsq(part(0), start, Dfun=part(1), full_output=True, maxfev=evaluations, ftol=1e-6)[0]
    values, slopes = linearised(tuple(point))
    prior_rows = 2 + model.size
    data_slopes = np.linalg.qr(np.vstack([slopes[prior_rows:], np.zeros((model.size, model.size))])).R
    return Mode(point, float(values @ values), data_slopes, slopes[:prior_rows])


def _linearise(model: Model, points: Floats, starts: Floats) -> tuple[Floats, Floats]:
    """Residuals [point, residual] and their slopes [point, residual, coordinate]; huge outside the prior.

    A faint pull toward the starts settles directions that the data leave free.
    """
    size, count = points.shape
    nearby = points[:, :, None] + _STEP * np.eye(size, size + 1, k=1)[:, None]
    found, (orbits, output, log_prior, _, allowed) = residuals(model, nearby.reshape(size, -1))
    pull = np.array([1e-2] * model.free.size + [0.3 if term.limits else 1.0 for term in model.terms])
    nearby[: model.free.size] -= starts[: model.free.size, :, None]
    pulls, jitters = nearby.reshape(size, -1) * pull[:, None], np.sqrt(np.abs(output[LOG_VARIANCE, None]))
    table = np.concatenate([orbits[at.MASS_PULL :], pulls, jitters, found[:, 2], found[:, 3]])
    table = table.reshape(-1, count, size + 1).transpose(1, 0, 2)
    inside = (np.isfinite(log_prior) & allowed[0]).reshape(count, 1, size + 1)
    slopes = np.where(inside[..., 1:] & inside[..., :1], table[..., 1:] - table[..., :1], 0.0) / _STEP
    return np.where(inside[..., 0], table[..., 0], 1e15), slopes


def descend(model: Model, starts: Floats) -> tuple[Floats, Floats]:
    """Points near the peaks above many starts, and their costs: a few Levenberg-Marquardt steps, side by side."""
    points = starts = _better_images(model, starts)[0]
    values, slopes = _linearise(model, points, starts)
    damping = np.full((len(values), 1, 1), 1e-3)
    for _ in range(16):
        curvature = slopes.mT @ slopes
        curvature += (damping * curvature + 1e-2) * np.eye(model.size)
        tried = points - np.linalg.solve(curvature, slopes.mT @ values[..., None])[..., 0].T
        new_values, new_slopes = _linearise(model, tried, starts)
        better = (new_values**2).sum(axis=1) < (values**2).sum(axis=1)
        points = np.where(better, tried, points)
        values[better], slopes[better] = new_values[better], new_slopes[better]
        damping = np.maximum(damping * np.where(better, 0.1, 10.0)[:, None, None], 1e-12)
    return points, (values**2).sum(axis=1)


def _better_images(model: Model, points: Floats) -> tuple[Floats, Floats, Floats]:
    """Each point or its mirror image, whichever fits better, with its ln likelihood and chi-square."""
    found = model.evaluate(points)
    height = np.where(found.allowed & np.isfinite(found.log_prior), found.log_likelihood, -np.inf)
    return (
        mirrored(points, height[1] > height[0]),
        height.max(axis=0),
        found.output[: MIRROR_CHI2 + 1].min(axis=0),
    )


def peaks_above(model: Model, points: Floats, known: Sequence[Mode] = ()) -> list[Mode]:
    """The different peaks above some points, with those already known; best first."""
    return _distinct([*known, *(_folded(model, climb(model, point, 30)) for point in points.T)])


class Peaks:
    """The posterior's different peaks. A short arc has none that tempering could miss, so it is not searched."""

    def __init__(
        self, data: Observations, prior: OrbitPrior, effort: int, rng: np.random.Generator, deadline: float
    ) -> None:
        self._arc, self._revolving = Model(data, prior), Model(data, prior, revolving=True)
        self._baseline = np.ptp(self._arc.measurements["time"])
        short = fastest_rate(self._arc) * self._baseline < _SHORT_ARC_RADIANS and not self._arc.spectrographs
        modes = [] if short else _search(self._revolving, effort, rng, deadline)
        self._rivals = [mode for mode in modes if mode.cost < modes[0].cost + RIVAL_COST]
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
        return arc, peaks_above(arc, np.hstack([np.empty((arc.size, 0)), *points]))


def _search(model: Model, effort: int, rng: np.random.Generator, deadline: float) -> list[Mode]:
    """Climb from the promising orbits in turn, until several in a row lead nowhere good."""
    peaks: list[Mode] = []
    tether, least, failures = Tether(model), np.inf, 0
    for orbit in promising_orbits(model, effort, rng).T:
        found = [_folded(model, climb(model, start, 50)) for start in _orient(model, tether, orbit, rng).T]
        peaks += [peak for peak in found if np.isfinite(peak.point).all()]
        cost = min((peak.cost for peak in found), default=np.inf)
        least, failures = min(least, cost), 0 if cost < least + RIVAL_COST else failures + 1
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
    points, height, chi2 = _better_images(model, points)
    clockwise = states[at.EAST] * states[at.V_NORTH] > states[at.NORTH] * states[at.V_EAST]
    best = np.array([np.argmax(np.where(sense, height, -np.inf)) for sense in (clockwise, ~clockwise)])
    worthwhile = np.isfinite(height[best]) & ~(chi2[best] > 3.0 * chi2[best[::-1]] + 10.0)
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
    alive = [mode for mode in modes if heat * (mode.cost - modes[0].cost) < RIVAL_COST]
    centre = np.array([mode.point for mode in alive])
    roots = np.array([_curvature_root(mode, heat) for mode in alive])
    return Mixture.straight(np.full(len(alive), weight / len(alive)), centre, roots, turn)
