"""One companion's measurements as arrays."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from eecsql.errors import InputError
from eecsql.jit import Floats, Ints
from eecsql.physics.constants import DEGREE

POLAR, OFFSET, RV, STAR_RV = range(4)
# The columns of each kind of measurement, as (value, error) pairs.
QUANTITIES = {
    POLAR: (("sep_mas", "sep_err_mas"), ("pa_deg", "pa_err_deg")),
    OFFSET: (("ra_mas", "ra_err_mas"), ("dec_mas", "dec_err_mas")),
    RV: (("rv_kms", "rv_err_kms"),),
    STAR_RV: (("star_rv_kms", "star_rv_err_kms"),),
}
UNNAMED = "default"


@dataclass(frozen=True)
class Observations:
    """Measurements, ordered by kind and then by instrument. A velocity has nan as its second value."""

    kind: Ints
    epoch_mjd: Floats
    value: Floats  # [2, measurement]
    error: Floats  # [2, measurement]
    corr: Floats
    instrument: NDArray[np.str_]
    row: Ints  # of the table that they came from

    @classmethod
    def from_frame(cls, frame: pl.DataFrame) -> Self:
        """Split a checked table, with columns as in the `astrometry` catalog, into measurements."""

        def column(name: str) -> Floats:
            values = frame[name].cast(pl.Float64) if name in frame else np.full(frame.height, np.nan)
            return np.asarray(values)

        cells = np.full((len(QUANTITIES), 2, 2, frame.height), np.nan)
        for number, pairs in QUANTITIES.items():
            cells[number, : len(pairs)] = [[column(name) for name in pair] for pair in pairs]
        kind, row = np.nonzero(np.isfinite(cells[:, 0, 0]))
        if not (kind <= OFFSET).any():
            raise InputError("An orbit fit needs at least one position: sep and PA, or RA and Dec offsets.")
        labels = frame["instrument"].fill_null(UNNAMED) if "instrument" in frame else [UNNAMED] * frame.height
        instrument = np.array(list(labels), dtype=str)
        order = np.lexsort((instrument[row], kind))
        kind, row = kind[order], row[order]
        value, error = cells[kind, :, :, row].T
        corr = np.where(kind <= OFFSET, np.nan_to_num(column("corr")[row]), 0.0)
        return cls(kind, column("epoch_mjd")[row], value, error, corr, instrument[row], row)

    @property
    def is_position(self) -> NDArray[np.bool_]:
        return self.kind <= OFFSET

    @property
    def count(self) -> int:
        """How many numbers were measured."""
        return int(np.isfinite(self.value).sum())

    @property
    def mean_epoch_mjd(self) -> float:
        """The mean date of the companion's own measurements."""
        return float(self.epoch_mjd[self.kind != STAR_RV].mean())

    @property
    def span_days(self) -> float:
        """From the first position or stellar velocity to the last."""
        return float(np.ptp(self.epoch_mjd[self.kind != RV]))

    def instruments(self, *kinds: int) -> list[str]:
        """The instruments that made measurements of these kinds, in order."""
        return sorted(set(self.instrument[np.isin(self.kind, kinds)].tolist()))

    def offsets_mas(self) -> Floats:
        """East and north, as [2, position]."""
        first, second = self.value
        polar = first * np.array([np.sin(second * DEGREE), np.cos(second * DEGREE)])
        return np.where(self.kind == POLAR, polar, self.value)[:, self.is_position]

    def errors_mas(self) -> Floats:
        """The two errors of each position as lengths on the sky, as [2, position]."""
        across = np.where(self.kind == POLAR, self.value[0] * DEGREE, 1.0)
        return np.array([self.error[0], self.error[1] * across])[:, self.is_position]
