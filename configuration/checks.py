"""Checks that config classes share."""

import math
from collections.abc import Mapping
from dataclasses import fields
from typing import Self

from huggingface_hub.dataclasses import type_validator
from transformers import PreTrainedConfig

from ..dialogue import Json
from ..errors import UsageError
from .hub import HUB_OPTIONS, PushesPrivately
from .migrations import migrate_config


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


def check_range(
    owner: object, *names: str, at_least: float = 0, below: float = math.inf, at_most: float = math.inf
) -> None:
    """Check that these fields are within bounds. One whose default is None may be None."""
    for name in names:
        if (value := getattr(owner, name)) is None and getattr(type(owner), name) is None:
            continue
        if not at_least <= value < below or value > at_most:
            upper = f" and below {below}" if below < math.inf else ""
            bounds = f"between {at_least} and {at_most}" if at_most < math.inf else f"at least {at_least}{upper}"
            raise UsageError(f"{name} must be {bounds}, not {value!r}.")


def check_type(name: str, value: object, expected: object, rule: str) -> None:
    """Check nested data against a type annotation. `rule` says that type in words."""
    try:
        type_validator(name, value, expected)
    except TypeError:
        raise UsageError(f"{name} {rule}, not {value!r:.200}.") from None


def own_fields(config_class: type[PreTrainedConfig]) -> list[str]:
    """Return the names of the fields that a config class and its bases add to `PreTrainedConfig`."""
    ours = (base for base in reversed(config_class.__mro__) if hasattr(base, "format_version"))
    return list(dict.fromkeys(name for base in ours for name in vars(base).get("__annotations__", ())))


def split_options(
    options: Mapping[str, object], config_class: type[PreTrainedConfig], fixed: tuple[str, ...] = ()
) -> tuple[dict[str, object], dict[str, object]]:
    """Split keyword arguments into download options and config fields, and refuse any other and the `fixed` ones."""
    hub = {name: value for name, value in options.items() if name in HUB_OPTIONS}
    overrides = {name: value for name, value in options.items() if name not in hub}
    if unknown := overrides.keys() - {field.name for field in fields(config_class)}:
        raise UsageError(f"{config_class.__name__} has no field {', '.join(sorted(unknown))}.")
    if refused := overrides.keys() & set(fixed):
        raise UsageError(f"{min(refused)} comes from the backbone, whose shape cannot be changed.")
    return hub, overrides
