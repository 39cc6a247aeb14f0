"""Options of the commands that classify planets."""

import re
from pathlib import Path
from typing import Annotated

import typer

from eecsql.errors import InputError

DetectionsFile = Annotated[
    str, typer.Argument(metavar="FILE", help="A table of detections, or 'example' for the built-in one.")
]
PriorName = Annotated[
    str, typer.Option("--prior", metavar="NAME|FILE.toml", help="bixel2020, sag13, dulz2020, or your own.")
]
Precision = Annotated[
    float, typer.Option("--precision", metavar="ERR", help="Draw until the error of p_eec is this small.")
]
Bands = Annotated[
    list[str] | None,
    typer.Option(
        "--band", metavar="NAME=LOW-HIGH", help="The wavelengths of a named band, in nm. May repeat."
    ),
]
Eccentricity = Annotated[
    Path | None,
    typer.Option("--eccentricity", metavar="DIR", help="Take eccentricities from results of `population`."),
]
TelescopeName = Annotated[
    str, typer.Option("--telescope", metavar="NAME|FILE.toml", help="luvoir-a, luvoir-b, or your own.")
]
SkipBad = Annotated[bool, typer.Option("--skip-bad", help="Go on without bad rows, and list them.")]


def named_bands(options: list[str] | None) -> dict[str, tuple[float, float]]:
    """Bands as the Python API takes them."""
    bands = {}
    for option in options or ():
        if not (match := re.fullmatch(r"(\w+)=(\d+\.?\d*)[-:](\d+\.?\d*)(nm)?", option.replace(" ", ""))):
            raise InputError(f"--band takes a name and wavelengths in nm, as in i=700-850, not {option!r}.")
        bands[match[1]] = float(match[2]), float(match[3])
    return bands
