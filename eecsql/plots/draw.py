"""Finding, drawing and saving the figures that belong to results."""

import os
import re
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path

from matplotlib.figure import Figure

from eecsql.errors import InputError
from eecsql.plots import FIGURES
from eecsql.tables.checks import check_path
from eecsql.tables.names import listing
from eecsql.tables.results import ResultsSource, open_results
from eecsql.tables.staging import whole_file


def plot(results: ResultsSource, *others: ResultsSource) -> dict[str, Figure]:
    """The figures of `results` by name. Other results of the same command are overlaid."""
    opened = [open_results(source) for source in (results, *others)]
    command, *different = dict.fromkeys(one.command for one in opened)
    if different:
        raise InputError(
            f"Results of {command} and {different[0]} cannot share figures; plot them one by one."
        )
    if command not in FIGURES:
        raise InputError(f"There are no figures for {command}, only for {listing(sorted(FIGURES))}.")
    drawn: dict[str, Figure] = {}
    for title, figure in import_module(f"eecsql.plots.{FIGURES[command]}").figures(*opened):
        name = re.sub(r"[^\w+-]+", "_", title).strip("_-")[:60] or "figure"  # titles hold users' text
        taken = {other.casefold() for other in drawn}
        spellings = (name, *(f"{name}_{number}" for number in range(2, len(drawn) + 2)))
        drawn[next(free for free in spellings if free.casefold() not in taken)] = figure
    return drawn


def save_figures(
    figures: Mapping[str, Figure], out: str | os.PathLike[str], format: str = "png", overwrite: bool = False
) -> list[Path]:
    """Write each figure, whole or not at all, to `out/<name>.<format>`."""
    folder = check_path("out", out)
    paths = [folder / f"{name}.{format}" for name in figures]
    if not overwrite and (taken := [path.name for path in paths if path.exists()]):
        raise InputError(f"{folder} already has {listing(taken)}. Choose another folder, or use --overwrite.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for path, figure in zip(paths, figures.values(), strict=True):
        with whole_file(path) as unfinished:
            figure.savefig(unfinished, format=format)
    return paths
