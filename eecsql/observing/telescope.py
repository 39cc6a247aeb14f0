"""What a telescope can see, and how well."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, field

from eecsql.jit import Floats
from eecsql.priors.albedo import BANDS_NM, MAX_BANDS
from eecsql.settings import NonNegative, Positive, Settings, load_settings

Nanometres = Annotated[int, Meta(gt=0, le=100_000)]
_HC_OVER_K_NM = 1.438777e7  # the second radiation constant, in nm K


def _paper_bands() -> tuple[tuple[int, int], ...]:
    return tuple((int(BANDS_NM[name][0]), int(BANDS_NM[name][1])) for name in ("uv", "vis", "nir"))


class Telescope(Settings, frozen=True):
    """A coronagraph. Defaults are those of Bixel & Apai (2020).

    `yields` sets a survey's quotas: a telescope of the catalog `yields`, or a file with its columns. Without
    it, each star has `planets_per_star` from the prior, and a survey finds those that it can see.
    """

    iwa_mas: NonNegative
    owa_mas: Positive
    contrast_floor: Annotated[float, Meta(ge=0, lt=1)] = 2.5e-11
    snr: Annotated[float, Meta(ge=1, le=1000)] = 7.0
    centroid_err_mas: Positive = 3.8
    bands_nm: Annotated[
        tuple[tuple[Nanometres, Nanometres], ...], Meta(min_length=1, max_length=MAX_BANDS - 1)
    ] = field(default_factory=_paper_bands)
    yields: str | None = None
    planets_per_star: Positive = 5.0

    def __post_init__(self) -> None:
        if self.owa_mas <= self.iwa_mas:
            raise ValueError("owa_mas must be above iwa_mas")
        if len(set(self.bands_nm)) < len(self.bands_nm) or any(low >= high for low, high in self.bands_nm):
            raise ValueError("bands_nm must be different pairs of low and high")

    @property
    def bands(self) -> list[str]:
        """The bands' names, which spell out their wavelengths."""
        return [f"{low}_{high}nm" for low, high in self.bands_nm]

    def sees(self, sep_mas: Any, contrast: Any) -> Any:
        """Whether planets are detectable; for arrays or Polars expressions."""
        return (sep_mas >= self.iwa_mas) & (sep_mas <= self.owa_mas) & (contrast > self.contrast_floor)

    def starlight(self, teff_k: Floats) -> Floats:
        """Photons from black-body stars (columns) in each band (rows), on a common scale."""
        low, high = np.array(self.bands_nm, float).T
        wavelengths = np.linspace(low, high, 17)[1::2, :, None]
        density = wavelengths**-4 / np.expm1(_HC_OVER_K_NM / (wavelengths * teff_k))
        return np.asarray(density.mean(axis=0) * (high - low)[:, None])


# The working angles of the catalog `telescopes`, at 500 nm.
TELESCOPES = {
    "luvoir-a": Telescope(iwa_mas=24.0, owa_mas=440.0, yields="LUVOIR-A"),
    "luvoir-b": Telescope(iwa_mas=26.0, owa_mas=825.0, yields="LUVOIR-B"),
}
TelescopeSource = Telescope | Mapping[str, Any] | str | Path


def load_telescope(source: TelescopeSource) -> Telescope:
    """A checked telescope from a name, a TOML file, a dict or a `Telescope`."""
    return load_settings(Telescope, source, TELESCOPES)
