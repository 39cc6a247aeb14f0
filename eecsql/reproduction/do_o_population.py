"""Do Ó et al. (2023): the recovery of known populations, and the population of 21 companions."""

from collections.abc import Mapping
from typing import Any

import polars as pl

import eecsql
from eecsql.populations.subsamples import WHOLE
from eecsql.reproduction.do_o_orbits import doubts
from eecsql.reproduction.findings import LEFT_OUT, UNKNOWN, Bench, Findings, Gap, Number, Plate
from eecsql.tables.names import listing
from eecsql.tables.results import Results

# Table 7: which boundary objects count as planets. Beta Pic b always does.
_PLACINGS = {
    "both_planets": "planets + HR 2562 b + beta Pic b + kappa And b",
    "hr2562_planet": "planets + HR 2562 b + beta Pic b",
    "kappa_planet": "planets + beta Pic b + kappa And b",
    "both_dwarfs": "planets + beta Pic b",
}
_CAPTIONS = {
    "members": ("Figure 1", "Each companion's eccentricity: our fits in blue, published draws in grey."),
    "population": ("Figure 3", "The draws of alpha and beta, and the distributions that they give."),
    "comparison": ("Figure 4", "The population beside two published ones."),
    "mass": ("Figure 8", "Eccentricity against mass."),
    "split_mass": (
        "Figure 9",
        "Planets against brown dwarfs, in the placings of the boundary objects with our highest and lowest P. "
        "They need not be the paper's.",
    ),
    "separation": ("Figure 10", "Eccentricity against the size of the orbit."),
    "split_separation": ("Figure 11", "Companions inside and outside 30 au."),
    "coverage": ("Figure 12", "Eccentricity against the share of the period observed, for our fits."),
    "leave_one_out": ("Section IV.1.3", "The shapes without each companion. The paper has no such figure."),
    "consistency": (
        "Figure 20",
        "How P is found, for the companion whose removal matters most here. The cross is the origin.",
    ),
}
# The relative error of a median period, from the width of the semi-major axis's 68% interval.
_PERIODS = """
    with fitted as (
        select
            100 * coverage_fraction as percent,
            sqrt(pow(sma_au, 3) / total_mass_msun) as period_yr,
            1.5 * sqrt(pi() / 2 / fit_ess) * ln(sma_hi_au / sma_lo_au) / 2 as relative_err,
            abs(row_number() over (order by period_yr) - (count(*) over () + 1) / 2) < 1 as in_middle
        from population_members
        where fit_status is not null
    )
    select
        favg(percent), sqrt(fsum(pow(percent * relative_err, 2))) / count(*), count_if(percent < 1)::int,
        median(period_yr), max(period_yr * relative_err) filter (in_middle)
    from fitted"""


def recovery(bench: Bench) -> Findings:
    """Tables 4 and 5, and Figure 2."""
    results = bench.call("recovery", eecsql.recovery)
    yield (
        f"Maximum-likelihood fits to N eccentricities from a known Beta distribution, {results.settings['trials']:,} "
        "times over."
    )
    reason = f"{UNKNOWN} The paper does not give its number of trials, and so its own Monte Carlo error."
    for row in results.recovery_rates.sort("true_alpha", "companions").iter_rows(named=True):
        yield from _shapes(f"{row['population']}_{row['companions']}", row, reason)
    yield Plate((results,), {"recovery": ("Figure 2", "Recovered distributions over the true ones.")})


def population(bench: Bench) -> Findings:
    """Section IV.1, Table 7, and Figures 1, 3, 4, 8 to 12, 20 and 21."""
    results = bench.call(
        "population",
        eecsql.population,
        method="bootstrap",
        prior="observable",
        split=["mass", "separation"],
        leave_one_out=True,
        fit_samples=bench.sizes.fit_samples,
        samples=bench.sizes.population_samples,
    )
    members = results.population_members
    fitted = members.drop_nulls("fit_status")["companion"].to_list()
    borrowed = [name for name in members["companion"] if name not in fitted]
    yield (
        f"The paper's bootstrap. {len(fitted)} companions are fitted under the observable prior, to all their rows "
        "in our catalog, which are not the paper's selection. Other authors' published draws stand in for the "
        f"{len(borrowed)} with too little astrometry: {listing(borrowed, 21)}. The errors are those of the "
        "bootstrap alone, for the posteriors as drawn."
    )
    yield from doubts(members.select("companion", "fit_status"))
    yield from doubts(results.population_fits.select("sample", "status"))
    reason = (
        f"The posteriors are not the paper's: {len(borrowed)} of {members.height} are other authors' draws, and "
        "the rest are fits to a different set of rows. Whether that is the whole cause is not known."
    )
    yield from _consistencies(results, reason)
    mean, mean_err, barely_covered, period, period_err = eecsql.sql(_PERIODS, results).row(0)
    reason = (
        f"Ours is over the {len(fitted)} companions that we can fit, not the paper's 21, and from other rows."
    )
    yield Number("mean_coverage", mean, mean_err, reason)
    yield Number("barely_covered", barely_covered, None, reason)
    yield Number("median_period", period, period_err, reason)
    yield Plate((results,), _CAPTIONS)
    yield from _corner_plots(bench, fitted)
    yield Gap(f"Figure set 21, for {listing(borrowed, 21)}", "Our catalog has too little astrometry of them.")


def _consistencies(results: Results, reason: str) -> Findings:
    fits = results.population_fits.rows_by_key("sample", named=True, unique=True)
    pairs = results.population_comparisons.sort("p_kde", maintain_order=True)

    def lowest(key: str, why: str = reason, **which: str) -> Number:
        value, error = pairs.filter(**which).select("p_kde", "p_kde_err").row(0)
        return Number(key, value, error, why)

    yield from _shapes("all", fits[WHOLE], reason)
    point = "Our catalog has no errors for Bowler's shapes, so they count as a point."
    yield lowest("p_bowler", f"{point} {reason}", other="Bowler et al. 2020")
    yield lowest("p_kipping", other="Kipping 2013")
    ecc = results.population_members.filter(pl.col("companion") == "1RXS0342+1216 b")["ecc"].item()
    outlier = f"The paper's outlier, 1RXS0342+1216 b, has e = 0.94 there and {ecc:.2f} in our draws. {reason}"
    yield lowest("p_without_1rxs0342", outlier, other="without 1RXS0342+1216 b")
    yield lowest("p_left_out", outlier, kind="leave-one-out")
    yield from (lowest(f"p_{key}", sample=planets) for key, planets in _PLACINGS.items())
    for key in ("both_planets", "both_dwarfs"):
        yield from _shapes(f"{key}_planets", fits[_PLACINGS[key]], reason)
        yield from _shapes(f"{key}_dwarfs", fits[pairs.filter(sample=_PLACINGS[key])["other"].item()], reason)
    yield lowest("p_separation", kind="separation")


def _corner_plots(bench: Bench, companions: list[str]) -> Findings:
    if not bench.sizes.corner_plots:
        yield Gap("Figure set 21", LEFT_OUT)
        return
    for number, name in enumerate(companions, 1):
        fit = bench.call(
            f"member_{number}", eecsql.fit, name, prior="observable", samples=bench.sizes.fit_samples
        )
        caption = f"{name} under the observable prior, with 68% and 95% contours."
        yield Plate((fit,), {f"{name.replace(' ', '_')}_corner": ("Figure set 21", caption)})


def _shapes(key: str, fit: Mapping[str, Any], reason: str) -> Findings:
    for name in ("alpha", "beta"):
        yield Number(
            f"{key}_{name}", fit[name], fit[f"{name}_mc_err"], reason, fit[f"{name}_lo"], fit[f"{name}_hi"]
        )
