"""Classification, orbits, populations and follow-up plans for directly imaged planets.

Each name is imported on first use, so that `import eecsql` and `eecsql --help` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eecsql.errors import InputError as InputError

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'eecsql' has no attribute {name!r}")
    return getattr(import_module(f"eecsql.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
