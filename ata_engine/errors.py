"""The one exception that a user is meant to read."""


class ATAError(ValueError):
    """Bad input. The message names the cause and the cure."""
