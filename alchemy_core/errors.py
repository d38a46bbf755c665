"""Errors that are shown to users as they stand."""


class AlchemyError(Exception):
    """A wrong call. The command line prints the message and exits with `status`."""

    status = 2


class SpecError(AlchemyError):
    """A spec is wrong. The message has one line for each fault."""


class PluginError(AlchemyError):
    """A plugin is wrong, or failed on an element."""


class DataError(AlchemyError):
    """A file of records or predictions cannot be used."""

    status = 1


class ParameterError(ValueError):
    """Raised by a plugin whose parameters do not fit each other, the length or the alphabet.

    An objective may name the `key` that is at fault.
    """

    def __init__(self, *arguments: object, key: str | None = None) -> None:
        super().__init__(*arguments)
        self.key = key
