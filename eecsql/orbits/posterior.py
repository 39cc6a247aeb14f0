"""One orbit fit in memory: its draws, its best orbit, and how far to trust them."""

import math
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import chdtrc, expit

from eecsql.jit import Floats
from eecsql.orbits import coordinates as at
from eecsql.orbits.charts import mirrored
from eecsql.orbits.likelihood import OUTPUT_ROWS
from eecsql.orbits.modes import climb, residuals
from eecsql.orbits.observations import QUANTITIES, Observations
from eecsql.orbits.prior import CIRCULAR, DEFAULT_LIMITS, OrbitPrior
from eecsql.orbits.sampling import Draws, draw
from eecsql.orbits.volume import PriorVolume
from eecsql.physics.constants import DAYS_PER_YEAR, MJUP_PER_MSUN

MAX_SAMPLES = 2_000_000
TIME_LIMIT_S = 120.0
_POOR_FIT_CHANCE = 1e-3
# Proposals outside the prior give nan, which the sampler rejects.
_quietly = np.errstate(invalid="ignore", divide="ignore", over="ignore")


@_quietly
def sample_posterior(
    data: pl.DataFrame,
    prior: OrbitPrior,
    samples: int,
    rng: np.random.Generator,
    time_limit_s: float = TIME_LIMIT_S,
) -> "Posterior":
    """Fit one companion's checked measurements, with columns as `read_measurements` gives them.

    The same generator gives the same draws, unless the time limit is reached.
    """
    return Posterior(draw(Observations.from_frame(data), prior, samples, rng, time_limit_s), rng)


class Posterior:
    """`draws` has the columns of `orbit_samples`; `terms` maps (name, instrument) to the matching values."""

    def __init__(self, draws: Draws, rng: np.random.Generator) -> None:
        self.model = model = draws.model
        self._sampled = draws
        self.ess, self.rhat, self.converged = draws.ess, draws.rhat, draws.converged
        found = model.evaluate(draws.points)
        direct, mirror = np.where(found.allowed, found.log_likelihood, -np.inf)
        flipped = rng.random(direct.size) < expit(mirror - direct)
        self._points = mirrored(draws.points, flipped)
        log_likelihood = np.where(flipped, mirror, direct)
        self._height = log_likelihood - 0.5 * (found.orbits[at.MASS_PULL :] ** 2).sum(axis=0)
        self.draws = pl.DataFrame({**model.elements(self._points), "ln_likelihood": log_likelihood})
        self.terms = self._terms(self._points)
        zero_points = found.output[OUTPUT_ROWS:].reshape(-1, 3, direct.size)
        for name, mean, (best, best_mirrored, precision) in zip(
            model.spectrographs, model.mean_star_rv_kms, zero_points, strict=True
        ):
            centre = mean + np.where(flipped, best_mirrored, best)
            self.terms["rv_zero_point_kms", name] = rng.normal(centre, precision**-0.5)

    def _terms(self, points: Floats) -> dict[tuple[str, str], Floats]:
        values = zip(self.model.terms, self.model.term_values(points)[1:], strict=True)
        return {(term.name, term.instrument): value for term, value in values if term.instrument}

    @cached_property
    def _volume(self) -> PriorVolume:
        return PriorVolume(self.model)

    @property
    def ln_ecc_prior(self) -> Floats:
        """ln of the prior's marginal density in e, at each draw."""
        return self._volume.log_ecc_density(self.draws["ecc"].to_numpy())

    @property
    def ln_evidence(self) -> tuple[float, float]:
        """ln of the data's probability density, in mas, degrees and km/s, and its Monte Carlo error."""
        return self._sampled.log_integral - self._volume.log_total(), self._sampled.log_integral_err

    @cached_property
    @_quietly
    def _best(self) -> Floats:
        return climb(self.model, self._points[:, self._height.argmax()]).point[:, None]

    @property
    def best_orbit(self) -> dict[str, float]:
        """The elements of least chi-square, the priors on mass, parallax and calibration included."""
        return {name: float(value[0]) for name, value in self.model.elements(self._best).items()}

    @cached_property
    def residuals(self) -> pl.DataFrame:
        """One row for each measured number, at the best orbit. `row` counts the rows of the data from 0."""
        data, found = self.model.data, residuals(self.model, self._best)[0][:, :, 0]
        index, part = np.nonzero(np.isfinite(data.value.T))
        return pl.DataFrame(
            {
                "row": data.row[index],
                "epoch_mjd": data.epoch_mjd[index],
                "instrument": data.instrument[index],
                "quantity": [QUANTITIES[kind][k][0] for kind, k in zip(data.kind[index], part, strict=True)],
                "measured": data.value[part, index],
                "error": data.error[part, index],
                "residual": found[index, part],
                "chi2": found[index, 2 + part] ** 2,
            }
        ).sort("row", maintain_order=True)

    @property
    def chi2(self) -> float:
        return float(self.residuals["chi2"].sum())

    @property
    def degrees_of_freedom(self) -> int:
        """Measured numbers, less six elements, the companion's mass and the zero points."""
        stellar = len(self.model.spectrographs)
        return max(0, self.model.data.count - 6 - stellar - (stellar > 0))

    @property
    def coverage_fraction(self) -> float:
        """The span of the data over the median period."""
        return (
            self.model.data.span_days / DAYS_PER_YEAR / float(np.median(self.draws["period_yr"].to_numpy()))
        )

    @property
    def status(self) -> str:
        """`ok`, or the reasons to doubt the fit."""
        if not self.converged:
            return "unconverged: stopped at the time limit"
        return "; ".join([*self._misfits(), *self._leanings()]) or "ok"

    def _misfits(self) -> list[str]:
        reasons = []
        # A short arc pins only four of the six elements, so this counts two more degrees of freedom.
        if chdtrc(self.degrees_of_freedom + 2, self.chi2) < _POOR_FIT_CHANCE:
            reasons.append(f"poor fit: chi-square {self.chi2:.0f} for {self.model.data.count} values")
        pulls = np.median(self.model.orbits(self.model.states(self._points)[0])[at.MASS_PULL :], axis=1)
        for name, pull in zip(("mass", "parallax"), pulls, strict=True):
            if chdtrc(1, pull**2) < _POOR_FIT_CHANCE:
                reasons.append(f"poor fit: the {name} is {abs(pull):.1f} sigma from its prior")
        return reasons

    def _leanings(self) -> list[str]:
        reasons = []
        for name, values, limits, natural in self._bounded():
            crowded = [limit not in natural and _crowds(values, limit) for limit in limits]
            if any(crowded):
                which = "both limits" if all(crowded) else f"the {'lower' if crowded[0] else 'upper'} limit"
                reasons.append(f"leans on {which} of {name}")
        return reasons

    def _bounded(self) -> list[tuple[str, Floats, tuple[float, float], tuple[float, ...]]]:
        """Each limited quantity's name, draws, limits and natural ends, on the scale of its prior."""
        prior, bounded = self.model.prior, []
        for name in (name for name in DEFAULT_LIMITS if name in self.draws):
            values, (low, high) = self.draws[name].to_numpy(), prior.range_of(name)
            natural: tuple[float, ...] = DEFAULT_LIMITS[name] if name in ("ecc", "inc_deg") else ()
            if name in CIRCULAR:
                values, natural = low + (values - low) % 360.0, (low, high) if high - low == 360.0 else ()
            elif name in ("sma_au", "period_yr", "companion_mass_mjup"):
                if name == "companion_mass_mjup":
                    low = max(
                        low, (self.model.terms[0].limits or (0.0,))[0] * prior.mass_msun * MJUP_PER_MSUN
                    )
                values, low, high = np.log(values), math.log(low) if low else -math.inf, math.log(high)
            bounded.append((name, values, (low, high), natural))
        for term in self.model.terms:
            if term.limits and term.instrument:  # a jitter may well be nothing
                values, top = np.log(self.terms[term.name, term.instrument]), math.log(term.limits[1])
                bounded.append((f"{term.name} of {term.instrument}", values, (-math.inf, top), ()))
        return bounded


def _crowds(values: Floats, limit: float) -> bool:
    """Whether over 1% of the draws lie in the tenth of their range that is next to the limit."""
    if math.isinf(limit):
        return False
    distance = np.abs(values - limit)
    return bool((distance < 0.1 * np.quantile(distance, 0.99)).mean() > 0.01)
