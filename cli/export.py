"""`eecsql export`."""

from typing import Annotated

import typer

import eecsql


def export(
    results: Annotated[str, typer.Argument(metavar="DIR", help="Results of fit.")],
    file: Annotated[str, typer.Argument(metavar="FILE", help="The HDF5 file to write.")],
    companion: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which fit, if there are several.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write an orbit posterior as an HDF5 file that orbitize opens.

    \b
    Example:
      eecsql export gj504 gj504.hdf5
    """
    print(eecsql.export(results, file, companion=companion, overwrite=overwrite))
