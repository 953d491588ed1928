"""Export to sentence-transformers, with that library's own modules only."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch.nn.functional import normalize

from ..modeling_tod.todbert import TodBertPreTrainedModel
from ..tokenization.todbert import TodBertTokenizer
from .check import Exported, checked_difference, fitting_probes
from .optional_packages import import_optional
from .stock import stock_model, stock_tokenizer, task_parts

# The library leaves a prompt out of the mean, except a special token at its end. With the turn's marker at the end
# of the prompt, what remains is our last turn.
_POOLING: dict[str, dict[str, str | bool]] = {
    "cls": {"pooling_mode": "cls"},
    "last_turn": {"pooling_mode": "mean", "include_prompt": False},
}


def _prompt(tokenizer: TodBertTokenizer, messages: list[dict[str, str]]) -> str:
    """All that stands between `[CLS]` and the last message's text."""
    opening = [*messages[:-1], messages[-1] | {"content": ""}]
    return tokenizer.apply_chat_template(opening, tokenize=False).removeprefix(tokenizer.cls_token).lstrip()


def write_sentence_transformer(model: TodBertPreTrainedModel, tokenizer: TodBertTokenizer, folder: Path) -> Exported:
    config, encoder = model.config, stock_model(model.base_model)
    library = import_optional("sentence_transformers")
    modules = import_optional("sentence_transformers.sentence_transformer.modules")
    user, assistant = (_prompt(tokenizer, [{"role": role, "content": ""}]) for role in ("user", "assistant"))
    is_cosine = config.similarity == "cosine"
    with TemporaryDirectory(dir=folder.parent) as scratch:
        encoder.save_pretrained(scratch)
        # With a chat template the library would send every text through it, and pool prompts too.
        stock_tokenizer(tokenizer, chat_template=None).save_pretrained(scratch)
        steps = [modules.Transformer(scratch), modules.Pooling(config.hidden_size, **_POOLING[config.pooling])]
        library.SentenceTransformer(
            modules=steps + [modules.Normalize()] * is_cosine,
            prompts={"user": user, "assistant": assistant, "query": user, "document": assistant},
            default_prompt_name="user",
            similarity_fn_name=config.similarity,
            device="cpu",
        ).save(str(folder), create_model_card=False)

    probes = fitting_probes(tokenizer, config.window)
    ours = model.base_model.embed(**tokenizer.encode_dialogues(probes, return_tensors="pt"))
    loaded = library.SentenceTransformer(str(folder), device="cpu")
    options = {"convert_to_tensor": True, "show_progress_bar": False}
    theirs = [loaded.encode(each[-1]["content"], prompt=_prompt(tokenizer, each), **options) for each in probes]
    difference = checked_difference(torch.stack(theirs), normalize(ours) if is_cosine else ours)
    return Exported(difference, ["the MLM head"] * hasattr(model, "cls") + task_parts(model))
