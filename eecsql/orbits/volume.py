"""Integrals of the prior: its total, for the evidence, and its marginal density in e, for populations."""

import math

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from eecsql.jit import Floats
from eecsql.orbits.model import Model
from eecsql.orbits.prior import CIRCULAR
from eecsql.physics.constants import DEGREE, MJUP_PER_MSUN, TWO_PI

_NODES = 33
# A rank-1 lattice: evenly spread points in period, phase and mass.
_LATTICE = (np.arange(1021) * np.array([[1], [374], [428]]) % 1021 + 0.5) / 1021


class PriorVolume:
    """The observable prior goes as 1 / sqrt(1 - e^2), so it is tabulated in asin(e), where it is smooth."""

    def __init__(self, model: Model) -> None:
        self._model = model
        rate, phase, weight = self._periods_and_phases()
        low, high = np.arcsin(model.prior.range_of("ecc"))
        self._angles = np.linspace(low, min(high, 0.5 * math.pi - 1e-3), _NODES)
        if model.prior.name == "observable":
            jacobians = [model.log_jacobian(rate, np.full(rate.size, e), phase) for e in np.sin(self._angles)]
            self._height = (np.exp(jacobians) * weight).mean(axis=1) * np.cos(self._angles)
            total = np.trapezoid(self._height, dx=(high - low) / (_NODES - 1))
        else:
            total = weight.mean() * (math.sin(high) - math.sin(low))
        self._total = float(total)

    def _periods_and_phases(self) -> tuple[Floats, Floats, Floats]:
        """Rates and phases within the limits, and the range of ln(a) and share of phases that each stands for."""
        model, units = self._model, self._model.units
        spread = model.prior.mass_err_msun / model.prior.mass_msun
        cut = ndtr(-1.0 / spread) if spread else 0.0
        mass = 1.0 + spread * ndtri(cut + (1.0 - cut) * _LATTICE[2])
        slowest = np.log(np.maximum(np.sqrt(mass / units.sma_max**3), units.rate_min))
        width = np.maximum(
            np.log(np.minimum(np.sqrt(mass / units.sma_min**3), units.rate_max)) - slowest, 0.0
        )
        # The observable prior lies mostly at the longest periods, so the points crowd there.
        power = 3 if model.prior.name == "observable" else 1
        rate = np.exp(slowest + width * _LATTICE[0] ** power)
        lags = (model.data.mean_epoch_mjd - np.array(model.prior.range_of("tp_mjd"))) / units.time_days
        last, first = np.clip(lags[:, None] * rate, -math.pi, math.pi)
        weight = 2.0 / 3.0 * width * power * _LATTICE[0] ** (power - 1) * (last - first) / TWO_PI
        if model.spectrographs:
            low, high = np.log(model.terms[0].limits or ())
            ratios = np.array(model.prior.range_of("companion_mass_mjup"))[:, None] / MJUP_PER_MSUN
            lightest, heaviest = np.clip(np.log(ratios / (mass * model.prior.mass_msun) + 1e-300), low, high)
            weight *= (heaviest - lightest) / (high - low)
        return rate, first + (last - first) * _LATTICE[1], weight

    def log_ecc_density(self, ecc: Floats) -> Floats:
        """ln of the prior density of e with everything else integrated out, within the limits on e."""
        if self._model.prior.name == "uniform":
            low, high = self._model.prior.range_of("ecc")
            return np.full(ecc.size, -math.log(high - low))
        height = np.interp(np.arcsin(ecc), self._angles, self._height)
        return np.log(height / self._total) - 0.5 * np.log1p(-ecc * ecc)  # type: ignore[no-any-return]

    def log_total(self) -> float:
        """ln of the integral of `Model.folded`'s prior."""
        prior, units = self._model.prior, self._model.units
        low, high = np.cos(np.array(prior.range_of("inc_deg")) * DEGREE)
        turns = math.prod(np.ptp(prior.range_of(name)) * DEGREE for name in CIRCULAR)
        total = math.log(self._total * TWO_PI * turns * 0.5 * (low - high))
        for precision in (units.mass_precision, units.parallax_precision):
            if precision:
                total += math.log(math.sqrt(TWO_PI) / precision) + float(log_ndtr(precision))
        only_parallax = (
            units.parallax_precision and not units.mass_precision
        )  # GRAVITY is then 3 ln(parallax)
        return total + (math.log(3.0) if only_parallax else 0.0)
