"""One orbit in three dimensions, for the whole package.

Vectors are (east, north, away): companion minus star, with the third axis along the line of sight, so that
its velocity is the radial velocity. `aop` is the companion's argument of periastron, and `node` the position
angle at which it recedes. Angles are in radians.
"""

import numpy as np

from eecsql.jit import inline
from eecsql.physics.constants import GM_SUN
from eecsql.physics.elementary import Real, atan2, sincos, wrap


@inline
def on_sky(
    along: Real, across: Real, sin_inc: Real, cos_inc: Real, sin_node: Real, cos_node: Real
) -> tuple[Real, Real, Real]:
    """A vector in the orbit's plane, given along and across the line of nodes, as (east, north, away)."""
    foreshortened = across * cos_inc
    return (
        along * sin_node + foreshortened * cos_node,
        along * cos_node - foreshortened * sin_node,
        across * sin_inc,
    )


@inline
def thiele_innes(inc: Real, aop: Real, node: Real) -> tuple[tuple[Real, Real, Real], tuple[Real, Real, Real]]:
    """Unit vectors toward periastron and a quarter turn ahead: the constants (B, A, C) and (G, F, H)."""
    sin_inc, cos_inc = sincos(inc)
    sin_aop, cos_aop = sincos(aop)
    sin_node, cos_node = sincos(node)
    return (
        on_sky(cos_aop, sin_aop, sin_inc, cos_inc, sin_node, cos_node),
        on_sky(-sin_aop, cos_aop, sin_inc, cos_inc, sin_node, cos_node),
    )


@inline
def in_plane_position(e: Real, sin_anomaly: Real, cos_anomaly: Real) -> tuple[Real, Real]:
    """X and Y at an eccentric anomaly, in units of the semi-major axis."""
    return cos_anomaly - e, np.sqrt(1.0 - e * e) * sin_anomaly


@inline
def in_plane_velocity(e: Real, sin_anomaly: Real, cos_anomaly: Real) -> tuple[Real, Real]:
    """Vx and Vy at an eccentric anomaly, in units of sqrt(GM / a)."""
    rate = 1.0 / (1.0 - e * cos_anomaly)
    return -sin_anomaly * rate, np.sqrt(1.0 - e * e) * cos_anomaly * rate


@inline
def project(
    x: Real, y: Real, axes: tuple[tuple[Real, Real, Real], tuple[Real, Real, Real]]
) -> tuple[Real, Real, Real]:
    """A position or velocity in the orbit's plane as (east, north, away), given `thiele_innes`."""
    p, q = axes
    return x * p[0] + y * q[0], x * p[1] + y * q[1], x * p[2] + y * q[2]


@inline
def orientation(toward: tuple[Real, Real, Real], ahead: tuple[Real, Real, Real]) -> tuple[Real, Real, Real]:
    """(inc, angle from the node to `toward`, node) of the plane in which `toward` turns to `ahead`."""
    (east, north, away), (v_east, v_north, v_away) = toward, ahead
    # The plane's normal; (north, east, away) is right-handed.
    h_north, h_east = east * v_away - away * v_east, away * v_north - north * v_away
    h_away = north * v_east - east * v_north
    inc, node = atan2(np.sqrt(h_north * h_north + h_east * h_east), h_away), atan2(h_north, -h_east)
    sin_inc, cos_inc = sincos(inc)
    sin_node, cos_node = sincos(node)
    across = (east * cos_node - north * sin_node) * cos_inc + away * sin_inc
    return inc, atan2(across, north * cos_node + east * sin_node), node


@inline
def elements(
    position_au: tuple[Real, Real, Real], velocity_au_day: tuple[Real, Real, Real], mass_msun: Real
) -> tuple[Real, Real, Real, Real, Real, Real]:
    """(a in au, e, inc, aop, node, mean anomaly) of a bound state. The last three run from -pi to pi."""
    (east, north, away), (v_east, v_north, v_away) = position_au, velocity_au_day
    gm = GM_SUN * mass_msun
    r = np.sqrt(east * east + north * north + away * away)
    sma = 1.0 / (2.0 / r - (v_east * v_east + v_north * v_north + v_away * v_away) / gm)
    e_cos = 1.0 - r / sma
    e_sin = (east * v_east + north * v_north + away * v_away) / np.sqrt(gm * sma)
    e, eccentric = np.sqrt(e_cos * e_cos + e_sin * e_sin), atan2(e_sin, e_cos)
    sin_anomaly, cos_anomaly = sincos(eccentric)
    x, y = in_plane_position(e, sin_anomaly, cos_anomaly)
    inc, latitude, node = orientation(position_au, velocity_au_day)
    return sma, e, inc, wrap(latitude - atan2(y, x)), node, eccentric - e_sin
