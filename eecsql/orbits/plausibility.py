"""Checks that data could be those of a bound, resolved companion. A failure usually means a wrong unit."""

import numpy as np

from eecsql.errors import InputError
from eecsql.orbits.observations import POLAR, RV, STAR_RV, Observations
from eecsql.orbits.prior import JITTER_MAS, OrbitPrior
from eecsql.physics.constants import DEGREE, GM_SUN, KMS_PER_AU_DAY

_SIGMAS = 5.0


def check_resolved(data: Observations, prior: OrbitPrior, name: str) -> None:
    """Refuse positions that could all be the star's own: the prior's smallest orbits would then take over."""
    radial_error = np.where(
        data.kind[data.is_position] == POLAR, data.errors_mas()[0], data.errors_mas().max(axis=0)
    )
    sigmas = np.linalg.norm(np.hypot(*data.offsets_mas()) / radial_error)
    if sigmas < _SIGMAS and prior.range_of("sma_au")[0] * prior.parallax_mas < 0.1 * radial_error.min():
        raise InputError(
            f"{name} is only {sigmas:.1f} sigma from its star. Check the units of the errors, or set the "
            f"smallest orbit to consider, as in --limit sma_au={radial_error.min() / prior.parallax_mas:.2g}:"
        )


def check_bound(data: Observations, prior: OrbitPrior, name: str) -> None:
    """Refuse data that outrun the escape speed, with every error stretched in their favour."""
    au_per_mas = 1.0 / (prior.parallax_mas + _SIGMAS * prior.parallax_err_mas)
    gm = GM_SUN * (prior.mass_msun + _SIGMAS * prior.mass_err_msun)
    system = f"{prior.mass_msun:g} solar masses at a parallax of {prior.parallax_mas:g} mas"
    if (excess := _excess_on_sky(data, prior, au_per_mas, gm)) > 1.0:
        raise InputError(
            f"{name} moves faster than the escape speed, by a factor of at least {excess:.3g}, for {system}. "
            "Check these two, and the units of separation (mas; arcsec in a file with no header) and of epoch. "
            "Or it may be a background star."
        )
    nearest_au = max(float(np.hypot(*data.offsets_mas()).min()) * au_per_mas, 1e-9)
    fastest_kms = (
        10.0 * np.sqrt(2.0 * gm / nearest_au) * KMS_PER_AU_DAY
    )  # a hundred times nearer than ever seen
    speeds = [np.abs(data.value[0, data.kind == RV]) - _SIGMAS * data.error[0, data.kind == RV]]
    for instrument in data.instruments(STAR_RV):
        velocity = data.value[0, (data.kind == STAR_RV) & (data.instrument == instrument)]
        speeds.append(np.abs(velocity - np.median(velocity)))
    if (speed := np.concatenate(speeds).max(initial=0.0)) > fastest_kms:
        raise InputError(
            f"{name} has a radial velocity of {speed:.3g} km/s, far above the escape speed for {system}. "
            "Is it in m/s? A header such as 'rv [m/s]' says so. A companion's velocity is relative to its star."
        )


def _excess_on_sky(data: Observations, prior: OrbitPrior, au_per_mas: float, gm: float) -> float:
    """The least time between two positions over the time taken; the median over pairs half the list apart.

    No bound orbit is quicker than the parabola, whose time (Euler's equation) only grows with unseen depth.
    """
    order = np.argsort(data.epoch_mjd[data.is_position], kind="stable")
    epochs, offsets = data.epoch_mjd[order], data.offsets_mas()[:, order]
    separation = np.hypot(*offsets)
    widths = (
        *prior.plate_scale_err.values(),
        *(DEGREE * width for width in prior.north_angle_err_deg.values()),
    )
    error = np.hypot(data.errors_mas().max(axis=0)[order], max(widths, default=0.0) * separation)
    error += JITTER_MAS[1] / _SIGMAS * bool(prior.jitter)
    half = order.size // 2
    if not half:
        return 0.0
    early, late = slice(0, half), slice(-half, None)
    slack = _SIGMAS * np.hypot(error[early], error[late])
    chord = np.maximum(np.hypot(*(offsets[:, late] - offsets[:, early])) - slack, 0.0) * au_per_mas
    radii = np.maximum((separation[early] + separation[late] - slack) * au_per_mas, chord)
    least_days = ((radii + chord) ** 1.5 - (radii - chord) ** 1.5) / (6.0 * np.sqrt(gm))
    return float(np.quantile(least_days / (epochs[late] - epochs[early] + 1e-3), 0.5, method="lower"))
