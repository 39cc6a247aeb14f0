"""What a measurement not yet made would do to a planet's probability.

Some posterior draws stand in for the truth. Each gives a noisy outcome, under which all the other draws are
weighed again. Leaving the stand-in itself out keeps a sparse sample from promising too much.
"""

import numpy as np
import polars as pl

from eecsql.jit import Floats, Ints, kernel
from eecsql.observing.cases import Case
from eecsql.observing.telescope import Telescope
from eecsql.physics.appearance import sky_view
from eecsql.physics.elementary import exp

_UNSEEN = 1e6  # where every draw that gives no signal is put


class Forecaster:
    """Forecasts from one planet's weighted draws, with `trials` stand-ins that are EECs and as many that are not."""

    def __init__(self, draws: pl.DataFrame, trials: int, rng: np.random.Generator) -> None:
        self._draws, self._rng = draws, rng
        self._weights, is_eec = draws["weight"].to_numpy(), draws["is_eec"].to_numpy()
        self._eec_weights = self._weights * is_eec
        self._stand_ins = np.concatenate(
            [_spread(self._weights * (is_eec == kind), trials) for kind in (True, False)]
        )
        self._is_eec = is_eec[self._stand_ins]

    def visits(self, days: Floats, telescope: Telescope) -> tuple[Floats, Floats]:
        """Outcomes of an image on each of some days after the draws' epoch, and which draws it would show."""
        draws, noise = self._draws, self._noise(3)
        brightness = (draws["albedo"] * draws["radius_rearth"] ** 2).to_numpy()
        outcomes, visible = np.empty((days.size, self._stand_ins.size)), np.empty((days.size, draws.height))
        for k, day in enumerate(days):
            view = sky_view(draws, day)
            contrast = view["lit"] * brightness
            visible[k] = seen = telescope.sees(view["sep_mas"], contrast)
            position = np.array([view["ra_mas"], view["dec_mas"]]) / telescope.centroid_err_mas
            outcomes[k] = self._outcomes([*position, np.log(contrast + 1e-300) * telescope.snr], seen, noise)
        return outcomes, visible

    def radial_velocity(self, case: Case) -> Floats:
        """Outcomes of a velocity campaign: K, and if that is detected, the period and the phase."""
        assert case.rv_k_err_cms and case.period_err_fraction and case.mean_anomaly_err_deg
        k, period, mean = self._draws.select("rv_k_cms", "period_days", "mean_anomaly_deg").to_numpy().T
        phase = np.exp(1j * np.radians(mean)) / np.radians(case.mean_anomaly_err_deg)
        signals = [k / case.rv_k_err_cms, np.log(period) / case.period_err_fraction, phase.real, phase.imag]
        return self._outcomes(signals, k >= case.rv_k_err_cms, self._noise(4))

    def wobble(self, err_uas: float) -> Floats:
        """Outcomes of measuring the star's astrometric semi-amplitude."""
        signal = self._draws["wobble_uas"].to_numpy() / err_uas
        return self._outcomes([signal], signal >= 1.0, self._noise(1))

    def colours(self, telescope: Telescope, teff_k: float) -> Floats:
        """Outcomes of photometry in the telescope's bands. Twice the root of a photon count has unit noise."""
        contrasts = self._draws.select(f"contrast_{band}" for band in telescope.bands).to_numpy().T
        photons = contrasts * telescope.starlight(np.array([teff_k]))
        signals = 2.0 * telescope.snr * np.sqrt(photons / (photons * self._weights).sum())
        return self._outcomes(list(signals), np.ones(self._draws.height, bool), self._noise(len(signals)))

    def table(self, outcomes: Floats) -> pl.DataFrame:
        """One row for each trial of each option: `option`, `is_eec`, and the probability `p_after`."""
        options = np.repeat(np.arange(outcomes.size // self._is_eec.size), self._is_eec.size)
        is_eec = np.resize(self._is_eec, outcomes.size)
        return pl.DataFrame({"option": options, "is_eec": is_eec, "p_after": outcomes.ravel()})

    def _noise(self, signals: int) -> Floats:
        return self._rng.standard_normal((signals, self._stand_ins.size))

    def _outcomes(self, signals: list[Floats], detected: np.ndarray, noise: Floats) -> Floats:
        """`signals` are in units of their errors. A non-detection says only that, and has no noise."""
        models = np.where(detected, signals, _UNSEEN)
        measured = models[:, self._stand_ins] + noise * detected[self._stand_ins]
        return _reweigh(
            models, np.ascontiguousarray(measured), self._stand_ins, self._weights, self._eec_weights
        )


def _spread(weights: Floats, count: int) -> Ints:
    """Draws at even steps of weight; none if there is no weight."""
    running = weights.cumsum()
    steps = (np.arange(count if running[-1] else 0) + 0.5) * float(running[-1]) / count
    return np.asarray(running.searchsorted(steps), np.int64)


@kernel
def _reweigh(
    models: Floats, measured: Floats, stand_ins: Ints, weights: Floats, eec_weights: Floats
) -> Floats:
    trials = stand_ins.size
    chi2, eec, total = np.empty(trials), np.zeros(trials), np.zeros(trials)
    for n in range(weights.size):
        for j in range(trials):
            chi2[j] = 1e9 if stand_ins[j] == n else 0.0
        for k in range(models.shape[0]):
            model = models[k, n]
            for j in range(trials):
                chi2[j] += (measured[k, j] - model) ** 2
        weight, eec_weight = weights[n], eec_weights[n]
        for j in range(trials):
            likelihood = exp(-0.5 * chi2[j]) + 1e-290  # an outcome near no draw leaves the odds as they were
            total[j] += likelihood * weight
            eec[j] += likelihood * eec_weight
    for j in range(trials):
        eec[j] /= total[j]
    return eec
