import numpy as np
import pytest
from scipy import stats

from eecsql.populations.consistency import consistency, ks_consistency, ks_test_2d


@pytest.mark.parametrize("sigmas", [0, 0.7, 1.5, 2.5, 8])
def test_gaussians_give_the_chi_square_tail(sigmas):
    rng = np.random.default_rng(0)
    root = np.linalg.cholesky([[1, 2.7], [2.7, 9]])
    first, second = root @ rng.normal(size=(2, 2, 20_000)) / np.sqrt(2)
    found = consistency(first, second + root @ [[0.6], [0.8]] * sigmas, rng)
    assert found.value == pytest.approx(stats.chi2.sf(sigmas**2, 2), abs=0.02)
    assert found.error < 0.01


def test_a_long_tail_does_not_blur_the_peak():
    rng, shape = np.random.default_rng(1), stats.lognorm(1.2)
    draws, point = shape.rvs((2, 40_000), random_state=rng), np.array([[2.0], [0.5]])
    expected = np.mean(shape.pdf(draws).prod(axis=0) < shape.pdf(point).prod())
    assert consistency(point, draws, rng).value == pytest.approx(expected, abs=0.03)


def test_the_ks_test_rejects_equal_samples_at_about_its_stated_rate():
    rng = np.random.default_rng(2)
    values = np.array([ks_test_2d(*rng.normal(size=(2, 2, 100))) for _ in range(400)])
    assert np.mean(values < 0.1) == pytest.approx(0.1, abs=0.05)


def test_the_cross_check_tells_like_from_unlike():
    rng = np.random.default_rng(3)
    flat, also_flat, steep = np.array([[1, 1.3], [1, 1.3], [0.9, 3]])[:, :, None] * rng.uniform(
        0.8, 1.2, (3, 2, 999)
    )
    assert ks_consistency(flat, also_flat, rng).value > 0.3
    assert ks_consistency(flat, steep, rng).value < 0.001
