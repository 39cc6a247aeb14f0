"""The one exception that users can do something about."""


class InputError(ValueError):
    """A file, option or query cannot be used. The message names the cause; the CLI exits with status 2."""
