"""How results reach `DIR` whole or not at all, by way of the locked folder `DIR.partial`.

A new `DIR` appears in one rename. An existing one is parked inside `DIR.partial`, has our files exchanged
there, and is moved back, so that other files in it are never touched. Whoever next takes the lock completes
an exchange that was killed.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eecsql.errors import InputError
from eecsql.tables.manifest import MANIFEST, checksum, read_manifest, run_id_of, table_file

_LOCK, _WORK, _NEW, _PARKED = "eecsql.lock", "eecsql-work", "eecsql-new", "eecsql-parked"


def staging_folder(target: Path) -> Path:
    """Where unfinished work for `target` is kept."""
    return target.parent / f"{target.name}.partial"


def work_folder(target: Path, fingerprint: str) -> Path:
    """The parts of one job. Jobs with other settings keep theirs until one of them finishes."""
    return staging_folder(target) / _WORK / fingerprint


def new_folder(target: Path) -> Path:
    """Where the finished tables are put together."""
    return staging_folder(target) / _NEW


@contextmanager
def claim(target: Path) -> Iterator[None]:
    """Be the only one who writes to `target`."""
    from filelock import FileLock, Timeout

    staging = staging_folder(target)
    lock = FileLock(staging / _LOCK, blocking=False)
    try:
        staging.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another run is writing to {target}. Wait for it, or choose another folder."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write beside {target}: {error.strerror} ({error.filename}).") from None
    try:
        _settle(target)
        yield
    finally:
        try:
            _settle(target)
            with suppress(OSError):
                (staging / _WORK).rmdir()
            with suppress(OSError):
                (staging / _LOCK).unlink()
        finally:
            lock.release()
        with suppress(OSError):  # it stays while it holds finished shards
            staging.rmdir()


def check_target(target: Path, overwrite: bool) -> None:
    """Refuse, before any work is done, a folder that the results may not or cannot go into."""
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{target} is a file. Results need a folder.")
    if os.path.ismount(target) or not os.access(target, os.W_OK | os.X_OK):
        raise InputError(f"{target} is a mount point or is read-only. Choose a new folder.")
    if (target / MANIFEST).exists():
        if not overwrite:
            raise InputError(f"{target} already holds results. Choose another folder, or use --overwrite.")
        read_manifest(target)
    elif not overwrite and any(target.iterdir()):
        raise InputError(
            f"{target} is not empty. Choose another folder, or use --overwrite (its files stay)."
        )


def publish(target: Path, overwrite: bool) -> None:
    """Move the finished tables from `new_folder` to `target`, and drop the parts they were made from."""
    new, staging = new_folder(target), staging_folder(target)
    for path in (*new.iterdir(), new):
        sync(path)
    check_target(target, overwrite)
    if target.exists():
        target.rename(staging / _PARKED)
        _settle(target)
    else:
        new.rename(target)
    sync(target.parent)
    shutil.rmtree(staging / _WORK, ignore_errors=True)


def finish_interrupted_swap(target: Path) -> None:
    """Bring `target` back if a run was killed while it had it parked."""
    if (staging_folder(target) / _PARKED).exists():
        with claim(target):
            pass


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a name to write to, which replaces `path` once the writing has succeeded."""
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _settle(target: Path) -> None:
    """Complete an exchange that has begun, or else drop half-built tables. Safe to repeat from any point."""
    new, parked = new_folder(target), staging_folder(target) / _PARKED
    if parked.exists():
        if (new / MANIFEST).exists():
            _exchange(new, parked)
        if target.exists():
            raise InputError(f"An interrupted run left the former {target} at {parked}. Move one of the two.")
        parked.rename(target)
    shutil.rmtree(new, ignore_errors=True)


def _exchange(new: Path, folder: Path) -> None:
    if (folder / MANIFEST).exists():
        old = read_manifest(folder)
        for path in (table_file(folder, name) for name in old["tables"]):
            if run_id_of(path) == old["run_id"]:
                path.unlink()
        attached = old.get("attachments", {})
        for path in folder.iterdir():
            if path.name in attached and path.is_file() and checksum(path) == attached[path.name]:
                path.unlink()
        (folder / MANIFEST).unlink()
    for path in sorted(new.iterdir(), key=lambda path: path.name == MANIFEST):
        _step_aside(folder / path.name)
        path.rename(folder / path.name)
    sync(folder)


def _step_aside(path: Path) -> None:
    """Keep somebody else's file that has the name of one of ours."""
    free = path
    while os.path.lexists(free):
        free = free.with_name(f"{free.name}.kept")
    if free != path:
        path.rename(free)
        logging.getLogger("eecsql").warning("%s was not ours to replace; it is now %s.", path.name, free.name)
