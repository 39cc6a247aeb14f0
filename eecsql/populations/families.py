"""Distributions that users name in an option, such as `log-uniform` or `beta:0.867,3.03`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from eecsql.errors import InputError
from eecsql.jit import Floats

SHAPE_RANGE = (0.01, 100.0)
_WIDEST_RANGE = (0.001, 200.0)
_HYPERPRIORS = {
    "log-uniform": SHAPE_RANGE,
    "uniform": SHAPE_RANGE,
    "gaussian": (1.0, 1.0),
    "lognormal": (0.0, 1.0),
    "gamma": (2.0, 1.0),
}
_FIT_PRIORS = {"uniform": (1.0, 1.0), "linear": (2.0, 1.0)}


@dataclass(frozen=True)
class Hyperprior:
    """The prior that alpha and beta each have."""

    family: str
    first: float
    second: float

    @classmethod
    def parse(cls, text: str) -> "Hyperprior":
        """`[log-]uniform:low,high`, `gaussian:mean,sd`, `lognormal:mu,sigma` or `gamma:k,scale`."""
        family, numbers = _split(text, "hyperprior")
        if family not in _HYPERPRIORS:
            raise InputError(f"hyperprior must be one of {', '.join(_HYPERPRIORS)}, not {text!r}.")
        prior = cls(family, *(numbers or _HYPERPRIORS[family]))
        lowest, highest = _WIDEST_RANGE
        if not lowest <= prior.limits[0] < prior.limits[1] <= highest:
            raise InputError(f"hyperprior {text!r}: give a rising range within {lowest:g} to {highest:g}.")
        if prior.second < 1e-3 or (family == "gamma" and prior.first <= 0):
            raise InputError(f"hyperprior {text!r}: its width must be 0.001 or more, and a shape positive.")
        return prior

    @property
    def limits(self) -> tuple[float, float]:
        return (self.first, self.second) if self.family.endswith("uniform") else SHAPE_RANGE

    def ln_density(self, ln_shape: Floats) -> Floats:
        """Per unit of ln(shape), up to a constant."""
        match self.family:
            case "log-uniform":
                return np.zeros_like(ln_shape)
            case "uniform":
                return ln_shape
            case "gaussian":
                return ln_shape - 0.5 * ((np.exp(ln_shape) - self.first) / self.second) ** 2
            case "lognormal":
                return -0.5 * ((ln_shape - self.first) / self.second) ** 2
        return self.first * ln_shape - np.exp(ln_shape) / self.second


def ln_fit_prior(text: str) -> pl.Expr:
    """The log density, at the column `ecc`, of `uniform`, `linear` (2e) or `beta:alpha,beta`."""
    alpha, beta = beta_shapes(text, _FIT_PRIORS, "fit prior")
    return (alpha - 1.0) * pl.col("ecc").log() + (beta - 1.0) * (-pl.col("ecc")).log1p()


def beta_shapes(text: str, named: Mapping[str, tuple[float, float]], option: str) -> tuple[float, float]:
    """Alpha and beta of one of the `named` distributions, or of `beta:alpha,beta`."""
    family, numbers = _split(text, option)
    if family in named and not numbers:
        return named[family]
    if family == "beta" and numbers and SHAPE_RANGE[0] <= min(numbers) <= max(numbers) <= SHAPE_RANGE[1]:
        return numbers
    raise InputError(
        f"{option} must be {', '.join(named)} or beta:ALPHA,BETA with shapes from {SHAPE_RANGE[0]:g} to "
        f"{SHAPE_RANGE[1]:g}, not {text!r}."
    )


def _split(text: str, option: str) -> tuple[str, tuple[float, float] | None]:
    family, colon, rest = text.strip().lower().partition(":")
    if not colon:
        return family, None
    try:
        first, second = map(float, rest.split(","))
    except ValueError:
        first = second = math.nan
    if not (abs(first) <= 1e6 and abs(second) <= 1e6):
        raise InputError(f"{option} {text!r}: give two numbers after the colon, as in {family}:1,2.")
    return family, (first, second)
