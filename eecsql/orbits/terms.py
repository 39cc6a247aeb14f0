"""Fitted quantities beside the orbit: the companion's mass, jitters and calibrations."""

import math
from dataclasses import dataclass

import numpy as np

from eecsql.errors import InputError
from eecsql.jit import Floats
from eecsql.orbits.observations import OFFSET, POLAR, STAR_RV, Observations
from eecsql.orbits.prior import JITTER_MAS, MASS_RATIO, RV_JITTER_KMS, OrbitPrior
from eecsql.physics.constants import MJUP_PER_MSUN, TWO_PI

MAX_TERMS = 40


@dataclass(frozen=True)
class Term:
    """Log-uniform within `limits` if they are given, or else normal about 0 with this `width`.

    The sampler moves an unbounded coordinate, whose prior is logistic or standard normal.
    """

    name: str
    instrument: str = ""
    limits: tuple[float, float] | None = None
    width: float = 0.0

    def value(self, coordinate: Floats) -> Floats:
        if self.limits is None:
            return self.width * coordinate
        low, high = self.limits
        return low * np.exp(math.log(high / low) * (0.5 + 0.5 * np.tanh(0.5 * coordinate)))

    def coordinate(self, value: Floats) -> Floats:
        """The inverse of `value` for a log-uniform term, kept a little inside the limits."""
        low, high = self.limits or MASS_RATIO
        share = np.clip(np.log(np.maximum(value, low) / low) / math.log(high / low), 0.01, 0.99)
        return np.log(share / (1.0 - share))

    def log_prior(self, coordinate: Floats) -> Floats:
        if self.limits is None:
            return -0.5 * (coordinate * coordinate + math.log(TWO_PI))
        size = np.abs(coordinate)
        return -size - 2.0 * np.log1p(np.exp(-size))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return rng.standard_normal(count) if self.limits is None else rng.logistic(size=count)


def terms_for(data: Observations, prior: OrbitPrior) -> list[Term]:
    """The terms of a fit. The mass ratio, companion over total, comes first if there is one."""
    cameras, spectrographs = data.instruments(POLAR, OFFSET), data.instruments(STAR_RV)
    terms = [Term("mass_ratio", limits=_mass_ratio_limits(prior))] if spectrographs else []
    terms += [Term("rv_jitter_kms", name, RV_JITTER_KMS) for name in spectrographs]
    terms += [Term("jitter_mas", name, JITTER_MAS) for name in cameras if name in prior.jitter]
    for term, widths in (
        ("plate_scale_offset", prior.plate_scale_err),
        ("north_angle_deg", prior.north_angle_err_deg),
    ):
        terms += [Term(term, name, width=widths[name]) for name in cameras if name in widths]
    if len(terms) > MAX_TERMS:
        raise InputError(f"This fit has {len(terms)} jitters and calibrations; the limit is {MAX_TERMS}.")
    return terms


def _mass_ratio_limits(prior: OrbitPrior) -> tuple[float, float]:
    """Wide enough for the limits on the companion's mass at any likely total."""
    lightest, heaviest = (mass / MJUP_PER_MSUN for mass in prior.range_of("companion_mass_mjup"))
    spread = 6.0 * prior.mass_err_msun
    low = max(MASS_RATIO[0], lightest / (prior.mass_msun + spread))
    high = min(MASS_RATIO[1], heaviest / max(prior.mass_msun - spread, 1e-12))
    if low >= high:
        raise InputError(
            "The limits on companion_mass_mjup must allow a millionth of the total mass to all of it."
        )
    return low, high
