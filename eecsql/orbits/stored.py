"""Posteriors from disk, whichever package made them."""

import polars as pl

from eecsql.errors import InputError
from eecsql.orbits.hdf5 import read_orbitize
from eecsql.tables.checks import check_path
from eecsql.tables.results import Results, ResultsSource, open_results


def read_posterior(source: ResultsSource) -> pl.DataFrame:
    """The draws in results of `fit`, or in an orbitize HDF5 file, with the columns of `orbit_samples`.

    `prior`, `ln_ecc_prior`, `ess` and `status` are null where a file does not record them.
    """
    if not isinstance(source, Results) and (path := check_path("A posterior", source)).is_file():
        return read_orbitize(path)
    results = fit_results(source)
    fits = results.orbit_fits.select("companion", "prior", "ess", "status")
    return results.orbit_samples.join(fits, on="companion", maintain_order="left")


def fit_results(source: ResultsSource) -> Results:
    """Open results, which must be those of `fit`."""
    results = open_results(source)
    if "orbit_samples" not in results:
        raise InputError(f"These are results of {results.command}, which has no orbits. Give those of fit.")
    return results
