"""Elementary functions that let a compiled loop use vector instructions.

The C library's versions work on one value at a time. Kernels get the branch-free polynomials below,
good to a few units in the last place; Python callers get NumPy's.
"""

import math
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic

from eecsql.jit import Floats, compiled_form_of, inline
from eecsql.physics.constants import TWO_PI

Real = TypeVar("Real", float, Floats)

_ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in a float's lowest bits
_HALF_PI_TAIL = 6.123233995736766e-17  # pi / 2 less its nearest float
_LN2, _LN2_TAIL = math.log(2.0), 2.3190468138462996e-17
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))

# Taylor coefficients, highest power first.
_SIN = tuple((-1.0) ** k / math.factorial(2 * k + 1) for k in range(7, 0, -1))
_COS = tuple((-1.0) ** k / math.factorial(2 * k) for k in range(8, 0, -1))
_EXP = tuple(1.0 / math.factorial(k) for k in range(12, -1, -1))
_ATANH = tuple(1.0 / (2 * k + 1) for k in range(9, -1, -1))
_ATAN = tuple((-1.0) ** k / (2 * k + 1) for k in range(10, -1, -1))
_TAN_8TH = math.tan(math.pi / 8)
_TAN_16TH, _TAN_3_16THS = math.tan(math.pi / 16), math.tan(3 * math.pi / 16)


def sincos(x: Real) -> tuple[Real, Real]:
    """The sine and the cosine."""
    return np.sin(x), np.cos(x)


def exp(x: Real) -> Real:
    """The exponential. Kernels give 0 below -708 and stop rising at 709."""
    return np.exp(x)


def log(x: Real) -> Real:
    """The natural logarithm. Kernels treat subnormal numbers as 0."""
    return np.log(x)


def atan2(y: Real, x: Real) -> Real:
    """The angle of the point (x, y), from -pi to pi."""
    return np.arctan2(y, x)


def rough_inverse_cbrt(x: Real) -> Real:
    """x^(-1/3) of a positive number; in kernels, to 1 part in 100,000."""
    return 1.0 / np.cbrt(x)


@inline
def wrap(angle: Real) -> Real:
    """The same direction, from -pi to pi."""
    return angle - TWO_PI * np.rint(angle * (1.0 / TWO_PI))


@inline
def clip(x: float, low: float, high: float) -> float:
    """x held within limits; nan stays nan."""
    return low if x < low else (high if x > high else x)


def _reinterpret(source: Any, target: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(args[0], context.get_value_type(target))

    return intrinsic(lambda _, value: (target(source), lower))


_bits = _reinterpret(types.float64, types.int64)
_float = _reinterpret(types.int64, types.float64)


@intrinsic  # type: ignore[untyped-decorator]
def _horner(_: Any, coefficients: Any, x: Any) -> Any:
    """A polynomial, written out term by term: an inner loop would stop the outer one from vectorising."""

    def lower(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        total = builder.extract_value(args[0], 0)
        for k in range(1, len(coefficients)):
            product = builder.fmul(total, args[1], flags=["contract"])
            total = builder.fadd(product, builder.extract_value(args[0], k), flags=["contract"])
        return total

    return types.float64(coefficients, types.float64), lower


@compiled_form_of(sincos)
def _sincos(x: float) -> tuple[float, float]:
    shifted = x * (2.0 / math.pi) + _ROUNDER
    quadrant, turns = _bits(shifted), shifted - _ROUNDER
    r = (x - turns * (0.5 * math.pi)) - turns * _HALF_PI_TAIL
    r2 = r * r
    s, c = r + r * r2 * _horner(_SIN, r2), 1.0 + r2 * _horner(_COS, r2)
    sine, cosine = (c if quadrant & 1 else s), (s if quadrant & 1 else c)
    return (-sine if quadrant & 2 else sine), (-cosine if (quadrant + 1) & 2 else cosine)


@compiled_form_of(exp)
def _exp(x: float) -> float:
    held = clip(x, -708.0, 709.0)
    shifted = held * (1.0 / _LN2) + _ROUNDER
    power = shifted - _ROUNDER
    value: float = _horner(_EXP, (held - power * _LN2) - power * _LN2_TAIL)
    value *= _float((_bits(shifted) + 1023) << 52)
    return 0.0 if x < -708.0 else value


@compiled_form_of(log)
def _log(x: float) -> float:
    biased = (_bits(x) - _SQRT_HALF_BITS + (1023 << 52)) >> 52
    mantissa = _float(_bits(x) - ((biased - 1023) << 52))  # from sqrt(1/2) to sqrt(2)
    power = _float(_bits(_ROUNDER) + biased) - (_ROUNDER + 1023.0)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    value: float = power * _LN2 + 2.0 * z * _horner(_ATANH, z * z)
    value = value if x < math.inf else x
    return math.nan if x < 0.0 else (-math.inf if x < 2.3e-308 else value)


@compiled_form_of(atan2)
def _atan2(y: float, x: float) -> float:
    steep = abs(y) > abs(x)
    small, large = (abs(x) if steep else abs(y)), (abs(y) if steep else abs(x))
    # Turn by 0, 22.5 or 45 degrees, so that the series sees at most 11.25.
    far, middling = small > _TAN_3_16THS * large, small > _TAN_16TH * large
    tangent = 1.0 if far else (_TAN_8TH if middling else 0.0)
    z = (small - tangent * large) / (large + tangent * small + 1e-308)
    angle: float = (math.pi / 4 if far else (math.pi / 8 if middling else 0.0)) + z * _horner(_ATAN, z * z)
    angle = 0.5 * math.pi - angle if steep else angle
    return math.copysign(math.pi - angle if x < 0.0 else angle, y)


@compiled_form_of(rough_inverse_cbrt)
def _rough_inverse_cbrt(x: float) -> float:
    # A float's bits are nearly its logarithm: a third of them, negated, starts Newton's method within 4%.
    y: float = _float((0x553EF0FF - (((_bits(x) >> 32) * 0x55555556) >> 32)) << 32)
    y *= (4.0 - x * y * y * y) * (1.0 / 3.0)
    return y * (4.0 - x * y * y * y) * (1.0 / 3.0)
