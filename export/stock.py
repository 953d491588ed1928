"""Export to stock BERT, which transformers loads with none of our code."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from tokenizers.processors import TemplateProcessing
from transformers import AutoTokenizer, BertConfig, BertForMaskedLM, BertModel, PreTrainedTokenizerFast

from ..errors import UsageError
from .check import Exported, checked_difference, fitting_probes

_BERT_FIELDS = (
    "vocab_size",
    "hidden_size",
    "num_hidden_layers",
    "num_attention_heads",
    "intermediate_size",
    "hidden_act",
    "hidden_dropout_prob",
    "attention_probs_dropout_prob",
    "max_position_embeddings",
    "type_vocab_size",
    "initializer_range",
    "layer_norm_eps",
    "tie_word_embeddings",
    "pad_token_id",
)


def stock_bert(model: Any) -> Any:
    """`BertForMaskedLM` for a model with that head, and else the encoder as `BertModel`."""
    if model.config.turn_causal:
        raise UsageError(
            f"{model.name_or_path} has turn-causal attention. Stock BERT lets every token see every other, and would "
            "give other outputs. Export to onnx, which takes all but state trackers, or train with --turn_causal false."
        )
    config = BertConfig(**{name: getattr(model.config, name) for name in _BERT_FIELDS})
    if hasattr(model, "cls"):
        stock, weights = BertForMaskedLM(config), model.state_dict()
    else:  # we have no pooler, and one that is left out would be drawn at random on every load
        width = config.hidden_size
        pooler = {"pooler.dense.weight": torch.eye(width), "pooler.dense.bias": torch.zeros(width)}
        stock, weights = BertModel(config), model.base_model.state_dict() | pooler
    stock.load_state_dict(weights)
    return stock.eval()


def stock_tokenizer(tokenizer: Any, chat_template: str | None) -> Any:
    """Our vocabulary, with no `[SEP]` after a text. `BertTokenizer` would put that back whenever it loads."""
    backend, cls, sep = deepcopy(tokenizer.backend_tokenizer), tokenizer.cls_token, tokenizer.sep_token
    backend.no_truncation()
    backend.no_padding()
    backend.post_processor = TemplateProcessing(
        single=f"{cls} $A",
        pair=f"{cls} $A {sep} $B:1 {sep}:1",
        special_tokens=[(cls, tokenizer.cls_token_id), (sep, tokenizer.sep_token_id)],
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=backend,
        model_max_length=tokenizer.max_dialogue_length,
        truncation_side="left",
        model_input_names=tokenizer.model_input_names,
        chat_template=chat_template,
        **tokenizer.special_tokens_map,
    )


def task_parts(model: Any) -> list[str]:
    """What a model holds for its task, besides the encoder."""
    has_head = any(name.startswith("head.") for name in model.state_dict())
    return ["the task head"] * has_head + ["the response index"] * (getattr(model, "index", None) is not None)


def write_bert(model: Any, tokenizer: Any, folder: Path) -> Exported:
    stock = stock_bert(model)
    stock.save_pretrained(folder)
    stock_tokenizer(tokenizer, tokenizer.chat_template).save_pretrained(folder)

    probes = fitting_probes(tokenizer, model.config.max_position_embeddings)
    inputs = tokenizer.encode_dialogues(probes, model.config.max_position_embeddings, return_tensors="pt")
    ours = (model if hasattr(model, "cls") else model.base_model)(**inputs)[0]  # logits, or else token states
    encoded = AutoTokenizer.from_pretrained(folder).apply_chat_template(probes, padding=True, return_tensors="pt")
    theirs = type(stock).from_pretrained(folder)(**encoded)[0]
    real = [output[each["attention_mask"].bool()] for output, each in ((theirs, encoded), (ours, inputs))]
    return Exported(checked_difference(real[0], real[1]), task_parts(model))
