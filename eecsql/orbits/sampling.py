"""Run independent chains until their draws are worth as many as were asked for."""

import math
import time
from dataclasses import dataclass

import numpy as np

from eecsql.jit import Floats
from eecsql.orbits.chains import Chains
from eecsql.orbits.diagnostics import bridge_evidence, ess_and_rhat
from eecsql.orbits.likelihood import ECC, RATE
from eecsql.orbits.model import Model
from eecsql.orbits.modes import Peaks
from eecsql.orbits.observations import Observations
from eecsql.orbits.prior import OrbitPrior
from eecsql.orbits.tempering import temper

MAX_RHAT = 1.05
# A posterior that defeats one population gets a larger one, which learns a finer proposal.
# Each attempt is (chains per coordinate, the most steps per independent draw that are worth waiting for).
_ATTEMPTS = ((256, 25.0), (1024, 200.0), (4096, math.inf))
_DRAWS_PER_SAMPLE = (1.5, 4.0)  # the fewest and the most that are kept
_MAX_STORED = 400_000


@dataclass(frozen=True)
class Draws:
    """Equally weighted points, before each is given to itself or its mirror image."""

    model: Model
    points: Floats
    ess: float
    rhat: float
    log_integral: float  # of the unnormalised posterior
    log_integral_err: float
    converged: bool


def draw(
    data: Observations, prior: OrbitPrior, samples: int, rng: np.random.Generator, time_limit_s: float
) -> Draws:
    """Draws with an effective size of `samples`, or the best that the time allows."""
    deadline = time.monotonic() + time_limit_s
    tries: list[tuple[Draws, bool]] = []
    for effort, (density, patience) in enumerate(_ATTEMPTS, start=1):
        peaks = Peaks(data, prior, effort, rng, deadline)
        # At first both charts get a chance, the likelier one first; after that, the one that did better.
        for revolving in [_best(tries)[1]] if tries else [peaks.are_revolving, not peaks.are_revolving]:
            model, modes = peaks.charted(revolving)
            chains = temper(model, modes, density * max(model.size, 8), rng, deadline)
            tries.append((_collect(chains, samples, patience, rng, deadline), revolving))
            if tries[-1][0].converged or time.monotonic() > deadline:
                return _best(tries)[0]
    return _best(tries)[0]


def _best(tries: list[tuple[Draws, bool]]) -> tuple[Draws, bool]:
    return max(tries, key=lambda attempt: (attempt[0].converged, attempt[0].ess))


def _collect(
    chains: Chains, samples: int, patience: float, rng: np.random.Generator, deadline: float
) -> Draws:
    """From here on the proposal is fixed and the chains exchange nothing, so each is a run of its own."""
    width = int(np.clip(samples // 20, 128, chains.count // 4))
    shortest, longest = (max(16, math.ceil(share * samples / width)) for share in _DRAWS_PER_SAMPLE)
    thinning = min(2.2 / max(chains.jump_rate, 0.01), 20.0)
    chains.keep(rng.choice(chains.count, width, replace=False))
    chains.propose_from(chains.mixture)
    history = _History(max(4 * longest, _MAX_STORED // width))
    target = math.ceil(shortest * thinning)
    while True:
        while history.steps < target and (history.steps < 8 or time.monotonic() < deadline):
            chains.step()
            history.add(chains)
        draws = _judge(chains, history, int(np.clip(target / thinning, shortest, longest)), samples)
        hopeless = history.steps > patience * shortest and history.steps * width > patience * draws.ess
        if draws.converged or hopeless or time.monotonic() > deadline:
            return draws
        target = math.ceil(history.steps * np.clip(1.15 * samples / max(draws.ess, 1.0), 1.25, 2.0))


class _History:
    """The chains' past at even intervals, which double whenever the store is full."""

    def __init__(self, capacity: int) -> None:
        self._capacity, self._interval, self.steps = capacity, 1, 0
        self.states: list[Floats] = []  # each: the point, ln(target / mixture), ln likelihood
        self.proposed: list[Floats] = []

    def add(self, chains: Chains) -> None:
        self.steps += 1
        if self.steps % self._interval == 0:
            self.states.append(
                np.vstack([chains.points, chains.log_target - chains.log_mixture, chains.log_gain])
            )
            self.proposed.append(chains.log_weights)
        if len(self.states) == 2 * (self._capacity // 2):
            self.states, self.proposed = self.states[1::2], self.proposed[1::2]
            self._interval *= 2

    def thinned(self, length: int) -> Floats:
        """[row, step, chain], without the first tenth."""
        steps = np.unique(
            np.linspace(len(self.states) // 10, len(self.states) - 1, length).round().astype(int)
        )
        return np.stack([self.states[step] for step in steps], axis=1)


def _judge(chains: Chains, history: _History, length: int, samples: int) -> Draws:
    states = history.thinned(length)
    points = states[:-2].reshape(chains.model.size, -1)
    if chains.heat < 1.0:  # not yet the posterior
        return Draws(chains.model, points, 0.0, math.inf, math.nan, math.nan, converged=False)
    elements = chains.model.orbits(chains.model.states(points)[0])[[RATE, ECC]].reshape(2, *states.shape[1:])
    ess, rhat = ess_and_rhat(np.concatenate([states[:-2], states[-1:], elements]))
    proposed = np.concatenate(history.proposed)
    log_integral, error = bridge_evidence(proposed, states[-2])
    # One proposal worth 2% of them all has touched a part of the posterior that the chains hardly reach.
    covered = float(np.nanmax(proposed)) - log_integral < math.log(max(300.0, 0.02 * proposed.size))
    return Draws(
        chains.model, points, ess, rhat, log_integral, error, ess >= samples and rhat <= MAX_RHAT and covered
    )
