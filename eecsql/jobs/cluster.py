"""A Dask cluster as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor
from contextlib import contextmanager

from eecsql.errors import InputError

_CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the scheduler at `address`, such as tcp://10.0.0.5:8786."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'eecsql[cluster]'") from None
    if not address.strip():
        raise InputError("--scheduler is empty. Give an address such as tcp://HOST:8786.")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # its tracebacks repeat the errors below
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger("eecsql").warning("The scheduler has no workers yet; waiting for them.")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker as error:
            raise BrokenExecutor from error
        except CancelledError as error:
            raise ConnectionError(f"Lost the Dask scheduler at {address}.") from error
