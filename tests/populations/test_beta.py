import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import eecsql


@pytest.mark.parametrize("shapes", [(0.867, 3.03), (0.2, 0.3), (40, 7), (1, 1)])
@pytest.mark.parametrize("size", [4, 21, 300])
def test_agrees_with_scipy(shapes, size):
    values = np.random.default_rng(size).beta(*shapes, (20, size))
    expected = [stats.beta.fit(row, floc=0, fscale=1)[:2] for row in values]
    np.testing.assert_allclose(np.transpose(eecsql.fit_beta(values)), expected, rtol=1e-6)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.floats(1e-9, 1 - 1e-9), min_size=2, max_size=30).filter(lambda x: np.ptp(x) > 1e-3))
def test_solves_the_likelihood_equations(values):
    alpha, beta = eecsql.fit_beta(values)
    expected = special.digamma([alpha, beta]) - special.digamma(alpha + beta)
    np.testing.assert_allclose(
        [np.log(values).mean(), np.log1p(-np.array(values)).mean()], expected, atol=1e-7
    )


def test_sets_without_a_maximum_are_nan_and_spoil_no_other():
    alpha, beta = eecsql.fit_beta([[0, 0.2, 0.5], [0.1, 0.2, 1], [0.3, 0.3, 0.3], [0.1, 0.2, 0.5]])
    assert np.isnan(alpha).tolist() == np.isnan(beta).tolist() == [True, True, True, False]


@pytest.mark.parametrize("values", [0.5, [0.5], [0.2, 1.2], [0.2, np.nan], [-0.1, 0.3]])
def test_refuses_what_is_not_a_sample(values):
    with pytest.raises(eecsql.InputError):
        eecsql.fit_beta(values)
