"""What a planet shows of itself: reflected light, and the motion of its star (Bixel & Apai 2020, 2.3)."""

import math

import numpy as np

from eecsql.jit import inline
from eecsql.physics.constants import EARTH_RADIUS_AU
from eecsql.physics.elementary import Real, atan2


@inline
def lambert(projected_au: Real, away_au: Real) -> tuple[Real, Real]:
    """The phase angle, and the contrast of a Lambert sphere of one Earth radius and unit geometric albedo.

    The planet is full when it lies behind its star.
    """
    phase, r2 = atan2(projected_au, away_au), projected_au * projected_au + away_au * away_au
    lit = np.abs(projected_au + (math.pi - phase) * away_au)
    return phase, (EARTH_RADIUS_AU**2 / math.pi) * lit / (r2 * np.sqrt(r2))


@inline
def rv_amplitude_cms(sma_au: Real, e: Real, sin_inc: Real, star_mass_msun: Real) -> Real:
    """The star's radial-velocity semi-amplitude for each Earth mass of the planet."""
    return 8.95 * sin_inc / np.sqrt(star_mass_msun * sma_au * (1.0 - e * e))


@inline
def wobble_uas(sma_au: Real, star_mass_msun: Real, distance_pc: Real) -> Real:
    """The star's astrometric semi-amplitude for each Earth mass of the planet."""
    return 3.00 * sma_au / (star_mass_msun * distance_pc)
