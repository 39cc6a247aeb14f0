"""Figure 6 of Do Ó et al. (2023): the stable share by eccentricity, and the posteriors that survive."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from eecsql.errors import InputError
from eecsql.plots.style import COLOURS, GREY, figure, plain
from eecsql.tables.results import Results

_ELEMENTS = {"ecc": "Eccentricity", "sma_au": "Semi-major axis (au)", "inc_deg": "Inclination (degrees)"}


def figures(*results: Results) -> Iterator[tuple[str, Figure]]:
    for one in results:
        if "stability_map" not in one:
            raise InputError("These results are only an estimate of the cost; there is nothing to draw.")
        for cells in one.stability_map.partition_by("inner_companion"):
            yield "stability_map", stable_map(cells, one.settings["bins"], one.settings["age_myr"])
        orbits = one.input_orbits.join(one.stability_trials, on="set_id")
        if varied := [name for name in _ELEMENTS if orbits[name].n_unique() > orbits["place"].n_unique()]:
            yield "survivors", survivors(orbits, varied)


def stable_map(cells: pl.DataFrame, bins: int, age_myr: float) -> Figure:
    """The map of two neighbours. Cells that no set reached are blank."""
    shares = np.full((bins, bins), np.nan)
    column, row = (cells.select("inner_ecc_lo", "outer_ecc_lo").to_numpy().T * bins).round().astype(int)
    shares[row, column] = 100 * cells["stable_share"].to_numpy()
    drawing, axes = figure(size=(6, 4.8))
    image = axes.imshow(shares, origin="lower", extent=(0, 1, 0, 1), cmap="viridis", vmin=0, vmax=100)
    drawing.colorbar(image, label=f"Stable for {age_myr:g} Myr (%)")
    axes.set(
        xlabel=f"Eccentricity of {plain(cells['inner_companion'][0])}",
        ylabel=f"Eccentricity of {plain(cells['outer_companion'][0])}",
        title=f"Sets of orbits: {cells['sets'].sum():,}",
    )
    return drawing


def survivors(orbits: pl.DataFrame, elements: Sequence[str]) -> Figure:
    """Each companion's elements in all sets and in the stable ones, each scaled to a sum of 1."""
    companions = orbits.sort("place").partition_by("place")
    size = (1.5 + 3.2 * len(elements), 0.6 + 2.6 * len(companions))
    drawing, panels = figure(len(companions), len(elements), size=size, squeeze=False)
    for row, own in zip(panels, companions, strict=True):
        groups = (
            (own, "all sets", GREY, "stepfilled"),
            (own.filter(fate="stable"), "stable", COLOURS[0], "step"),
        )
        for axes, element in zip(row, elements, strict=True):
            low, high = np.quantile(own[element].to_numpy(), [0.002, 0.998])
            edges = np.histogram_bin_edges([], 20, (low, high))
            for sets, name, colour, kind in groups:
                if sets.height:
                    shares = sets["weight"] / sets["weight"].sum()
                    axes.hist(
                        sets[element], edges, weights=shares, histtype=kind, color=colour, label=name, lw=2
                    )
            axes.set_xlabel(_ELEMENTS[element])
        row[0].set_ylabel(f"{plain(own['companion'][0])}: share")
    drawing.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return drawing
