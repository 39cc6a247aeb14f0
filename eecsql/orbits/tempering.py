"""Carry a population of chains from the prior to the posterior, learning a proposal on the way.

This is sequential Monte Carlo. Coming from outside, the population reaches the far ends of a broad posterior;
narrow peaks that it could step over are found beforehand and offered as proposals at every stage.
"""

import time
from dataclasses import replace

import numpy as np

from eecsql.jit import Floats, Ints
from eecsql.orbits.chains import Chains
from eecsql.orbits.charts import principal
from eecsql.orbits.mixture import Mixture, features
from eecsql.orbits.model import Model
from eecsql.orbits.modes import RIVAL_COST, Mode, descend, laplace_mixture, peaks_above
from eecsql.orbits.starts import Tether, effective_count, prior_points, resample

_SURVIVING_SHARE = 0.5  # the effective share of the population that each rise in heat leaves
_GOOD_JUMP_RATE = 0.65
_MAX_STAGES = 400
_SCOUTS = 96


def temper(model: Model, modes: list[Mode], count: int, rng: np.random.Generator, deadline: float) -> Chains:
    """`count` chains at the posterior, or short of it if `time.monotonic()` passes the deadline."""
    tether = Tether(model)
    chains = Chains(model, tether, prior_points(model, tether, count, rng), rng)
    learner = _Learner(chains, modes, rng)
    learner.relax()
    trail: list[Floats] = []
    while chains.heat < 1.0 and len(trail) < _MAX_STAGES and time.monotonic() < deadline:
        trail.append(chains.points[:, rng.integers(count, size=_SCOUTS)])
        rise = _next_rise(chains.log_gain, 1.0 - chains.heat)
        chains.keep(resample(rise * chains.log_gain, count, rng))
        chains.heat = min(1.0, chains.heat + rise) if rise < 1.0 - chains.heat else 1.0
        learner.relax()
    if chains.heat == 1.0:
        learner.settle(deadline)
        if (lost := _lost_peaks(chains, np.hstack(trail), rng)).size:
            learner.modes = peaks_above(model, lost, modes)
            learner.settle(deadline)
    return chains


def _lost_peaks(chains: Chains, trail: Floats, rng: np.random.Generator) -> Floats:
    """Good peaks that the proposal misses, sought above places where chains have been.

    A mode can die out at middling heat and still matter at the end.
    """
    model = chains.model
    count = min(_SCOUTS * chains.count // 2048, max(16, 20_000 // model.measurements.size))
    points, cost = descend(model, trail[:, rng.integers(trail.shape[1], size=count)])
    folded = principal(points, model.chart.turn)
    excess = sum(model.folded(folded)) - chains.mixture.log_density(folded) - chains.typical_log_weight
    lost = np.flatnonzero((excess > 5.0) & (cost < cost.min() + RIVAL_COST))
    return points[:, lost[np.argsort(cost[lost])[: count // 8]]]


def _next_rise(log_gain: Floats, most: float) -> float:
    low, high = np.log(most) - 60.0, np.log(most)
    wanted = _SURVIVING_SHARE * log_gain.size
    if effective_count(most * log_gain) >= wanted:
        return most
    for _ in range(10):
        middle = 0.5 * (low + high)
        low, high = (middle, high) if effective_count(np.exp(middle) * log_gain) >= wanted else (low, middle)
    return float(np.exp(low))


class _Learner:
    """Fits the mixture by stochastic expectation-maximisation, splitting it while it fits badly."""

    def __init__(self, chains: Chains, modes: list[Mode], rng: np.random.Generator) -> None:
        self._chains, self.modes, self._rng = chains, modes, rng
        self._fewest = 3 * len(features(chains.model.size)[0])  # points for one component
        self._learnt = self._whole = _one_component(*self._population()[:2], chains.model.chart.turn)

    def relax(self) -> None:
        """Refit, then step until most chains have moved; twice over."""
        for _ in range(2):
            self._refit(*self._population()[:2])
            stayed = np.ones(self._chains.count, bool)
            for _ in range(6):
                stayed[self._chains.step()] = False
                if stayed.mean() < 0.4:
                    break

    def settle(self, deadline: float) -> None:
        """Relax until the population stops drifting, and then perfect the proposal."""
        for _ in range(_MAX_STAGES):
            before = self._chains.log_target
            if time.monotonic() > deadline:
                return
            self.relax()
            if abs(self._chains.log_target.mean() - before.mean()) < 2.0 * before.std() * np.sqrt(
                2.0 / before.size
            ):
                break
        self._polish()

    def _polish(self) -> None:
        """Refit to a growing pool of weighted fresh draws, stressing those where the mixture falls short.

        A mixture fitted to the chains alone hugs them, and is too thin in the tails.
        """
        chains, pool = self._chains, [self._population()]
        for _ in range(4):
            points, log_target, log_weight = chains.scout(2 * chains.count)
            typical = chains.typical_log_weight
            weight = np.exp(np.minimum(log_weight - typical, 3.0))
            kept = np.flatnonzero(0.5 * self._rng.random(weight.size) < weight)
            pool.append((points.take(kept, axis=1), np.maximum(weight[kept], 0.5), log_target[kept]))
            points, weight, log_target = (np.hstack(part) for part in zip(*pool, strict=True))
            shortfall = log_target - chains.mixture.log_density(points) - typical
            self._refit(points, weight * np.exp(0.5 * np.clip(shortfall, 0.0, 4.0)))
            chains.step()

    def _population(self) -> tuple[Floats, Floats, Floats]:
        """The chains' different points, how many chains hold each, and ln target there."""
        _, first, count = np.unique(self._chains.points[1], return_index=True, return_counts=True)
        return self._chains.points.take(first, axis=1), count.astype(float), self._chains.log_target[first]

    def _refit(self, points: Floats, weight: Floats) -> None:
        old = self._proposal()
        _, label, images = old.assign(points, self._rng)
        if self._chains.jump_rate < _GOOD_JUMP_RATE:
            old, label = self._split(old, images, label)
        share, squares = (np.bincount(label, weight**power, old.weight.size) for power in (1, 2))
        distinct = share**2 / (squares + 1e-300)
        large = distinct >= self._fewest
        fitted = Mixture.fitted(
            images, weight, np.where(large, np.cumsum(large) - 1, -1)[label], distinct[large], old.turn
        )
        # A component with too few points for a fit keeps its shape, so that a faint mode stays in reach.
        small = np.flatnonzero((~large & (distinct > 2))[: self._learnt.weight.size])
        learnt = fitted + self._learnt.only(small, share[small].astype(float))
        self._whole = _one_component(points, weight, old.turn)
        # Light components get more than their share: they hold the tails.
        self._learnt = replace(learnt, weight=learnt.weight**0.8) if learnt.weight.size else self._whole
        self._chains.propose_from(self._proposal())

    def _proposal(self) -> Mixture:
        """The learnt components, one that spans them all, and the peaks."""
        total = self._learnt.weight.sum()
        proposal = self._learnt.widened(1.15) + replace(self._whole, weight=np.array([0.08 * total])).widened(
            1.3
        )
        return (
            proposal + laplace_mixture(self.modes, self._chains.heat, 0.1 * total, proposal.turn)
            if self.modes
            else proposal
        )

    def _split(self, mixture: Mixture, points: Floats, label: Ints) -> tuple[Mixture, Ints]:
        """Halve the crowded components, mostly across one of the two loosest coordinates."""
        count, most = mixture.weight.size, 7 * self._fewest * max(1.0, 0.5 * label.size / self._chains.count)
        crowded = np.bincount(label, minlength=count) >= most
        axis = self._rng.integers(np.where(self._rng.random(count) < 0.6, 2, len(points)))
        side = mixture.deviates(label, points)[axis[label], np.arange(label.size)] > 0.0
        label = np.where(crowded[label] & side, count + (np.cumsum(crowded) - 1)[label], label)
        return mixture + mixture.only(np.flatnonzero(crowded), mixture.weight[crowded]), label


def _one_component(points: Floats, weight: Floats, turn: float) -> Mixture:
    return Mixture.fitted(points, weight, np.zeros(weight.size, np.int64), np.array([1e9]), turn)
