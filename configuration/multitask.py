"""The configuration of one encoder under several heads."""

from ..dialogue import Json
from ..errors import UsageError
from .checks import check_type, own_fields
from .dst import TodBertDSTConfig
from .tasks import TodBertActsConfig, TodBertEntitiesConfig, TodBertIntentConfig, TodBertResponseConfig
from .todbert import TodBertConfig

HEAD_CONFIGS: dict[str, type[TodBertConfig]] = {
    "intent": TodBertIntentConfig,
    "entities": TodBertEntitiesConfig,
    "dst": TodBertDSTConfig,
    "acts": TodBertActsConfig,
    "response": TodBertResponseConfig,
}
_SHARED = [name for name in own_fields(TodBertConfig) if name != "format_version"]


def _head_fields(job: str) -> list[str]:
    return [name for name in own_fields(HEAD_CONFIGS[job]) if name not in own_fields(TodBertConfig)]


def check_head_names(names: object, owner: str) -> None:
    if not isinstance(names, dict | list | tuple) or not set(map(str, names)) <= HEAD_CONFIGS.keys():
        raise UsageError(f"{owner} may name {', '.join(HEAD_CONFIGS)}. It is {names!r}.")


def check_head_numbers(numbers: dict[str, float], owner: str) -> None:
    check_head_names(numbers, owner)
    check_type(owner, numbers, dict[str, int | float], 'gives jobs a number, as in {"acts": 0.01}')
    if min(numbers.values(), default=0) < 0:
        raise UsageError(f"{owner} gives jobs a number of 0 or more, not {numbers!r}.")


class TodBertMultiTaskConfig(TodBertConfig):
    """One encoder with a head for each of several jobs. The fields of `TodBertConfig` hold for all of them.

    Args:
        heads: The heads that the model has: for each job, the fields that its own config class adds, such as
            `labels`. A Trainer adds a head for each kind of label in its data.
        head_defaults: The same for a head that is yet to be added, as in `{"dst": {"head": "tracker"}}`.
        head_weights: What each job's loss counts for in their sum, where that is not 1.
    """

    model_type = "todbert_multitask"

    heads: dict[str, dict[str, Json]] | None = None
    head_defaults: dict[str, dict[str, Json]] | None = None
    head_weights: dict[str, float] | None = None

    def check(self) -> None:
        super().check()
        check_head_numbers(self.head_weights or {}, "head_weights")
        for name in ("heads", "head_defaults"):
            check_head_names(given := getattr(self, name) or {}, name)
            check_type(name, given, dict[str, dict], 'gives jobs their fields, as in {"dst": {"head": "tracker"}}')
        for job, settings in (*(self.heads or {}).items(), *(self.head_defaults or {}).items()):
            if unknown := sorted(set(settings) - set(_head_fields(job))):
                raise UsageError(f"The {job} head has no field {unknown[0]!r}. It has: {', '.join(_head_fields(job))}.")

    def head_config(self, job: str) -> TodBertConfig:
        """Return one head's config. It is the same object on each call, and changes to it are saved with this one."""
        configs = self.__dict__.setdefault("_head_configs", {})
        if job not in configs:
            own = (self.heads or {}).get(job, (self.head_defaults or {}).get(job, {}))
            configs[job] = HEAD_CONFIGS[job](**{name: getattr(self, name) for name in _SHARED}, **own)
        vars(configs[job]).update({name: getattr(self, name) for name in _SHARED})
        return configs[job]

    def to_dict(self) -> dict[str, Json]:
        settings = super().to_dict()
        configs = settings.pop("_head_configs", {})
        for job in configs.keys() & (self.heads or {}).keys():
            settings["heads"][job] = {name: getattr(configs[job], name) for name in _head_fields(job)}
        return settings
