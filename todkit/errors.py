"""The errors that a user can put right. Any other exception is a fault of ours."""


class UsageError(ValueError):
    """An argument, a setting or a checkpoint that cannot be used. The message says why, and what to do."""


class DataError(UsageError):
    """Data that cannot be used. The message says where, why, and what to do."""
