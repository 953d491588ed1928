"""Dialogue models for Hugging Face Transformers.

Importing this package registers its configs, models, tokenizers and pipelines with the Auto classes. Public names load
on first use, so reading data does not pay for importing torch.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from .import_hook import after_import
from .jobs import JOBS, Lazy

__version__ = "0.1.0"

# In a checkout, the sub-packages lie beside this folder.
if not Path(__file__).with_name("corpora").is_dir():
    __path__.append(str(Path(__file__).parents[1]))

if TYPE_CHECKING:
    from .configuration.persona import PersonaSparseConfig as PersonaSparseConfig
    from .configuration.tasks import TodBertActsConfig as TodBertActsConfig
    from .configuration.tasks import TodBertDSTConfig as TodBertDSTConfig
    from .configuration.tasks import TodBertIntentConfig as TodBertIntentConfig
    from .configuration.tasks import TodBertResponseConfig as TodBertResponseConfig
    from .configuration.todbert import TodBertConfig as TodBertConfig
    from .corpora.loading import load_dialogues as load_dialogues
    from .corpora.loading import load_sample as load_sample
    from .corpora.ontology import read_ontology as read_ontology
    from .errors import DataError as DataError
    from .errors import UsageError as UsageError
    from .evaluation.persona_rule import shows_persona as shows_persona
    from .export.formats import export_model as export_model
    from .export.onnx_models import onnx_pipeline as onnx_pipeline
    from .loading import load as load
    from .modeling_tod.acts import TodBertForDialogueActs as TodBertForDialogueActs
    from .modeling_tod.dst import TodBertForDST as TodBertForDST
    from .modeling_tod.intent import TodBertForIntentRecognition as TodBertForIntentRecognition
    from .modeling_tod.persona import PersonaSparseEncoderDecoder as PersonaSparseEncoderDecoder
    from .modeling_tod.response import TodBertForResponseSelection as TodBertForResponseSelection
    from .modeling_tod.response_index import ResponseIndex as ResponseIndex
    from .modeling_tod.todbert import TodBertForPreTraining as TodBertForPreTraining
    from .modeling_tod.todbert import TodBertModel as TodBertModel
    from .pipelines.conversation import Conversation as Conversation
    from .pipelines.embedding import DialogueEmbeddingPipeline as DialogueEmbeddingPipeline
    from .pipelines.persona_chat import PersonaChatPipeline as PersonaChatPipeline
    from .pipelines.tasks import DialogueActsPipeline as DialogueActsPipeline
    from .pipelines.tasks import DialogueIntentPipeline as DialogueIntentPipeline
    from .pipelines.tasks import DialogueStatePipeline as DialogueStatePipeline
    from .pipelines.tasks import ResponseSelectionPipeline as ResponseSelectionPipeline
    from .tokenization.persona import PersonaSparseTokenizer as PersonaSparseTokenizer
    from .tokenization.todbert import TodBertTokenizer as TodBertTokenizer
    from .trainers.arguments import PersonaSparseTrainingArguments as PersonaSparseTrainingArguments
    from .trainers.arguments import TodBertTaskArguments as TodBertTaskArguments
    from .trainers.arguments import TodBertTrainingArguments as TodBertTrainingArguments
    from .trainers.lora import lora_config as lora_config
    from .trainers.recipes import get_recipe as get_recipe
    from .trainers.tasks.acts import TodBertActTrainer as TodBertActTrainer
    from .trainers.tasks.dst import TodBertDSTTrainer as TodBertDSTTrainer
    from .trainers.tasks.intent import TodBertIntentTrainer as TodBertIntentTrainer
    from .trainers.tasks.persona import PersonaSparseTrainer as PersonaSparseTrainer
    from .trainers.tasks.pretraining import TodBertPreTrainer as TodBertPreTrainer
    from .trainers.tasks.response import TodBertResponseTrainer as TodBertResponseTrainer

_PATHS = [
    *(part.path for job in JOBS.values() for part in (job.config, job.model, job.trainer, job.pipeline, job.tokenizer)),
    "todkit.corpora.loading:load_dialogues",
    "todkit.corpora.loading:load_sample",
    "todkit.corpora.ontology:read_ontology",
    "todkit.errors:DataError",
    "todkit.errors:UsageError",
    "todkit.evaluation.persona_rule:shows_persona",
    "todkit.export.formats:export_model",
    "todkit.export.onnx_models:onnx_pipeline",
    "todkit.loading:load",
    "todkit.modeling_tod.response_index:ResponseIndex",
    "todkit.modeling_tod.todbert:TodBertModel",
    "todkit.pipelines.conversation:Conversation",
    "todkit.trainers.arguments:PersonaSparseTrainingArguments",
    "todkit.trainers.arguments:TodBertTaskArguments",
    "todkit.trainers.arguments:TodBertTrainingArguments",
    "todkit.trainers.lora:lora_config",
    "todkit.trainers.recipes:get_recipe",
]
_PUBLIC = {path.partition(":")[2]: Lazy[object](path) for path in _PATHS}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> object:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'todkit' has no attribute {name!r}")
    return _PUBLIC[name]()


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


after_import("transformers", lambda: import_module(".registration", __name__))
