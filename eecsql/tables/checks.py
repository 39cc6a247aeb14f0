"""Checks of single option values, worded alike in every command."""

import math
import os
import reprlib
from numbers import Integral, Real
from pathlib import Path

from eecsql.errors import InputError


def check_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf, *, exclusive: bool = False
) -> float:
    """`value` if it is a finite number from `low` to `high`; with `exclusive`, `low` itself is refused."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high and not (exclusive and number == low):
            return number
    raise InputError(f"{name} must be a finite number{_bounds(low, high, exclusive)}, not {value!r}.")


def check_count(name: str, value: object, low: int = 1, high: float = math.inf) -> int:
    """`value` if it is a whole number from `low` to `high`."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if whole and not isinstance(value, bool) and low <= (count := int(value)) <= high:  # type: ignore[call-overload]
        return int(count)
    raise InputError(f"{name} must be a whole number{_bounds(low, high)}, not {value!r}.")


def check_path(name: str, value: object) -> Path:
    """`value` as a path on this machine, with ~ expanded."""
    text = os.fspath(value) if isinstance(value, str | os.PathLike) else ""
    if not text or "\0" in text or "://" in text:
        raise InputError(f"{name} must be a path on this machine, not {reprlib.repr(value)}.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises on a file called ~draft)


def _bounds(low: float, high: float, exclusive: bool = False) -> str:
    limits = {"above" if exclusive else "at least": low, "at most": high}
    stated = " and ".join(f"{word} {limit:,.12g}" for word, limit in limits.items() if math.isfinite(limit))
    return f", {stated}" if stated else ""
