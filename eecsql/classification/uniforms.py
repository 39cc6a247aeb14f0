"""The uniform numbers behind each draw, and two ways of spending them where the weight turns out to be.

Numbers are a hash of the target's key and the draw's number, so a target's result depends on nothing else.
A pilot run reshapes single numbers in bins. Where that is not enough, a fitted mixture moves several at once.
Both put their own density into the weights, so neither can bias a result.
"""

import math
from typing import Any

import numpy as np

from eecsql.classification.layout import BINS, BLOCK, LEARNT, SLOTS
from eecsql.jit import inline, routine
from eecsql.physics.constants import TWO_PI
from eecsql.physics.elementary import atan2, clip, exp, log, sincos

DEGREES_OF_FREEDOM = 6  # of the mixture's components
_LOGISTIC = 1.7  # makes the logistic curve nearly a unit normal's distribution function
_STREAMS = 128  # numbers set aside for each draw; the mixture takes the upper half
_FLOOR = 1  # slots that every bin keeps, however empty it looked
_UNMOVED = 24


@routine
def fill(row: Any, key: Any, block: int, stream: int) -> None:
    """A block of numbers inside (0, 1), by the SplitMix64 generator (Steele et al. 2014)."""
    start = np.uint64((block * _STREAMS + stream) * BLOCK)
    for i in range(BLOCK):
        z = key + (start + np.uint64(i)) * np.uint64(0x9E3779B97F4A7C15)
        z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        row[i] = (np.int32(z >> np.uint64(33)) + 0.5) * 2.0**-31


@routine
def forget(s: Any) -> None:
    """Start a new target with even bins."""
    for k in range(LEARNT):
        s.reshaped[k] = False


@routine
def reshape(s: Any) -> None:
    """Move each learnt number into a bin picked by its share of the slots.

    The first few draws of a block stay as they are, which bounds the weight of whatever the pilot overlooked.
    """
    for i in range(BLOCK):
        s.scale[i] = 1.0
    for k in range(LEARNT):
        if s.reshaped[k]:
            for i in range(_UNMOVED):
                s.scale[i] *= s.bin_density[k, np.uint32(s.u[k, i] * BINS)]
            for i in range(_UNMOVED, BLOCK):
                scaled = s.u[k, i] * SLOTS
                slot = np.uint32(scaled)
                chosen = s.slot_bin[k, slot]
                s.u[k, i] = (chosen + (scaled - slot)) * (1.0 / BINS)
                s.scale[i] *= s.bin_density[k, chosen]
    for i in range(BLOCK):
        s.ratio[i] *= BLOCK / (_UNMOVED + (BLOCK - _UNMOVED) * s.scale[i])


@routine
def tally(s: Any, weights: Any) -> None:
    """Add a block's weights to the bins of its numbers."""
    for i in range(BLOCK):
        if weights[i] > 0.0:
            for k in range(LEARNT):
                s.tally[k, np.uint32(s.u[k, i] * BINS)] += weights[i]


@routine
def learn(s: Any, mixture: Any, total: float, ess: float) -> None:
    """Share out the slots as the tallies suggest, shrunk toward even by how far they could be noise."""
    for k in range(LEARNT):
        unevenness = 1e-9
        for b in range(BINS):
            unevenness += (s.tally[k, b] * BINS / total - 1.0) ** 2 / BINS
        trust = 1.0 - 1.5 * BINS / (unevenness * ess)
        s.reshaped[k] = trust * unevenness > 0.1
        if s.reshaped[k]:
            share, slot = 0.0, 0
            for b in range(BINS):
                share += trust * s.tally[k, b] / total + (1.0 - trust) / BINS
                end = _FLOOR * (b + 1) + int(share * (SLOTS - _FLOOR * BINS) + 0.5)
                s.bin_density[k, b] = BINS * (end - slot) / SLOTS
                while slot < end:
                    s.slot_bin[k, slot] = b
                    slot += 1
    for d in range(mixture.dimensions):
        if mixture.uniforms[d] < LEARNT:
            s.reshaped[mixture.uniforms[d]] = False


@routine
def steer(s: Any, mixture: Any, key: Any, block: int) -> None:
    """Replace the mixture's numbers by draws from it. `steering` is ln of the even density over its own."""
    _draw_stretched(s, mixture, key, block)
    dimensions = mixture.dimensions
    for i in range(BLOCK):
        s.steering[i] = 1e-300
    for c in range(mixture.components):
        for i in range(BLOCK):
            s.pull[i] = 1.0
        for d in range(dimensions):
            mean = mixture.mean[c, d]
            for i in range(BLOCK):
                s.noise[d, i] = s.stretched[d, i] - mean
                s.scale[i] = 0.0
            for k in range(d + 1):
                factor = mixture.inverse_root[c, d, k]
                for i in range(BLOCK):
                    s.scale[i] += factor * s.noise[k, i]
            for i in range(BLOCK):
                s.pull[i] += s.scale[i] * s.scale[i] * (1.0 / DEGREES_OF_FREEDOM)
        ln_peak, power = mixture.ln_peak[c], -0.5 * (DEGREES_OF_FREEDOM + dimensions)
        for i in range(BLOCK):
            s.steering[i] += exp(ln_peak + power * log(s.pull[i]))

    # The first two, eccentricity and phase, are polar coordinates: a near-circular orbit is then a blob.
    for i in range(BLOCK):
        x, y = s.stretched[0, i], s.stretched[1, i]
        s.u[0, i] = _inside(1.0 - exp(-0.5 * (x * x + y * y)))
        s.u[1, i] = _inside(0.5 + atan2(y, x) * (1.0 / TWO_PI))
        s.steering[i] = -0.5 * (x * x + y * y) - log(TWO_PI * s.steering[i])
    for d in range(2, dimensions):
        k = mixture.uniforms[d]
        for i in range(BLOCK):
            u = 1.0 / (1.0 + exp(-_LOGISTIC * s.stretched[d, i]))
            s.u[k, i] = _inside(u)
            s.steering[i] += log(_LOGISTIC * u * (1.0 - u))


@inline
def _inside(u: float) -> float:
    return clip(u, 1e-15, 1.0 - 1e-15)


@routine
def _draw_stretched(s: Any, mixture: Any, key: Any, block: int) -> None:
    """Student-t draws: normals by Box and Muller's method, over the root of a chi-square."""
    stream, dimensions = _STREAMS // 2, mixture.dimensions
    for i in range(BLOCK):
        s.scale[i] = 1.0
    for k in range(DEGREES_OF_FREEDOM // 2):
        fill(s.pull, key, block, stream + 1 + k)
        for i in range(BLOCK):
            s.scale[i] *= s.pull[i]
    for d in range(0, dimensions, 2):
        fill(s.pull, key, block, stream + 8 + d)
        fill(s.cap, key, block, stream + 9 + d)
        for i in range(BLOCK):
            radius = math.sqrt(DEGREES_OF_FREEDOM * log(s.pull[i]) / log(s.scale[i]))
            sine, cosine = sincos(TWO_PI * s.cap[i])
            s.noise[d, i], s.noise[d + 1, i] = radius * sine, radius * cosine
    fill(s.pull, key, block, stream)
    for i in range(BLOCK):
        c, left = 0, s.pull[i] - mixture.share[0]
        while left > 0.0 and c + 1 < mixture.components:
            c += 1
            left -= mixture.share[c]
        for d in range(dimensions):
            x = mixture.mean[c, d]
            for k in range(d + 1):
                x += mixture.root[c, d, k] * s.noise[k, i]
            s.stretched[d, i] = x
