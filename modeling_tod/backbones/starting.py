"""`from_backbone`: start a TOD-BERT model from a stock encoder or from another checkpoint."""

import os
from typing import TypeVar, cast

import torch

from ...configuration.checks import split_options
from ...configuration.hub import locate
from ...configuration.migrations import migrate_config
from ...configuration.todbert import TodBertConfig
from ...errors import UsageError
from ...tokenization.todbert import TodBertTokenizer
from ..dst import TodBertForDST
from ..heads.masked_lm import MLM_HEAD_PREFIX
from ..multitask import TodBertForMultiTask
from ..pretraining import TodBertForPreTraining
from ..task import TodBertTaskModel
from ..todbert import TodBertPreTrainedModel
from .checkpoints import Options, Settings, check_new_head, check_same_vocabulary, read_config, read_model
from .conversion import complete_weights, convert_config, encoder_fields, is_todbert, read_stock, stock_weights
from .encoder import first_position
from .probe import choose_packing
from .sentence_encoder import SentenceEncoder

Model = TypeVar("Model", bound=TodBertPreTrainedModel)


def start_from_backbone(
    cls: type[Model], name: str | os.PathLike[str], tokenizer: TodBertTokenizer, replace_head: bool, options: Options
) -> Model:
    name = locate(name)
    hub, overrides = split_options(options, cls.config_class, fixed=("num_attention_heads", "backbone_settings"))
    settings = saved = read_config(name, (), **hub)
    if is_todbert(saved):  # a task's encoder is read like a pre-trained one that lacks its MLM head
        settings = saved = migrate_config(saved)
        config = TodBertConfig(**{key: saved[key] for key in saved.keys() & TodBertConfig.__annotations__.keys()})
        loading = dict(hub, config=config)
        source, missing = read_model(TodBertForPreTraining, name, loading, lambda key: key.startswith(MLM_HEAD_PREFIX))
        weights = {key: value for key, value in source.state_dict().items() if key not in missing}
    else:
        source, missing = read_stock(name, saved, hub)
        settings = encoder_fields(source.config, first_position(source.base_model))
        weights = stock_weights(source, missing)
    if not hasattr(tokenizer, "dialogue_ids"):
        raise UsageError(f"from_backbone needs the tokenizer TodBertTokenizer.from_pretrained({name!r}).")
    check_same_vocabulary(name, settings, tokenizer)
    if overrides.get("follow_backbone") and not is_todbert(saved):
        declared = SentenceEncoder(name, hub)
        overrides = declared.config_fields(tokenizer, overrides) | overrides
        weights |= declared.dense_weights() if overrides.get("dense_layers") else {}
    elif overrides.get("follow_backbone") and not saved.get("follow_backbone"):
        overrides.setdefault("pooling", "last_turn")
    if saved["model_type"] == cls.config_class.model_type and "value_features" in saved and "labels" not in overrides:
        overrides["value_features"] = saved["value_features"]  # a trained tagger keeps the inputs that it learnt from
    dtype = overrides.pop("dtype", None) or torch.float32
    config = convert_config(cls.config_class, settings, tokenizer, overrides)
    if config.max_position_embeddings > (most := cast(int, settings["max_position_embeddings"])):
        raise UsageError(f"{name} has {most} positions. A backbone's shape cannot be changed.")
    config.name_or_path, config.dtype = name, saved.get("dtype") or "float32" if dtype == "auto" else dtype
    model = cls(config).eval()
    embedding = f"bert.{model.base_model.embedding_weight_name}"
    whole = complete_weights(weights, embedding, config, tokenizer, is_todbert(saved))
    prefix = "bert." if model.base_model is model else ""
    own = {key: value for key, value in model.state_dict().items() if not key.startswith("head.")}
    for key, value in own.items():
        if whole.get(prefix + key, torch.empty(0)).shape != value.shape:
            raise UsageError(f"The config does not fit {name} at {key}. A backbone's shape cannot be changed.")
    model.load_state_dict({key: whole[prefix + key] for key in own}, strict=False)
    choose_packing(name, config, model.base_model.backbone)
    model.has_new_head = f"{MLM_HEAD_PREFIX}transform.dense.weight" not in weights
    tokenizer.set_prompts(config.user_prompt, config.assistant_prompt)
    tokenizer.max_dialogue_length, tokenizer.spell_symbols, tokenizer.keep_start = config.window, True, False
    if isinstance(model, TodBertTaskModel):
        _start_heads(model, name, saved, tokenizer, hub, replace_head)
    config.dtype = getattr(torch, config.dtype) if isinstance(config.dtype, str) else config.dtype
    return model.eval().to(config.dtype)


def _start_heads(
    model: TodBertTaskModel, name: str, saved: Settings, tokenizer: TodBertTokenizer, hub: Options, replace_head: bool
) -> None:
    """Keep the checkpoint's heads, if it has the same tasks with the same meaning. Otherwise start new ones."""
    config, is_multitask = model.config, hasattr(model.config, "head_config")
    for job in model.tasks if is_multitask else ():
        config.head_config(job)  # copies `packed`, which `choose_packing` has just set
    fields = [] if is_multitask else next(iter(model.tasks.values())).head_fields
    changed = [each for each in fields if saved.get(each, getattr(config, each)) != getattr(config, each)]
    if saved["model_type"] == config.model_type and not changed:
        stored = read_model(type(model), name, hub)[0].head.state_dict()
        model.head.load_state_dict({key: stored[key] for key in model.head.state_dict()})
        model.load_own_files(name, hub)
        return
    if saved["model_type"] == config.model_type and "next_acts" not in changed:
        check_new_head(name, "head", changed, replace_head)
    for task in model.tasks.values():
        task.start_head(model, tokenizer, {} if is_multitask else saved)
    if "dst" in model.tasks and saved["model_type"] != config.model_type:
        start_tracker(model, name, hub)


def schema_head_of(saved: Settings) -> Settings | None:
    """Return the settings of a checkpoint's schema head, if it has one."""
    own = cast(dict[str, Settings], saved.get("heads") or {}).get("dst", saved)
    return own if own.get("head") == "schema" else None


def start_tracker(model: TodBertTaskModel, name: str, hub: Options) -> None:
    """Start a new tracker from a checkpoint's schema head, if it has one. Those weights suit any slots."""
    if schema_head_of(saved := read_config(name, (), **hub)):
        source = read_model(TodBertForMultiTask if saved.get("heads") else TodBertForDST, name, hub)[0]
        stored, own = source.heads["dst"].state_dict(), model.heads["dst"].state_dict()
        for key in stored.keys() & own.keys():
            rows = min(len(stored[key]), len(own[key]))  # the last ones are for the lengths up to `max_value_length`
            own[key][:rows] = stored[key][:rows]
