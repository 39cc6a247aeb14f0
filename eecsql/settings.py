"""Typed settings that users write in TOML."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from eecsql.errors import InputError

Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Kind = TypeVar("Kind", bound="Settings")


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A table of settings. A key that it does not know is an error."""


def load_settings(
    kind: type[Kind], source: Kind | Mapping[str, Any] | str | Path, built_in: Mapping[str, Kind]
) -> Kind:
    """Checked settings from an object, a dict, the name of built-in ones or a TOML file."""
    what = kind.__name__.lower()
    if isinstance(source, str) and source.lower() in built_in:
        return built_in[source.lower()]
    if isinstance(source, str | Path):
        what, source = str(source), read_toml(source, built_in)
    try:
        return msgspec.convert(msgspec.to_builtins(source, enc_hook=float), kind)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise InputError(f"{what}: {str(error).replace('`$.', '`')}") from None


def read_toml(path: str | Path, built_in: Iterable[object]) -> dict[str, Any]:
    """The contents of a TOML file. `built_in` is what could have been meant if there is none."""
    try:
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        known = ", ".join(map(str, built_in))
        raise InputError(
            f"{path} is neither built in ({known}) nor a readable file: {error.strerror}."
        ) from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from None
