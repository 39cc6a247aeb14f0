"""Orbits through one measured position, from which every search begins."""

import math

import numpy as np

from eecsql.errors import InputError
from eecsql.jit import Floats, Ints
from eecsql.orbits import coordinates as at
from eecsql.orbits.likelihood import ECC, PHASE, RATE
from eecsql.orbits.model import Model
from eecsql.physics.kepler import solve_kepler

_MAX_TRIES = 4_000_000


class Tether:
    """A normal density around the position at the coordinates' epoch, somewhat wider than its error."""

    def __init__(self, model: Model) -> None:
        index, length = at.anchor(model.data), model.units.length_mas
        self.centre = model.data.offsets_mas()[:, index, None] / length
        self.width = float(np.clip(3.0 * model.data.errors_mas()[:, index].max() / length, 0.02, 0.15))
        self._rows = np.searchsorted(model.free, [at.EAST, at.NORTH])

    def log_density(self, points: Floats) -> Floats:
        east, north = (points[self._rows] - self.centre) / self.width
        return -0.5 * (east * east + north * north)  # type: ignore[no-any-return]


def prior_points(model: Model, tether: Tether, count: int, rng: np.random.Generator) -> Floats:
    """Draws from the prior times the tether, by importance resampling."""
    points, log_weight, effective = np.empty((model.size, 0)), np.empty(0), 0.0
    tries = 0
    while effective < count and tries < _MAX_TRIES:
        batch = min(max(2 * count, tries), 250_000)
        more, log_more = _weighted_points(model, tether, batch, rng)
        points, log_weight = np.hstack([points, more]), np.concatenate([log_weight, log_more])
        tries, effective = tries + batch, effective_count(log_weight) if log_weight.size else 0.0
    if effective < 10 * model.size:
        raise InputError(
            "Hardly any orbit within the limits passes through the measured position, "
            f"{model.units.length_mas / model.prior.parallax_mas:.3g} au from the star on the sky. "
            "Widen the limits; those on angles need a degree or so."
        )
    return points[:, resample(log_weight, count, rng)]


def effective_count(log_weight: Floats) -> float:
    """Kish's effective sample size."""
    weight = np.exp(log_weight - log_weight.max())
    return float(weight.sum() ** 2 / (weight * weight).sum())


def resample(log_weight: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Systematic resampling: indices, each about as often as its weight asks."""
    edges = np.cumsum(np.exp(log_weight - log_weight.max()))
    return np.asarray(np.searchsorted(edges[:-1], (np.arange(count) + rng.random()) * (edges[-1] / count)))


def _weighted_points(
    model: Model, tether: Tether, count: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Those of `count` tries that obey the limits, and their log weights."""
    units, states = model.units, random_states(model, count, rng)
    states[[at.EAST, at.NORTH]] = tether.centre + tether.width * rng.standard_normal((2, count))
    # Half follow the uniform prior's fall with depth; half reach the far side of the largest orbit.
    deepest = math.asinh(4.0 * min(units.sma_max, 2.0 * max(units.rate_min, 1e-30) ** (-2 / 3)))
    share = rng.random(count)
    states[at.DEPTH] = np.where(rng.random(count) < 0.5, np.arctanh(share), share * deepest)
    stretch = np.cosh(states[at.DEPTH])
    proposal = stretch**-2 + (states[at.DEPTH] < deepest) / deepest
    ecc = rng.uniform(units.ecc_min, units.ecc_max, count)
    radius = launch(states, ecc, rng.uniform(-math.pi, math.pi, count))

    points = model.points(states, np.reshape([term.draw(count, rng) for term in model.terms], (-1, count)))
    orbits, images = model.orbits(states), model.allowed(points).sum(axis=0)
    inside = np.isfinite(orbits[at.LOG_PRIOR]) & (images > 0)
    log_weight = np.log((images * stretch / radius**3 / proposal)[inside])
    if model.prior.name == "observable":
        log_weight += model.log_jacobian(*orbits[[RATE, ECC, PHASE]][:, inside])
    return points[:, inside], log_weight


def random_states(model: Model, count: int, rng: np.random.Generator) -> Floats:
    """States with no position yet, a random heading, and the prior's mass and parallax (nan if negative)."""
    prior, states = model.prior, np.zeros((at.STATE_ROWS, count))
    states[at.VELOCITY] = rng.standard_normal((3, count))
    states[at.PARALLAX] = np.log(rng.normal(1.0, prior.parallax_err_mas / prior.parallax_mas, count))
    states[at.GRAVITY] = np.log(rng.normal(1.0, prior.mass_err_msun / prior.mass_msun, count))
    states[at.GRAVITY] += 3.0 * states[at.PARALLAX]
    return states


def launch(states: Floats, ecc: Floats, mean_anomaly: Floats) -> Floats:
    """Give states the velocity of this eccentricity and phase, in the plane they have. Returns their radii."""
    position = np.array([np.sinh(states[at.DEPTH]), states[at.EAST], states[at.NORTH]])
    radius: Floats = np.sqrt((position * position).sum(axis=0))
    outward, velocity = position / radius, states[at.VELOCITY]
    sideways = velocity - outward * (velocity * outward).sum(axis=0)
    anomaly = solve_kepler(mean_anomaly, ecc)
    speed = np.sqrt(np.exp(states[at.GRAVITY]) / (radius * (1.0 - ecc * np.cos(anomaly))))
    across = np.sqrt((1.0 - ecc * ecc) / (sideways * sideways).sum(axis=0))
    states[at.VELOCITY] = speed * (ecc * np.sin(anomaly) * outward + across * sideways)
    return radius
