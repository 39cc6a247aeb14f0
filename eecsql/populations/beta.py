"""Maximum-likelihood Beta distributions on [0, 1], many at a time."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma

from eecsql.errors import InputError
from eecsql.jit import Floats

_MOST_STEPS = 50
_LAST_STEP = 1e-5  # relative; Newton's method leaves an error of about its square


def fit_beta(values: ArrayLike) -> tuple[Floats, Floats]:
    """Alpha and beta of each set of values along the last axis, with location 0 and scale 1.

    Both are NaN for a set whose likelihood has no maximum: one that holds a 0 or a 1, or has no spread.
    """
    x = np.asarray(values, dtype=float)
    if x.ndim == 0 or x.shape[-1] < 2 or not np.all((x >= 0) & (x <= 1)):
        raise InputError("A Beta fit needs two or more values, all from 0 to 1.")
    with np.errstate(divide="ignore"):
        return solve_beta(np.log(x).mean(axis=-1), np.log1p(-x).mean(axis=-1))


def solve_beta(mean_ln_x: Floats, mean_ln_rest: Floats) -> tuple[Floats, Floats]:
    """The same fit from its sufficient statistics, the means of ln(x) and ln(1 - x)."""
    means = np.stack([np.ravel(mean_ln_x), np.ravel(mean_ln_rest)])
    geometric = np.exp(means)
    spread = 1.0 - geometric.sum(axis=0)
    solved = np.full(means.shape, np.nan)
    pending = np.flatnonzero((spread > 1e-12) & np.isfinite(means).all(axis=0))
    means = means.take(pending, axis=1)
    shapes = 0.5 + 0.5 * geometric.take(pending, axis=1) / spread[pending]  # from digamma(x) ~ ln(x - 1/2)
    for _ in range(_MOST_STEPS):
        step = _newton_step(shapes, means) / shapes
        shapes *= np.where(step > 0, 1.0 + step, 1.0 / (1.0 + np.abs(step)))  # never crosses zero
        done = np.abs(step).max(axis=0) < _LAST_STEP
        solved[:, pending[done]] = shapes.compress(done, axis=1)
        pending, shapes, means = pending[~done], shapes.compress(~done, axis=1), means.compress(~done, axis=1)
        if not pending.size:
            break
    return solved[0].reshape(np.shape(mean_ln_x)), solved[1].reshape(np.shape(mean_ln_x))


def _newton_step(shapes: Floats, means: Floats) -> Floats:
    total = shapes[0] + shapes[1]
    own, shared = _trigamma(shapes), _trigamma(total)
    alone = (means - digamma(shapes) + digamma(total)) / own
    step: Floats = alone + (alone[0] + alone[1]) / (own * (1.0 / shared - 1.0 / own[0] - 1.0 / own[1]))
    return step


def _trigamma(x: Floats) -> Floats:
    """Good to 1e-5, which only sets how fast Newton's method ends. SciPy's takes most of a fit's time."""
    r = 1.0 / (x + 2.0)
    tail = r * (1.0 + r * (0.5 + r * (1.0 / 6.0 - r * r / (30.0 + 18.0 * r * r))))
    return 1.0 / (x * x) + 1.0 / ((x + 1.0) * (x + 1.0)) + tail
