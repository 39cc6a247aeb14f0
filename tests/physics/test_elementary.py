import numpy as np
import pytest
from astropy import constants as c
from astropy import units as u
from numpy.testing import assert_allclose

from eecsql.jit import kernel
from eecsql.physics import constants
from eecsql.physics.elementary import atan2, exp, log, rough_inverse_cbrt, sincos


@kernel
def compiled(x, y):
    out = np.empty((6, x.size))
    for i in range(x.size):
        out[0, i], out[1, i] = sincos(x[i])
        out[2, i], out[3, i], out[4, i] = exp(x[i]), log(y[i]), atan2(x[i], y[i] - 1.0)
        out[5, i] = rough_inverse_cbrt(y[i])
    return out


def test_polynomials_match_numpy():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.uniform(-700, 700, 50_000), rng.normal(size=50_000)])
    y = np.concatenate([10 ** rng.uniform(-200, 200, 50_000), rng.uniform(0, 3, 50_000)])
    out = compiled(x, y)
    assert_allclose(out[:2], [np.sin(x), np.cos(x)], atol=2e-13, rtol=0)
    assert_allclose(out[2:5], [np.exp(x), np.log(y), np.arctan2(x, y - 1)], rtol=2e-13)
    assert_allclose(out[5], y ** (-1 / 3), rtol=2e-5)


def test_edges():
    out = compiled(np.array([-np.inf, np.nan, 0.0, 0.0]), np.array([0.0, np.nan, -1.0, np.inf]))
    np.testing.assert_array_equal(out[2], [0, np.nan, 1, 1])
    np.testing.assert_array_equal(out[3], [-np.inf, np.nan, np.nan, np.inf])
    assert out[4, 2] == np.pi


def test_constants_are_astropys():
    expected = {
        "DAYS_AT_1_AU": (2 * np.pi * np.sqrt(u.au**3 / c.GM_sun)).to_value(u.day),
        "KMS_PER_AU_DAY": (u.au / u.day).to("km/s"),
        "EARTH_RADIUS_AU": u.R_earth.to(u.au),
        "MJUP_PER_MSUN": u.M_sun.to(u.M_jup),
    }
    assert {name: getattr(constants, name) for name in expected} == pytest.approx(expected, rel=1e-12)
