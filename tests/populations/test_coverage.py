import numpy as np
import polars as pl
import pytest

import eecsql

YEAR = 365.25


@pytest.fixture(scope="module")
def results():
    return eecsql.coverage(ecc=0.4, fraction=[0.05, 0.8], step=0.05, trials=12, samples=200, workers=1)


def test_a_long_arc_is_unbiased_and_a_short_one_is_vague(results):
    short, long = (results.main.filter(coverage_fraction=fraction) for fraction in (0.05, 0.8))
    assert short["ecc_width"].min() > 0.3 and long["ecc_width"].max() < 0.005
    assert (long["ecc_bias"].abs() < 4 * long["ecc_bias_err"]).all()
    held = long.select("ecc_held", "period_held", "inc_held", "tp_held").to_numpy()
    assert held.mean() == pytest.approx(0.68, abs=0.22)
    assert (long["all_held"].to_numpy() <= held.min(axis=1)).all()


def test_the_rates_are_those_of_the_trials(results):
    trials = results.coverage_trials.join(results.coverage_parameters, on="fit_id")
    joint = trials.group_by("prior", "coverage_fraction", "trial").agg(pl.all("held"))
    expected = joint.group_by("prior", "coverage_fraction").agg(pl.mean("held"))
    both = results.main.join(expected, on=["prior", "coverage_fraction"])
    assert both["all_held"].to_list() == pytest.approx(both["held"].to_list())
    assert both["trials"].to_list() == [12] * 4


def test_a_trial_is_the_same_whatever_else_is_asked(results):
    alone = eecsql.coverage(
        ecc=0.4, fraction=0.8, step=0.05, prior="observable", trials=2, samples=200, workers=1
    )
    ids = results.coverage_trials.filter(pl.col("trial") < 2, prior="observable", coverage_fraction=0.8)[
        "fit_id"
    ]
    among = results.coverage_parameters.filter(pl.col("fit_id").is_in(ids.implode()))
    assert among.drop("fit_id").equals(alone.coverage_parameters.drop("fit_id"))


@pytest.mark.parametrize("phase", [0.001, 0.5, 0.9])
def test_a_periastron_date_is_not_split_between_passages(phase):
    phases = np.random.default_rng(0).normal(phase, 0.02, 2000)
    elements = {"fit_id": 0, "ecc": 0.5, "period_yr": 100.0, "inc_deg": 60.0}
    draws = pl.DataFrame({"tp_mjd": (phases - phases.round()) * 100 * YEAR}).with_columns(**elements)
    truths = pl.DataFrame({**elements, "tp_mjd": (phase + 3) * 100 * YEAR, "mean_epoch_mjd": 0.0})
    row = eecsql.sql(
        "from coverage_intervals(draws, truths) where parameter = 'tp_yr'", draws=draws, truths=truths
    )
    assert row["held"][0] and row["hi"][0] - row["lo"][0] == pytest.approx(4, rel=0.1)


def test_figures(results):
    assert list(eecsql.plot(results)) == ["coverage_5_percent", "coverage_80_percent", "coverage_trend"]


@pytest.mark.parametrize(
    "options",
    [
        {"ecc": 1},
        {"fraction": 0},
        {"prior": "flat"},
        {"trials": 10**6},
        {"step": 1e-9},
        {"error": 0},
        {"period": 1e6},
    ],
)
def test_bad_options(options):
    with pytest.raises(eecsql.InputError):
        eecsql.coverage(**options)
