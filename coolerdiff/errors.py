"""The errors that the command line shows as one line."""


class CoolerdiffError(Exception):
    """A run cannot go on. The message names the cause and, if there is one, the way out."""


class InputError(CoolerdiffError, ValueError):
    """A file or a setting cannot be used."""
