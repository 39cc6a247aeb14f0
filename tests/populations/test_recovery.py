import pytest

import eecsql

# Do Ó et al. (2023), Tables 4 and 5: alpha, its upper and lower errors, and the same for beta.
TABLES = {
    ("kipping2013", 10): (1.00, 0.60, 0.32, 3.65, 2.70, 1.37),
    ("kipping2013", 20): (0.93, 0.34, 0.22, 3.31, 1.46, 0.93),
    ("kipping2013", 50): (0.89, 0.18, 0.14, 3.13, 0.79, 0.58),
    ("kipping2013", 100): (0.88, 0.12, 0.10, 3.08, 0.51, 0.42),
    ("bowler2020", 10): (1.10, 0.69, 0.37, 1.53, 1.02, 0.54),
    ("bowler2020", 20): (1.02, 0.38, 0.25, 1.40, 0.56, 0.36),
    ("bowler2020", 50): (0.98, 0.21, 0.16, 1.34, 0.30, 0.23),
    ("bowler2020", 100): (0.96, 0.14, 0.11, 1.32, 0.20, 0.16),
}


def test_tables_4_and_5():
    results = eecsql.recovery(workers=1)
    assert results.main.height == len(TABLES)
    for row in results.main.iter_rows(named=True):
        paper = TABLES[row["population"], row["companions"]]
        for name, (median, up, down) in (("alpha", paper[:3]), ("beta", paper[3:])):
            error = row[f"{name}_mc_err"]  # the outer percentiles' are up to three times this
            assert row[name] == pytest.approx(median, abs=0.005 + 3 * error)
            assert row[f"{name}_hi"] == pytest.approx(median + up, abs=0.01 + 8 * error)
            assert row[f"{name}_lo"] == pytest.approx(median - down, abs=0.01 + 3 * error)
    assert len(eecsql.plot(results)["recovery"].axes) == 8


def test_wide_posteriors_bias_the_bootstrap_alone():
    rates = eecsql.recovery("beta:1,4", size=100, error=0.2, trials=12, workers=1).main
    bootstrap, hierarchical = rates.sort("method").iter_rows(named=True)
    assert bootstrap["beta_hi"] < 3 and bootstrap["beta_held"] == 0
    assert hierarchical["beta_lo"] < 4 < hierarchical["beta_hi"] and hierarchical["beta_held"] > 0.3


def test_failed_fits_are_counted():
    results = eecsql.recovery("beta:0.02,0.02", size=5, trials=500, workers=1)  # many draws round to 1
    assert 0 < results.main["failed_fits"][0] == results.recovery_trials["alpha"].null_count() < 500


@pytest.mark.parametrize(
    "options",
    [
        {"population": "kiping"},
        {"population": "beta:0,1"},
        {"size": 1},
        {"size": []},
        {"error": -1},
        {"trials": 0},
    ],
)
def test_bad_options(options):
    with pytest.raises(eecsql.InputError):
        eecsql.recovery(**options)
