"""`eecsql plot`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import eecsql


def plot(
    results: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="A results folder; further ones are overlaid.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Where to put the figures.  [default: DIR/figures]")
    ] = None,
    format: Annotated[Literal["png", "pdf", "svg"], typer.Option(help="The kind of image file.")] = "png",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace figures of the same name.")] = False,
) -> None:
    """Draw the figures of a results folder, and print their paths.

    \b
    Example:
      eecsql plot uniform observable --out figures
    """
    from eecsql.plots.draw import save_figures

    for path in save_figures(eecsql.plot(*results), out or results[0] / "figures", format, overwrite):
        print(path)
