"""The errors that a user can put right. Any other exception is a fault of ours."""


def printable(message: str) -> str:
    """A message may quote a name with undecoded bytes, which no UTF-8 log or terminal takes unless they are escaped."""
    return message.encode(errors="backslashreplace").decode()


class UsageError(ValueError):
    """An argument, a setting or a checkpoint that cannot be used. The message says why, and what to do."""

    def __str__(self) -> str:
        return printable(super().__str__())


class DataError(UsageError):
    """Data that cannot be used. The message says where, why, and what to do."""
