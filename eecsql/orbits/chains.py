"""Many Metropolis chains that step side by side and share nothing but a fixed proposal."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from eecsql.jit import Floats, Ints
from eecsql.orbits import coordinates as at
from eecsql.orbits.likelihood import ECC
from eecsql.orbits.mixture import FREEDOM, Mixture
from eecsql.orbits.model import Model
from eecsql.orbits.starts import Tether, launch


class Chains:
    """The target is prior x tether at `heat` 0, and the posterior at 1.

    A step is either a fresh draw from the mixture, which can land in any mode, or a Crank-Nicolson step within
    the chain's own component, which walks where the mixture fits badly. Both leave the mixture unchanged, so
    both are accepted on the ratio of target to mixture.
    """

    def __init__(self, model: Model, tether: Tether, points: Floats, rng: np.random.Generator) -> None:
        self.model, self._tether, self._rng = model, tether, rng
        self.points, self.heat, self._steps = np.ascontiguousarray(points), 0.0, 0
        self.log_cold, self.log_gain = self._densities(points)
        self.jump_rate = 0.0  # the share of fresh draws accepted in the last step
        self.log_weights = np.empty(0)  # their ratio of target to mixture

    def _densities(self, points: Floats) -> tuple[Floats, Floats]:
        """ln of the target at heat 0, and what heat 1 adds to it."""
        log_prior, log_likelihood = self.model.folded(points)
        log_tether = self._tether.log_density(points)
        return log_prior + log_tether, log_likelihood - log_tether

    @property
    def count(self) -> int:
        return self.log_gain.size

    @property
    def log_target(self) -> Floats:
        return self.log_cold + self.heat * self.log_gain

    @property
    def typical_log_weight(self) -> float:
        """The chains' median ln(target / mixture)."""
        return float(np.median(self.log_target - self.log_mixture))

    def keep(self, chains: Ints) -> None:
        """Go on with these chains, some perhaps several times. `propose_from` must follow."""
        self.points = np.ascontiguousarray(self.points[:, chains])
        self.log_cold, self.log_gain = self.log_cold[chains], self.log_gain[chains]

    def propose_from(self, mixture: Mixture) -> None:
        """Use this proposal from now on."""
        self.mixture = mixture
        self._walking_share = min(max(0.6 - 2.0 * self.jump_rate, 0.15), 0.6)
        self.log_mixture, self._label, self._scale, self._normal = self._latents(self.points)

    def _latents(self, points: Floats) -> tuple[Floats, Ints, Floats, Floats]:
        """ln mixture, and a draw of the component, Student scale and normal deviates that gave each point."""
        log_mixture, label, images = self.mixture.assign(points, self._rng)
        deviates = self.mixture.deviates(label, images)
        spread = self._rng.chisquare(FREEDOM + len(deviates), label.size)
        scale = np.sqrt((FREEDOM + (deviates * deviates).sum(axis=0)) / spread)
        return log_mixture, label, scale, deviates / scale

    def step(self) -> Ints:
        """Move every chain once, and return those that moved."""
        rng, count = self._rng, self.count
        self._steps += 1
        if self._steps % 4 == 0:
            self._reshape()
        walking = rng.random(count) < self._walking_share
        stride = np.where(walking, 0.05 + 0.95 * rng.random(count) ** 2, 1.0)
        label = np.where(walking, self._label, self.mixture.pick(count, rng))
        scale = np.where(walking, self._scale, np.sqrt(FREEDOM / rng.chisquare(FREEDOM, count)))
        normal = (
            stride * rng.standard_normal(self.points.shape) + np.sqrt(1.0 - stride * stride) * self._normal
        )

        points = self.mixture.place(label, scale * normal)
        log_cold, log_gain = self._densities(points)
        log_mixture = self.mixture.log_density(points)
        log_weights = log_cold + self.heat * log_gain - log_mixture
        accepted = log_weights - (self.log_target - self.log_mixture) > -rng.standard_exponential(count)

        self.log_weights, self.jump_rate = log_weights[~walking], float(accepted[~walking].mean())
        for held, proposed in zip(
            self._state(), (points, log_cold, log_gain, log_mixture, label, scale, normal), strict=True
        ):
            np.putmask(held, np.broadcast_to(accepted, held.shape), proposed)
        return np.flatnonzero(accepted)

    def _state(self) -> tuple[NDArray[Any], ...]:
        return (
            self.points,
            self.log_cold,
            self.log_gain,
            self.log_mixture,
            self._label,
            self._scale,
            self._normal,
        )

    def _reshape(self) -> None:
        """Offer the rounder orbits a new eccentricity and phase, at the same place and in the same plane.

        In these coordinates the prior has a spike at e = 0, which no mixture follows and where chains would stick.
        """
        rng, model = self._rng, self.model
        lowest, highest = model.prior.range_of("ecc")
        ceiling = lowest + (highest - lowest) * 10.0 ** rng.uniform(-2.0, 0.0)
        states, log_volume = model.states(self.points)
        before = model.orbits(states)
        chosen = np.flatnonzero(before[ECC] < ceiling)
        states = states.take(chosen, axis=1)
        launch(states, rng.uniform(lowest, ceiling, chosen.size), rng.uniform(-np.pi, np.pi, chosen.size))
        points = model.points(states, self.points[model.free.size :, chosen])
        after, (log_cold, log_gain) = model.orbits(states), self._densities(points)
        # The offer follows the uniform prior, so that prior's density comes out of the ratio.
        volume = (before[at.LOG_PRIOR] + log_volume)[chosen] - after[at.LOG_PRIOR] - model.states(points)[1]
        log_ratio = log_cold + self.heat * log_gain - self.log_target[chosen] + volume
        accepted = np.flatnonzero(log_ratio > -rng.standard_exponential(chosen.size))
        points = points.take(accepted, axis=1)
        proposed = points, log_cold[accepted], log_gain[accepted], *self._latents(points)
        for held, new in zip(self._state(), proposed, strict=True):
            held[..., chosen[accepted]] = new

    def scout(self, count: int) -> tuple[Floats, Floats, Floats]:
        """Fresh draws that no chain takes: those inside the prior, ln target, and ln(target / mixture)."""
        scale = np.sqrt(FREEDOM / self._rng.chisquare(FREEDOM, count))
        normal = self._rng.standard_normal((self.model.size, count))
        points = self.mixture.place(self.mixture.pick(count, self._rng), scale * normal)
        log_cold, log_gain = self._densities(points)
        inside = np.isfinite(log_cold)
        points, log_target = (
            np.ascontiguousarray(points[:, inside]),
            (log_cold + self.heat * log_gain)[inside],
        )
        return points, log_target, log_target - self.mixture.log_density(points)
