"""A density that can be fitted to a curved, thin posterior, and drawn from.

Each component is a Student t, bent: every coordinate is regressed on those before it and on the squares and
products of the loosest few. That follows the way precise data tie the sky motion to the unknown depth.
A point and its mirror image count as one, so a component may lie across zero depth, or across the end of
an angle's range.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np

from eecsql.jit import Floats, Ints, inline, kernel
from eecsql.orbits.charts import mirrored, nearest_turn, principal
from eecsql.orbits.coordinates import V_AWAY
from eecsql.orbits.likelihood import load
from eecsql.physics.elementary import exp, log

FREEDOM = 10.0
_LOOSE = 3
_BLOCK = 64


@cache
def features(size: int) -> tuple[Ints, Ints]:
    """The regressors in order, as pairs of factors with -1 for "none", and where each coordinate is among them.

    The first is the constant 1.
    """
    pairs, places = [(-1, -1)], []
    for row in range(size):
        places.append(len(pairs))
        pairs += [(row, other) for other in range(-1, row + 1 if row < _LOOSE else 0)]
    return np.array(pairs), np.array(places)


@dataclass(frozen=True)
class Mixture:
    """`whitening` [component, coordinate, feature] turns the features about `centre` into unit deviates."""

    weight: Floats
    centre: Floats  # [component, coordinate]
    whitening: Floats
    turn: float  # as in the chart

    @classmethod
    def fitted(cls, points: Floats, weight: Floats, label: Ints, distinct: Floats, turn: float) -> Self:
        """A component for each label from 0; -1 is ignored. `distinct` is each one's effective count."""
        pairs, places = features(points.shape[0])
        centre = np.zeros((distinct.size, points.shape[0]))
        moments = np.zeros((distinct.size, len(pairs), len(pairs)))
        _moments(np.ascontiguousarray(points.T), weight, label, pairs, centre, moments)
        count = moments[:, 0, 0].copy()
        scale = np.sqrt(np.einsum("kii->ki", moments))[:, None, :] + 1e-100
        root = np.linalg.cholesky(moments / scale / scale.mT + 1e-13 * np.eye(len(pairs)))
        # Few points lie closer to their own regression than new ones will.
        caution = np.sqrt((distinct[:, None] - places) / (distinct[:, None] + places))
        whitening = np.linalg.inv(root)[:, places] / scale * (caution * np.sqrt(count)[:, None])[:, :, None]
        return cls(count, centre, whitening, turn)

    @classmethod
    def straight(cls, weight: Floats, centre: Floats, curvature_root: Floats, turn: float) -> Self:
        """Components without a bend, whose inverse covariances are R^T R for R [component, any, coordinate]."""
        pairs, places = features(centre.shape[1])
        whitening = np.zeros((*centre.shape, len(pairs)))
        whitening[:, :, places] = np.linalg.qr(curvature_root[:, :, ::-1]).R[:, ::-1, ::-1]
        return cls(weight, centre, whitening, turn)

    def __add__(self, other: "Mixture") -> "Mixture":
        arrays = [(one.weight, one.centre, one.whitening) for one in (self, other)]
        weight, centre, whitening = map(np.concatenate, zip(*arrays, strict=True))
        return Mixture(weight, centre, whitening, self.turn)

    def only(self, components: Ints, weight: Floats) -> "Mixture":
        """Some of the components, with new weights."""
        return Mixture(weight, self.centre[components], self.whitening[components], self.turn)

    def widened(self, factor: float) -> "Mixture":
        """Wider in the first two coordinates, where the posterior's tails are."""
        scale = np.where(np.arange(self.centre.shape[1]) < 2, factor, 1.0)
        return replace(self, whitening=self.whitening / scale[:, None])

    def pick(self, count: int, rng: np.random.Generator) -> Ints:
        """Random components, by weight."""
        edges = np.cumsum(self.weight)
        return np.asarray(np.searchsorted(edges[:-1], edges[-1] * rng.random(count)))

    def place(self, label: Ints, deviates: Floats) -> Floats:
        """The points that have these deviates [coordinate, point] in these components."""
        points = np.empty_like(deviates)
        _transform(deviates, label, self.centre, self.whitening, *features(len(points)), True, points)
        if self.turn:  # a component ends half a turn from its centre
            points[V_AWAY, np.abs(points[V_AWAY] - self.centre[label, V_AWAY]) > 0.5 * self.turn] = np.nan
        return principal(points, self.turn)

    def deviates(self, label: Ints, points: Floats) -> Floats:
        """The inverse of `place`, for points as `assign` gives them."""
        deviates = np.empty_like(points)
        _transform(points, label, self.centre, self.whitening, *features(len(points)), False, deviates)
        return deviates

    def log_density(self, points: Floats) -> Floats:
        """ln of the density of each point and its mirror image together."""
        return _added(*self._evaluate(np.hstack([points, mirrored(points)]), np.empty(0))[0].reshape(2, -1))

    def assign(self, points: Floats, rng: np.random.Generator) -> tuple[Floats, Ints, Floats]:
        """`log_density`; a random component, by its share of that; and each point as that component holds it."""
        count: int = points.shape[1]
        parts, labels = self._evaluate(np.hstack([points, mirrored(points)]), rng.random(2 * count))
        flipped = rng.logistic(size=count) < parts[count:] - parts[:count]
        label, images = np.where(flipped, labels[count:], labels[:count]), mirrored(points, flipped)
        centre = self.centre[label, V_AWAY]
        images[V_AWAY] = centre + nearest_turn(images[V_AWAY] - centre, self.turn)
        return _added(parts[:count], parts[count:]), label, images

    def _evaluate(self, points: Floats, uniform: Floats) -> tuple[Floats, Ints]:
        log_density, label = np.empty(points.shape[1]), np.zeros(uniform.size, np.int64)
        arguments = self.weight, self.centre, self.whitening, *features(len(points))
        _log_density(points, *arguments, self.turn, uniform, log_density, label)
        half = 0.5 * len(points)
        norm = (
            math.lgamma(0.5 * FREEDOM + half)
            - math.lgamma(0.5 * FREEDOM)
            - half * math.log(math.pi * FREEDOM)
        )
        return log_density + (norm - math.log(self.weight.sum())), label


def _added(first: Floats, second: Floats) -> Floats:
    """`np.logaddexp`, several times faster."""
    return np.maximum(first, second) + np.log(1.0 + np.exp(-np.abs(first - second)))


@inline
def _feature(offset: Floats, pairs: Ints, index: int) -> float:
    """`offset` ends in a 1, which the index -1 finds."""
    value: float = offset[pairs[index, 0]] * offset[pairs[index, 1]]
    return value


@kernel
def _moments(
    points: Floats, weight: Floats, label: Ints, pairs: Ints, centre: Floats, moments: Floats
) -> None:
    """Each label's mean, and the lower triangle of its summed products of features about that mean."""
    size = points.shape[1]
    offset, values, count = np.empty(size + 1), np.empty(len(pairs)), np.zeros(len(centre))
    offset[size] = 1.0
    for i in range(label.size):
        if label[i] >= 0:
            count[label[i]] += weight[i]
            step = weight[i] / count[label[i]]
            for row in range(size):
                centre[label[i], row] += (points[i, row] - centre[label[i], row]) * step
    for i in range(label.size):
        k = label[i]
        if k >= 0:
            for row in range(size):
                offset[row] = points[i, row] - centre[k, row]
            for f in range(len(pairs)):
                values[f] = _feature(offset, pairs, f)
                value = weight[i] * values[f]
                for g in range(f + 1):
                    moments[k, f, g] += value * values[g]


@kernel
def _transform(
    given: Floats,
    label: Ints,
    centre: Floats,
    whitening: Floats,
    pairs: Ints,
    places: Ints,
    placing: bool,
    found: Floats,
) -> None:
    size = len(given)
    offset, values = np.empty(size + 1), np.empty(len(pairs))
    offset[size] = values[0] = 1.0
    for i in range(label.size):
        k = label[i]
        for row in range(size):
            own, earlier = places[row], 0.0
            for f in range(own):
                earlier += whitening[k, row, f] * values[f]
            if placing:
                offset[row] = (given[row, i] - earlier) / whitening[k, row, own]
                found[row, i] = centre[k, row] + offset[row]
            else:
                offset[row] = given[row, i] - centre[k, row]
                found[row, i] = earlier + whitening[k, row, own] * offset[row]
            for f in range(own, places[row + 1] if row + 1 < size else len(pairs)):
                values[f] = _feature(offset, pairs, f)


@kernel
def _log_density(
    points: Floats,
    weight: Floats,
    centre: Floats,
    whitening: Floats,
    pairs: Ints,
    places: Ints,
    turn: float,
    uniform: Floats,
    log_density: Floats,
    label: Ints,
) -> None:
    size, components = len(points), len(weight)
    height = np.empty(components)
    for k in range(components):
        height[k] = log(weight[k])
        for row in range(size):
            height[k] += log(abs(whitening[k, row, places[row]]))
    block, values = np.zeros((size, _BLOCK)), np.zeros((len(pairs) + 3, _BLOCK))
    running, deviate, distance = np.zeros((components + 1, _BLOCK)), np.empty(_BLOCK), np.empty(_BLOCK)
    power, typical = -0.5 * (FREEDOM + size), height[0]
    for start in range(0, points.shape[1], _BLOCK):
        count = min(_BLOCK, points.shape[1] - start)
        for row in range(size):
            load(block, row, points[row], start, count)
        for k in range(components):
            _fill_features(values, block, centre[k], pairs, places, turn)
            _square_distance(distance, deviate, values, whitening[k], places)
            level = height[k] - typical
            for i in range(_BLOCK):
                running[k + 1, i] = running[k, i] + exp(
                    level + power * log(1.0 + distance[i] * (1.0 / FREEDOM))
                )
        for i in range(count):
            log_density[start + i] = typical + log(running[components, i] + 1e-300)
        for i in range(count if uniform.size else 0):
            for k in range(1, components):
                label[start + i] += running[k, i] < uniform[start + i] * running[components, i]


@inline
def _fill_features(
    values: Floats, block: Floats, centre: Floats, pairs: Ints, places: Ints, turn: float
) -> None:
    for i in range(_BLOCK):
        values[0, i] = 1.0
    for f in range(1, len(pairs)):
        row, other = pairs[f, 0], pairs[f, 1]
        if other < 0:
            origin, period = centre[row], (turn if row == V_AWAY else 0.0)
            for i in range(_BLOCK):
                values[f, i] = nearest_turn(block[row, i] - origin, period)
        else:
            first, second = values[places[row]], values[places[other]]
            for i in range(_BLOCK):
                values[f, i] = first[i] * second[i]


@inline
def _square_distance(
    distance: Floats, deviate: Floats, values: Floats, whitening: Floats, places: Ints
) -> None:
    for i in range(_BLOCK):
        distance[i] = deviate[i] = 0.0
    for row in range(len(places)):
        own = places[row]
        for f in range(0, own + 1, 4):  # four features a pass, to spare loads and stores
            a, b = whitening[row, f], (whitening[row, f + 1] if f + 1 <= own else 0.0)
            c = whitening[row, f + 2] if f + 2 <= own else 0.0
            d = whitening[row, f + 3] if f + 3 <= own else 0.0
            for i in range(_BLOCK):
                deviate[i] += (
                    a * values[f, i] + b * values[f + 1, i] + c * values[f + 2, i] + d * values[f + 3, i]
                )
        for i in range(_BLOCK):
            distance[i] += deviate[i] * deviate[i]
            deviate[i] = 0.0
