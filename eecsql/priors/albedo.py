"""Photometric bands, and the analogues' albedos in them."""

import re

import numpy as np

from eecsql.errors import InputError
from eecsql.jit import Floats
from eecsql.priors.planets import ANALOGUES
from eecsql.priors.prior import AlbedoPrior, Band, Spectrum
from eecsql.tables.catalogs import catalog

# Those of Bixel & Apai (2020), then the three that they quote from Krissansen-Totton et al. (2016).
BANDS_NM: dict[str, Band] = {
    "uv": (335, 390),
    "vis": (715, 830),
    "nir": (1390, 1610),
    "blue": (431, 531),
    "green": (569, 693),
    "red": (770, 894),
}
MAX_BANDS = 16  # the plain contrast's included


def band_nm(name: str, prior: AlbedoPrior) -> Band:
    """The wavelengths of a band that is named in the prior, built in, or spelt out as in `500_600nm`."""
    known = BANDS_NM | {key.lower(): band for key, band in prior.bands_nm.items()}
    if spelt := re.fullmatch(r"(\d+)_(\d+)_?nm", name):
        return float(spelt[1]), float(spelt[2])
    if name not in known:
        raise InputError(
            f"The band {name!r} has no wavelengths. Use one of {', '.join(known)}, spell them out as in "
            f"contrast_500_600nm, or add `{name} = [low, high]` under [albedo.bands_nm] in the prior."
        )
    return known[name]


def spectrum(analogue: str, prior: AlbedoPrior) -> tuple[Floats, Floats]:
    """An analogue's wavelengths in nm and geometric albedos."""
    template: str | Spectrum = getattr(prior.templates, analogue)
    if not isinstance(template, str):
        wavelengths, albedos = np.array(sorted(template)).T
        return wavelengths, albedos
    spectra = catalog("albedo_spectra")
    if template not in spectra.columns[1:]:
        raise InputError(f"No albedo template {template!r}; there are {', '.join(spectra.columns[1:])}.")
    wavelengths, albedos = spectra["wavelength_nm"].to_numpy(), spectra[template].to_numpy()
    # The paper's Neptune is 0.6 where the observed spectrum has no data.
    return wavelengths, np.where(wavelengths < 450, 0.6, albedos) if template == "neptune" else albedos


def template_albedos(bands: list[Band], prior: AlbedoPrior) -> Floats:
    """The mean albedo of each analogue (rows) in each band (columns)."""
    if len(bands) > MAX_BANDS:
        raise InputError(f"{len(bands) - 1} bands are more than the limit of {MAX_BANDS - 1}.")
    means = np.empty((len(ANALOGUES), len(bands)))
    for row, analogue in enumerate(ANALOGUES):
        wavelengths, albedos = spectrum(analogue, prior)
        first, last = (
            wavelengths[0] - 2.5,
            wavelengths[-1] + 2.5,
        )  # the catalog lists the centres of 5 nm bins
        for column, (low, high) in enumerate(bands):
            if not first <= low <= high <= last:
                raise InputError(
                    f"The band {low:g}-{high:g} nm must run from low to high, "
                    f"within the {analogue} template's {first:g}-{last:g} nm."
                )
            means[row, column] = np.interp(np.linspace(low, high, 1000), wavelengths, albedos).mean()
    return means
