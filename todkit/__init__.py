"""Dialogue models for Hugging Face Transformers.

Importing this package registers its configs, models, tokenizers and pipelines with the Auto classes. Public names load
on first use, so reading data does not pay for importing torch.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .import_hook import after_import

__version__ = "0.1.0"

# In a checkout, the sub-packages lie beside this folder.
if not Path(__file__).with_name("corpora").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

if TYPE_CHECKING:
    from .configuration.persona import PersonaSparseConfig as PersonaSparseConfig
    from .configuration.todbert import TodBertConfig as TodBertConfig
    from .corpora.loading import load_dialogues as load_dialogues
    from .corpora.loading import load_sample as load_sample
    from .corpora.records import DataError as DataError
    from .evaluation.persona_rule import shows_persona as shows_persona
    from .modeling_tod.persona import PersonaSparseEncoderDecoder as PersonaSparseEncoderDecoder
    from .modeling_tod.todbert import TodBertForPreTraining as TodBertForPreTraining
    from .modeling_tod.todbert import TodBertModel as TodBertModel
    from .pipelines.embedding import DialogueEmbeddingPipeline as DialogueEmbeddingPipeline
    from .pipelines.persona_chat import PersonaChatPipeline as PersonaChatPipeline
    from .tokenization.persona import PersonaSparseTokenizer as PersonaSparseTokenizer
    from .tokenization.todbert import TodBertTokenizer as TodBertTokenizer
    from .trainers.arguments import PersonaSparseTrainingArguments as PersonaSparseTrainingArguments
    from .trainers.arguments import TodBertTrainingArguments as TodBertTrainingArguments
    from .trainers.persona import PersonaSparseTrainer as PersonaSparseTrainer
    from .trainers.pretraining import TodBertPreTrainer as TodBertPreTrainer
    from .trainers.recipes import get_recipe as get_recipe

_MODULES = {
    "DataError": "corpora.records",
    "DialogueEmbeddingPipeline": "pipelines.embedding",
    "PersonaChatPipeline": "pipelines.persona_chat",
    "PersonaSparseConfig": "configuration.persona",
    "PersonaSparseEncoderDecoder": "modeling_tod.persona",
    "PersonaSparseTokenizer": "tokenization.persona",
    "PersonaSparseTrainer": "trainers.persona",
    "PersonaSparseTrainingArguments": "trainers.arguments",
    "TodBertConfig": "configuration.todbert",
    "TodBertForPreTraining": "modeling_tod.todbert",
    "TodBertModel": "modeling_tod.todbert",
    "TodBertPreTrainer": "trainers.pretraining",
    "TodBertTokenizer": "tokenization.todbert",
    "TodBertTrainingArguments": "trainers.arguments",
    "get_recipe": "trainers.recipes",
    "load_dialogues": "corpora.loading",
    "load_sample": "corpora.loading",
    "shows_persona": "evaluation.persona_rule",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'todkit' has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


after_import("transformers", lambda: import_module(".registration", __name__))
