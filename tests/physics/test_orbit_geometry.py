import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eecsql import InputError
from eecsql.physics.constants import GM_SUN
from eecsql.physics.elementary import wrap
from eecsql.physics.kepler import anomaly, solve_kepler
from eecsql.physics.sky import elements, in_plane_position, in_plane_velocity, project, thiele_innes

EDGES = (Path(__file__).parents[1] / "data/inputs/08_kepler.csv").read_text().splitlines()


@pytest.mark.parametrize(("mean", "ecc", "expected"), list(csv.reader(EDGES))[1:])
def test_kepler_at_its_edges(mean, ecc, expected):
    if expected == "error":
        with pytest.raises(InputError):
            solve_kepler(float(mean), float(ecc))
    else:
        assert abs(wrap(solve_kepler(float(mean), float(ecc)) - float(expected))) < 1e-9


def test_kepler_inverts_the_easy_direction():
    eccentric = np.concatenate([np.linspace(-10, 10, 2001), np.logspace(-8, 0, 200), [np.pi, -np.pi]])[
        :, None
    ]
    e = np.concatenate([np.linspace(0, 0.99, 100), 1 - np.logspace(-6, -2, 20)])
    mean = eccentric - e * np.sin(eccentric)
    solved = solve_kepler(mean, e)
    assert np.abs(solved - e * np.sin(solved) - mean).max() < 4e-15
    assert np.abs(solved - eccentric).max() < 1e-9


def test_projection_follows_the_stated_convention_and_inverts():
    rng = np.random.default_rng(1)
    a, e, mass = rng.uniform(0.1, 50, 500), rng.uniform(0.01, 0.95, 500), rng.uniform(0.3, 2, 500)
    inc, (aop, node, mean) = rng.uniform(0.01, 3.13, 500), rng.uniform(-3.14, 3.14, (3, 500))
    eccentric, s, c = anomaly(mean, e)
    axes = thiele_innes(inc, aop, node)
    position = a * project(*in_plane_position(e, s, c), axes)
    velocity = np.sqrt(GM_SUN * mass / a) * project(*in_plane_velocity(e, s, c), axes)

    latitude = aop + 2 * np.arctan(np.sqrt((1 + e) / (1 - e)) * np.tan(eccentric / 2))
    r, k = a * (1 - e * np.cos(eccentric)), np.sqrt(GM_SUN * mass / (a * (1 - e * e))) * np.sin(inc)
    east = r * (np.cos(latitude) * np.sin(node) + np.sin(latitude) * np.cos(node) * np.cos(inc))
    north = r * (np.cos(latitude) * np.cos(node) - np.sin(latitude) * np.sin(node) * np.cos(inc))
    assert_allclose(position[:2], [east, north], atol=1e-11)
    assert_allclose(velocity[2], k * (np.cos(latitude) + e * np.cos(aop)), atol=1e-13)
    assert_allclose(elements(position, velocity, mass), [a, e, inc, aop, node, mean], atol=1e-9)
