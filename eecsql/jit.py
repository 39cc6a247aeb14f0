"""How this package compiles: one set of Numba options, and a cache that cannot go stale."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import overload, register_jitable
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would make isnan() lie; these two are enough for loops to vectorise.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^from eecsql\.((?!tables|jobs|errors)[\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile an entry point on its first call, and keep the machine code on disk where that is possible."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Let kernels call a helper at no cost. From Python it stays a plain function."""
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


def routine(function: Function) -> Function:
    """Let kernels call a larger step. It may not allocate, and so skips counting references to its arrays."""
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


def spliced(function: Function) -> Function:
    """Paste a helper into its kernel. Each level of calls has LLVM optimise all that lies below it again."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def compiled_form_of(plain: Callable[..., Any]) -> Callable[[Function], Function]:
    """Make kernels use the decorated function wherever they call `plain`."""

    def register(function: Function) -> Function:
        overload(plain, jit_options={"forceinline": True, **_OPTIONS}, strict=False)(lambda *_: function)
        return function

    return register


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba watches only a kernel's own file. This also watches the files that it imports from."""

    def _index_key(self, sig: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(sig, codegen), _sources_digest(self._py_func.__code__.co_filename)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs a later compile, not this result
            super().save_overload(sig, data)


@cache
def _announce() -> None:
    logging.getLogger("eecsql").warning(
        "Compiling for this machine; later runs start at once.", extra={"live": True}
    )


@cache
def _sources_digest(filename: str) -> str:
    paths, digest = [Path(filename)], hashlib.sha256()
    for path in paths:
        source = path.read_text(encoding="utf-8")
        digest.update(source.encode())
        for module in _IMPORT.findall(source):
            imported = Path(__file__).parent.joinpath(*module.split(".")).with_suffix(".py")
            if imported.exists() and imported not in paths:
                paths.append(imported)
    return digest.hexdigest()
