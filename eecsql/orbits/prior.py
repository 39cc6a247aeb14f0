"""What a fit assumes before it sees the data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from eecsql.errors import InputError
from eecsql.tables.checks import check_number
from eecsql.tables.names import match_name

PRIORS = ("uniform", "observable")
# The widest limits that each element may be given.
WIDEST = {
    "sma_au": (1e-4, 1e6),
    "ecc": (0.0, 1.0),
    "inc_deg": (0.0, 180.0),
    "aop_deg": (-360.0, 720.0),
    "node_deg": (-360.0, 720.0),
    "period_yr": (0.0, math.inf),
    "tp_mjd": (-math.inf, math.inf),
    "companion_mass_mjup": (0.0, math.inf),
}
DEFAULT_LIMITS = {**WIDEST, "sma_au": (1e-3, 1e4), "aop_deg": (0.0, 360.0), "node_deg": (0.0, 360.0)}
CIRCULAR = ("aop_deg", "node_deg")

# Log-uniform ranges, and the width of the flat prior on a zero point, which matters only to the evidence.
MASS_RATIO = (1e-6, 1.0)
RV_JITTER_KMS = (1e-4, 1.0)
JITTER_MAS = (1e-3, 100.0)
ZERO_POINT_WIDTH_KMS = 1000.0


@dataclass(frozen=True)
class OrbitPrior:
    """Isotropic orbits of uniform phase. Mass and parallax are positive normals; an error of 0 fixes one.

    `name` picks the density in size and shape: log-uniform a with uniform e, or O'Neil et al. (2019)'s
    observable prior. `jitter` lists instruments whose astrometric errors may be too small. `plate_scale_err`
    (a fraction) and `north_angle_err_deg` give instruments a fitted calibration of that prior width.
    """

    mass_msun: float
    parallax_mas: float
    mass_err_msun: float = 0.0
    parallax_err_mas: float = 0.0
    name: str = "uniform"
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    jitter: Sequence[str] = ()
    plate_scale_err: Mapping[str, float] = field(default_factory=dict)
    north_angle_err_deg: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name not in PRIORS:
            raise InputError(f"The prior must be {' or '.join(PRIORS)}, not {self.name!r}.")
        check_number("The mass, in solar masses,", self.mass_msun, 1e-4, 1e8)
        check_number("The parallax, in mas,", self.parallax_mas, 1e-3, 1e4)
        check_number("The error of the mass", self.mass_err_msun, 0.0, 10.0 * self.mass_msun)
        check_number("The error of the parallax", self.parallax_err_mas, 0.0, self.parallax_mas)
        for instrument, width in self.plate_scale_err.items():
            check_number(
                f"The plate scale error of {instrument}, a fraction,", width, 0.0, 0.1, exclusive=True
            )
        for instrument, width in self.north_angle_err_deg.items():
            check_number(
                f"The north angle error of {instrument}, in degrees,", width, 0.0, 30.0, exclusive=True
            )

    def range_of(self, element: str) -> tuple[float, float]:
        """The limits in force. Those of an angle that cross zero, as 350 to 10, come back as 350 to 370."""
        low, high = self.limits.get(element, DEFAULT_LIMITS[element])
        return low, (high + 360.0 if high < low else high)


def checked_limits(limits: Mapping[str, tuple[float | None, float | None]]) -> dict[str, tuple[float, float]]:
    """Limits as a user gives them: an element may go without its unit, and None leaves an end as it was."""
    names = {name: name for name in WIDEST} | {name.rpartition("_")[0] or name: name for name in WIDEST}
    names |= {"a": "sma_au", "e": "ecc", "i": "inc_deg", "pan": "node_deg"}
    checked = {}
    for typed, ends in limits.items():
        element = names.get(typed) or match_name(str(typed), WIDEST, "element")
        if element in checked or not isinstance(ends, tuple | list) or len(ends) != 2:
            raise InputError(f"Give the limits on {element} once, as (low, high).")
        low, high = checked[element] = (_limit(element, ends, 0), _limit(element, ends, 1))
        if element in CIRCULAR and (abs(high - low) > 360.0 or high - low in (0.0, -360.0)):
            raise InputError(f"The limits on {element} must differ, by at most 360 degrees.")
        if element not in CIRCULAR and low >= high:
            raise InputError(
                f"The lower limit on {element} must be below the upper one, not {low:g} and {high:g}. "
                "To hold an element nearly fixed, give a narrow range."
            )
    return checked


def _limit(element: str, ends: tuple[float | None, float | None], side: int) -> float:
    if ends[side] is None or ends[side] == DEFAULT_LIMITS[element][side]:
        return DEFAULT_LIMITS[element][side]
    return check_number(f"A limit on {element}", ends[side], *WIDEST[element])
