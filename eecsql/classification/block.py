"""One block of planets aimed at a target, from uniform numbers to weights."""

import math
from typing import Any

import numpy as np

from eecsql.classification import layout as at
from eecsql.classification.aim import draw_normal
from eecsql.classification.layout import BLOCK
from eecsql.classification.models import predict
from eecsql.classification.orbit_proposals import anchor_orbits, draw_shape, thread_orbits
from eecsql.classification.planet_proposals import (
    draw_brightness,
    draw_class,
    draw_mass,
    weigh_occurrence,
)
from eecsql.classification.uniforms import fill, reshape, steer
from eecsql.jit import routine
from eecsql.physics.elementary import exp, log


@routine
def draw_block(
    s: Any, prior: Any, target: Any, visits: Any, measurements: Any, mixture: Any, block: int
) -> None:
    """Fill `s` with planets, `ln_ratio` (ln of prior over proposal) and a forecast of their `weight`."""
    visits = visits[target.first_visit : target.first_visit + target.visits]
    measurements = measurements[target.first_measurement : target.first_measurement + target.measurements]
    for k in range(at.U_BANDS + prior.bands):
        fill(s.u[k], target.key, block, k)
    for i in range(BLOCK):
        s.ratio[i], s.strain[i], s.steering[i] = 1.0, 0.0, 0.0
    reshape(s)
    if mixture.components:
        steer(s, mixture, target.key, block)

    draw_normal(s, at.U_DISTANCE, target.distance, target.distance_err, s.distance)
    draw_normal(s, at.U_LUMINOSITY, target.luminosity, target.luminosity_err, s.luminosity)
    draw_normal(s, at.U_TEFF, target.teff, target.teff_err, s.teff)
    draw_shape(s, prior, measurements)
    if target.threaded:
        thread_orbits(s, target, visits, measurements)
    else:
        anchor_orbits(s, target, visits, measurements)
    predict(s, visits, measurements)
    draw_brightness(s, prior, target, measurements)
    draw_mass(s, prior, measurements)
    weigh_occurrence(s, prior)
    draw_class(s, prior, target.analogue)
    _forecast(s, measurements)


@routine
def _forecast(s: Any, measurements: Any) -> None:
    """Anticipate the weight that SQL will give, to know which draws to keep and when there are enough."""
    for i in range(BLOCK):
        s.chi2[i] = 0.0
    for j in range(measurements.size):
        m = measurements[j]
        value, to_z, cycle = m.value, 1.0 / m.err, m.cycle
        to_turns = 1.0 / cycle if cycle > 0.0 else 0.0
        for i in range(BLOCK):
            residual = s.model[j, i] - value
            z = (residual - cycle * np.rint(residual * to_turns)) * to_z
            s.chi2[i] += z * z if to_z > 0.0 else (math.inf if residual > 0.0 else 0.0)
    for i in range(BLOCK):
        s.ln_ratio[i] = log(s.ratio[i]) + s.ln_occurrence[i] - 0.5 * s.strain[i] + s.steering[i]
        weight = exp(s.ln_ratio[i] - 0.5 * s.chi2[i])
        s.weight[i] = weight if weight > 1e-150 else 0.0  # its square must not underflow; nan goes too
