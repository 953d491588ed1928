"""Checks that config classes share."""

import math
from collections.abc import Mapping
from typing import Self

from transformers import PreTrainedConfig

from ..dialogue import Json
from ..errors import UsageError
from .migrations import migrate_config
from .visibility import PushesPrivately


class VersionedConfig(PushesPrivately, PreTrainedConfig):
    """A config that migrates what it loads, and checks its fields."""

    def __post_init__(self, **kwargs: object) -> None:
        super().__post_init__(**kwargs)
        self.check()

    @classmethod
    def from_dict(cls, config_dict: Mapping[str, Json], **kwargs: object) -> Self:
        return super().from_dict(migrate_config(config_dict), **kwargs)

    def check(self) -> None:
        """Raise a UsageError that names the first field with an impossible value."""


def check_choice(owner: object, name: str, *choices: str) -> None:
    if getattr(owner, name) not in choices:
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {getattr(owner, name)!r}.")


def check_range(owner: object, *names: str, at_least: float = 0, below: float = math.inf) -> None:
    for name in names:
        if not at_least <= getattr(owner, name) < below:
            upper = "" if below == math.inf else f" and below {below}"
            raise UsageError(f"{name} must be at least {at_least}{upper}, not {getattr(owner, name)!r}.")


def own_fields(config_class: type[PreTrainedConfig]) -> list[str]:
    """The names of the fields that a config class and its bases add to `PreTrainedConfig`."""
    ours = (base for base in reversed(config_class.__mro__) if hasattr(base, "format_version"))
    return list(dict.fromkeys(name for base in ours for name in vars(base).get("__annotations__", ())))
