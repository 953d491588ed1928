"""Checks that config classes share."""

import math

from transformers import PreTrainedConfig

from ..errors import UsageError

# A checkpoint has the lowest version that can hold it, so that older releases read all that they can.
FORMAT_VERSION = 1
BACKBONES_VERSION = 2  # an encoder other than BERT
TRACKER_VERSION = 3  # a tracker that scores spans
DECODERS_VERSION = 4  # PersonaSparse on a decoder other than GPT-2, or with a further predictor, dial or merge
SENTENCE_VERSION = 5  # an encoder with prompts or dense layers


def check_format_version(config: PreTrainedConfig) -> None:
    if config.format_version > SENTENCE_VERSION:
        raise UsageError(
            f"This checkpoint has format version {config.format_version}, and this todkit reads versions up to "
            f"{SENTENCE_VERSION}. Upgrade todkit."
        )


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
