"""Export to the backbone's own stock class, which transformers and sentence-transformers load with none of our code."""

from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from tokenizers.processors import TemplateProcessing
from torch.nn.functional import normalize
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerFast

from ..dialogue import Message
from ..inference.optional import import_optional
from ..modeling_tod.backbones.conversion import head_names
from ..modeling_tod.backbones.encoder import stock_config
from ..modeling_tod.todbert import TodBertPreTrainedModel
from ..tokenization.todbert import TodBertTokenizer
from .check import Exported, checked_difference, fitting_probes

# The library leaves a prompt out of the mean, except a special token at its end. With the turn's marker at the end
# of the prompt, what remains is our last turn.
_POOLING: dict[str, dict[str, str | bool]] = {
    "cls": {"pooling_mode": "cls"},
    "last_turn": {"pooling_mode": "mean", "include_prompt": False},
}


def stock_model(model: TodBertPreTrainedModel) -> PreTrainedModel:
    """The backbone's masked language model for a model with a head of that shape, and else its encoder."""
    stock = AutoModelForMaskedLM.from_config(stock_config(model.config)) if hasattr(model, "cls") else None
    if stock is None or not head_names(stock):
        stock = AutoModel.from_config(stock_config(model.config))
    # We have no pooler, and one that is left out would be drawn at random on every load.
    pooler = {
        name: torch.eye(len(each)) if each.ndim == 2 else torch.zeros_like(each)
        for name, each in stock.base_model.state_dict().items()
        if name.startswith("pooler.")
    }
    encoder = {
        name: each for name, each in model.base_model.state_dict().items() if not name.startswith("dense_layers.")
    }
    stock.base_model.load_state_dict(encoder | pooler)
    if stock.base_model is not stock:
        weights = model.state_dict()
        stock.load_state_dict({theirs: weights[ours] for theirs, ours in head_names(stock).items()}, strict=False)
    return stock.eval()


def stock_tokenizer(tokenizer: TodBertTokenizer, chat_template: str | None) -> PreTrainedTokenizerFast:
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


def task_parts(model: TodBertPreTrainedModel) -> list[str]:
    """What a model holds for its task, besides the encoder."""
    has_head = any(name.startswith("head.") for name in model.state_dict())
    heads = [f"the {job} head" for job in (model.tasks if hasattr(model, "add_heads") else ())] or [
        "the task head"
    ] * has_head
    return heads + ["the response index"] * (getattr(model, "index", None) is not None)


def with_full_attention(model: TodBertPreTrainedModel) -> list[str]:
    """Let every token see every other, as a stock encoder does, and name what that loses."""
    was_causal, model.config.turn_causal = model.config.turn_causal, False
    return ["turn-causal attention, so a dialogue of several exchanges gets other vectors"] * was_causal


def write_stock(model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer, folder: Path) -> Exported:
    stock, attention = stock_model(model), with_full_attention(model)
    stock.save_pretrained(folder)
    stock_tokenizer(tokenizer, tokenizer.chat_template).save_pretrained(folder)

    probes = fitting_probes(tokenizer, model.config.max_position_embeddings)
    inputs = tokenizer.encode_dialogues(probes, model.config.max_position_embeddings, return_tensors="pt")
    has_head = stock.base_model is not stock
    ours = (model if has_head else model.base_model)(**inputs)[0]  # logits, or else token states
    encoded = AutoTokenizer.from_pretrained(folder).apply_chat_template(probes, padding=True, return_tensors="pt")
    theirs = type(stock).from_pretrained(folder)(**encoded)[0]
    real = [output[each["attention_mask"].bool()] for output, each in ((theirs, encoded), (ours, inputs))]
    dropped = ["the MLM head"] * (hasattr(model, "cls") and not has_head) + task_parts(model)
    dropped += ["the dense layers after pooling"] * bool(model.config.dense_layers)
    return Exported(checked_difference(real[0], real[1]), dropped + attention)


def _prompt(tokenizer: TodBertTokenizer, messages: list[Message]) -> str:
    """All that stands between `[CLS]` and the last message's marker, that marker included."""
    opening = [*messages[:-1], messages[-1] | {"content": ""}]
    return tokenizer.apply_chat_template(opening, tokenize=False).removeprefix(tokenizer.cls_token).lstrip()


def _text(tokenizer: TodBertTokenizer, message: Message) -> str:
    """What follows the message's marker. The backbone's prompt is part of it, or the library would not pool that."""
    prompt = getattr(tokenizer, f"{message['role']}_prompt")
    return message["content"] and f"{prompt.strip()} {message['content']}".lstrip()


def write_sentence_transformer(model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer, folder: Path) -> Exported:
    config, encoder, attention = model.config, stock_model(model.base_model), with_full_attention(model)
    library = import_optional("sentence_transformers", "sentence-transformers")
    modules = import_optional("sentence_transformers.sentence_transformer.modules", "sentence-transformers")
    user, assistant = (_prompt(tokenizer, [{"role": role, "content": ""}]) for role in ("user", "assistant"))
    is_cosine = config.similarity == "cosine"
    with TemporaryDirectory(dir=folder.parent) as scratch:
        encoder.save_pretrained(scratch)
        # With a chat template the library would send every text through it, and pool prompts too.
        stock_tokenizer(tokenizer, chat_template=None).save_pretrained(scratch)
        steps = [modules.Transformer(scratch), modules.Pooling(config.hidden_size, **_POOLING[config.pooling])]
        for linear, activation in getattr(model.base_model, "dense_layers", ()):
            steps.append(modules.Dense(linear.in_features, linear.out_features, linear.bias is not None, activation))
            steps[-1].linear.load_state_dict(linear.state_dict())
        library.SentenceTransformer(
            modules=steps + [modules.Normalize()] * is_cosine,
            prompts={"user": user, "assistant": assistant, "query": user, "document": assistant},
            default_prompt_name="user",
            similarity_fn_name=config.similarity,
            device="cpu",
        ).save(str(folder), create_model_card=False)

    probes = fitting_probes(tokenizer, config.window)
    ours = model.base_model.embed(**tokenizer.encode_dialogues(probes, return_tensors="pt"))[:, : config.vector_size]
    loaded = library.SentenceTransformer(str(folder), device="cpu")
    options = {"convert_to_tensor": True, "show_progress_bar": False}
    theirs = [loaded.encode(_text(tokenizer, each[-1]), prompt=_prompt(tokenizer, each), **options) for each in probes]
    difference = checked_difference(torch.stack(theirs), normalize(ours) if is_cosine else ours)
    prompts = {"user": tokenizer.user_prompt, "assistant": tokenizer.assistant_prompt}
    typed = [
        f"the backbone's prompt, so start each {role} text with {text!r}" for role, text in prompts.items() if text
    ]
    return Exported(difference, ["the MLM head"] * hasattr(model, "cls") + task_parts(model) + attention + typed)
