"""Two ways for the sampler to hold the velocity, each of which straightens one kind of posterior.

A chart rewrites the three VELOCITY rows of a state. In both, negating DEPTH and V_AWAY gives the mirror image.
"""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from eecsql.jit import Floats, inline
from eecsql.orbits.coordinates import DEPTH, EAST, GRAVITY, NORTH, V_AWAY, VELOCITY, Units
from eecsql.orbits.observations import Observations
from eecsql.physics.constants import TWO_PI
from eecsql.physics.elementary import Real


class Chart(Protocol):
    turn: float  # the period of the V_AWAY row if it is an angle, or else 0

    def velocity(self, charted: Floats) -> tuple[Floats, Floats]:
        """The true velocity, and ln of the volume of velocities per volume of the chart."""

    def charted(self, states: Floats) -> Floats:
        """The inverse of `velocity`."""


class VelocityChart:
    """For arcs. Components that the data leave free shrink with the escape speed, which removes a funnel."""

    turn = 0.0

    def __init__(self, data: Observations, units: Units) -> None:
        weight = units.length_mas**2 / (data.errors_mas() ** 2).mean(axis=0)
        time = data.epoch_mjd[data.is_position] / units.time_days
        on_sky = weight @ (time - np.average(time, weights=weight)) ** 2
        away = ((units.speed_kms / data.error[0, ~data.is_position]) ** 2).sum()
        self._variance = 1.0 / (1.0 + np.array([[away], [on_sky], [on_sky]]))

    def _taper(self, states: Floats) -> Floats:
        return 1.0 / np.sqrt(1.0 + self._variance * np.cosh(states[DEPTH]))  # type: ignore[no-any-return]

    def velocity(self, charted: Floats) -> tuple[Floats, Floats]:
        taper = self._taper(charted)
        return charted[VELOCITY] * taper, np.log(taper.prod(axis=0))

    def charted(self, states: Floats) -> Floats:
        return states[VELOCITY] / self._taper(states)


class EnergyChart:
    """For whole revolutions, where the period is known far better than the velocity.

    Its rows are the heading about the line from the star, ln(a), and e sin(E).
    """

    turn = TWO_PI

    def velocity(self, charted: Floats) -> tuple[Floats, Floats]:
        radius, outward, level, rising = _axes(charted)
        heading, log_sma, e_sin = charted[VELOCITY]
        speed = np.exp(0.5 * (charted[GRAVITY] + log_sma)) / radius
        across = np.sqrt(1.0 - e_sin**2 - (1.0 - radius * np.exp(-log_sma)) ** 2)
        velocity = speed * (
            e_sin * outward + across * np.cos(heading) * level + across * np.sin(heading) * rising
        )
        return velocity, np.log(0.5 * speed) + charted[GRAVITY] - log_sma

    def charted(self, states: Floats) -> Floats:
        radius, *axes = _axes(states)
        outward, level, rising = ((axis * states[VELOCITY]).sum(axis=0) for axis in axes)
        gm = np.exp(states[GRAVITY])
        sma = 1.0 / (2.0 / radius - (outward**2 + level**2 + rising**2) / gm)
        heading = np.arctan2(rising, level)
        return np.array([heading, np.log(sma), radius * outward / np.sqrt(gm * sma)])


def _axes(states: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The distance from the star, then unit vectors (away, east, north): outward, in the sky plane, and the third."""
    away, east, north = np.sinh(states[DEPTH]), states[EAST], states[NORTH]
    on_sky = np.sqrt(east * east + north * north)
    radius = np.sqrt(on_sky * on_sky + away * away)
    east, north, sine, cosine = east / on_sky, north / on_sky, away / radius, on_sky / radius
    return (
        radius,
        np.array([sine, cosine * east, cosine * north]),
        np.array([0.0 * east, north, -east]),
        np.array([cosine, -sine * east, -sine * north]),
    )


def mirrored(points: Floats, where: NDArray[np.bool_] | bool = True) -> Floats:
    """The points, with those chosen replaced by their mirror images."""
    images = points.copy()
    images[DEPTH : V_AWAY + 1] *= np.where(where, -1.0, 1.0)
    return images


def principal(points: Floats, turn: float) -> Floats:
    """The one way of writing each point or its mirror image: at positive depth, with any angle near 0."""
    images = mirrored(points, points[DEPTH] < 0.0)
    images[V_AWAY] = nearest_turn(images[V_AWAY], turn)
    return images


@inline
def nearest_turn(offset: Real, turn: float) -> Real:
    """The offset less whole turns; a turn of 0 leaves it as it is."""
    turns: Real = np.rint(offset * (1.0 / turn if turn else 0.0))
    return offset - turn * turns
