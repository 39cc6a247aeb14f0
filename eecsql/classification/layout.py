"""The records that the classification kernels read and write.

Kernels work on a block of draws at a time. A block is one record of short arrays, so that the compiler knows
that they do not overlap and turns each loop over them into vector instructions.
"""

import numpy as np

from eecsql.priors.albedo import MAX_BANDS

BLOCK = 128
MAX_VISITS = 100
MAX_MEASUREMENTS = 400

# What a measurement is of. DISK_TILT is |cos i|, for a disk whose near side is not known.
CONTRAST, RV_K, WOBBLE, SEP, PA, RA, DEC, PHASE_ANGLE, MEAN_ANOMALY, PERIOD, SMA, ECC = range(12)
DISK_COS_INC, DISK_TILT, DISK_NODE = range(12, 15)

# The uniform numbers that make one planet. Threading an orbit through several positions gives U_PHASE and the
# three after it another meaning: the four Thiele-Innes constants.
U_ECC, U_ANOMALY, U_SIZE, U_PHASE, U_ROLL, U_PA, U_STAR_MASS, U_ALBEDO, U_RADIUS, U_MASS = range(10)
U_MIRROR, U_CLASS, U_KEEP, U_TEFF, U_DISTANCE, U_LUMINOSITY, U_BANDS = range(10, 17)
UNIFORMS = U_BANDS + MAX_BANDS
LEARNT = U_MIRROR + 1  # a pilot run may reshape those up to here, in BINS bins
BINS, SLOTS = 24, 384
COMPONENTS = 96

# What is stored of each draw: always, and in detail. The six axes, the albedos and the models follow.
STORED = ("ln_prior_ratio", "size_class", "zone", "radius_rearth", "mass_mearth", "sma_au")
DETAILS = ("ecc", "mean_anomaly", "star_mass_msun", "distance_pc", "star_luminosity_lsun")


def _fields(kind: str, names: str, *shape: int) -> list[tuple[str, str, tuple[int, ...]]]:
    return [(name, kind, shape) for name in names.split()]


TARGET = np.dtype(
    _fields("u8", "key")
    + _fields("i8", "first_visit visits first_measurement measurements analogue waiting_bands threaded")
    + _fields("f8", "star_mass star_mass_err distance distance_err luminosity luminosity_err teff teff_err")
)
# A target's first visit anchors its orbit. The position steers the proposals; `info` inverts its covariance.
VISIT = np.dtype(_fields("f8", "days sep sep_err pa pa_err info_east info_both info_north"))
# An upper limit has no `err`. `cycle` is an angle's period, and 0 for anything else.
# A contrast is 0 outside the working angles, so that a missed visit is an upper limit like any other.
MEASUREMENT = np.dtype(_fields("i8", "quantity visit band") + _fields("f8", "value err cycle iwa owa"))
GOAL = np.dtype(
    _fields("f8", "precision ess least_efficiency") + _fields("i8", "draws rows detailed explore_from")
)
# `strain` is the posterior mean; `excess` is how many deviations the whole chi-square lies above its due.
REPORT = np.dtype(_fields("i8", "draws rows settled") + _fields("f8", "strain excess"))

# Student-t components over some of the uniform numbers, each stretched to the whole line.
MIXTURE = np.dtype(
    _fields("i8", "components dimensions")
    + _fields("i8", "uniforms", UNIFORMS)
    + _fields("f8", "share ln_peak", COMPONENTS)
    + _fields("f8", "mean", COMPONENTS, UNIFORMS)
    + _fields("f8", "root inverse_root", COMPONENTS, UNIFORMS, UNIFORMS)
)

# A draw's prior over its proposal is ratio * exp(ln_occurrence - strain / 2 + steering). `strain` is the
# chi-square of its normal priors, and `steering` the part due to the mixture.
SCRATCH = np.dtype(
    _fields("f8", "ratio ln_occurrence strain steering chi2 weight ln_ratio", BLOCK)
    + _fields("f8", "star_mass distance luminosity teff", BLOCK)
    + _fields("f8", "ecc anomaly sma ln_period radius ln_radius mass size_class zone", BLOCK)
    + _fields("f8", "precision pull cap scale", BLOCK)
    + _fields("f8", "axes", 6, BLOCK)
    + _fields("f8", "normal", 20, BLOCK)
    + _fields("f8", "u stretched noise", UNIFORMS + 1, BLOCK)
    + _fields("f8", "albedo", MAX_BANDS, BLOCK)
    + _fields("f8", "x y east north away", MAX_VISITS, BLOCK)
    + _fields("f8", "model", MAX_MEASUREMENTS, BLOCK)
    + _fields("i8", "cell template kept", BLOCK)
    + _fields("i8", "reshaped", LEARNT)
    + _fields("f8", "tally bin_density", LEARNT, BINS)
    + _fields("u1", "slot_bin", LEARNT, SLOTS)
)
