"""The figures of `fit`. Further results are overlaid, to compare priors or data sets."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from eecsql.plots.orbit_corner import corner, eccentricities, eccentricity_overview
from eecsql.plots.orbit_tracks import Fit, against_time, on_the_sky
from eecsql.tables.names import name_key
from eecsql.tables.results import Results

_MOST_COMPANIONS = 40


def figures(*all_results: Results) -> Iterator[tuple[str, Figure]]:
    """Four figures for each companion, and one of all their eccentricities if there are several."""
    groups = _by_companion(all_results)
    if len(groups) > 1:
        yield "eccentricities", eccentricity_overview(groups)
    for fits in groups if len(groups) <= _MOST_COMPANIONS else ():
        name = fits[0].companion
        yield f"{name} sky", on_the_sky(fits)
        yield f"{name} time", against_time(fits)
        yield f"{name} corner", corner(fits)
        yield f"{name} eccentricity", eccentricities(fits)


def _by_companion(all_results: tuple[Results, ...]) -> list[list[Fit]]:
    """Results of one companion each go together whatever their names, which may be those of two files."""
    single = all(results.orbit_fits.height == 1 for results in all_results)
    groups: dict[str, list[Fit]] = {}
    for number, results in enumerate(all_results):
        for companion in results.orbit_fits["companion"]:
            groups.setdefault("" if single else name_key(companion), []).append(
                Fit(results, companion, number)
            )
    return list(groups.values())
