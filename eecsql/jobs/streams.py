"""Independent random streams, so that an answer does not depend on who computed which shard."""

import hashlib

import numpy as np

from eecsql.tables.checks import check_count


def stream(seed: int, *keys: int | str) -> np.random.Generator:
    """The generator that belongs to `seed` and `keys`, the same in every process and on every machine."""
    spelled = ascii([str(key) if isinstance(key, str) else int(key) for key in keys])
    digest = hashlib.blake2b(spelled.encode(), digest_size=16).digest()
    sequence = np.random.SeedSequence(check_count("seed", seed, 0), spawn_key=(int.from_bytes(digest),))
    return np.random.Generator(np.random.PCG64(sequence))
