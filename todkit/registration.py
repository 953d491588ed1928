"""Importing this module tells the Auto classes and `pipeline` about ours."""

from typing import Any

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration.persona import PersonaSparseConfig
from .configuration.tasks import TodBertIntentConfig
from .configuration.todbert import TodBertConfig
from .modeling_tod.acts import TodBertForDialogueActs
from .modeling_tod.dst import TodBertForDST
from .modeling_tod.intent import TodBertForIntentRecognition
from .modeling_tod.persona import PersonaSparseEncoderDecoder
from .modeling_tod.response import TodBertForResponseSelection
from .modeling_tod.todbert import TodBertForPreTraining, TodBertModel
from .pipelines.embedding import DialogueEmbeddingPipeline
from .pipelines.persona_chat import PersonaChatPipeline
from .pipelines.tasks import (
    DialogueActsPipeline,
    DialogueIntentPipeline,
    DialogueStatePipeline,
    ResponseSelectionPipeline,
)
from .tokenization.persona import PersonaSparseTokenizer
from .tokenization.todbert import TodBertTokenizer

AutoConfig.register(TodBertConfig.model_type, TodBertConfig, exist_ok=True)
AutoTokenizer.register(TodBertConfig, TodBertTokenizer, exist_ok=True)
AutoModel.register(TodBertConfig, TodBertModel, exist_ok=True)
AutoModelForMaskedLM.register(TodBertConfig, TodBertForPreTraining, exist_ok=True)
AutoModelForPreTraining.register(TodBertConfig, TodBertForPreTraining, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline("dialogue-embedding", DialogueEmbeddingPipeline, pt_model=AutoModel, type="text")

_TASKS: dict[str, tuple[Any, Any]] = {
    "dialogue-intent": (TodBertForIntentRecognition, DialogueIntentPipeline),
    "dialogue-state": (TodBertForDST, DialogueStatePipeline),
    "dialogue-acts": (TodBertForDialogueActs, DialogueActsPipeline),
    "response-selection": (TodBertForResponseSelection, ResponseSelectionPipeline),
}
for task, (model_class, pipeline_class) in _TASKS.items():
    config_class = model_class.config_class
    AutoConfig.register(config_class.model_type, config_class, exist_ok=True)
    AutoTokenizer.register(config_class, TodBertTokenizer, exist_ok=True)
    AutoModel.register(config_class, model_class, exist_ok=True)
    PIPELINE_REGISTRY.register_pipeline(task, pipeline_class, pt_model=AutoModel, type="text")
AutoModelForSequenceClassification.register(TodBertIntentConfig, TodBertForIntentRecognition, exist_ok=True)

AutoConfig.register(PersonaSparseConfig.model_type, PersonaSparseConfig, exist_ok=True)
AutoTokenizer.register(PersonaSparseConfig, PersonaSparseTokenizer, exist_ok=True)
AutoModel.register(PersonaSparseConfig, PersonaSparseEncoderDecoder, exist_ok=True)
AutoModelForSeq2SeqLM.register(PersonaSparseConfig, PersonaSparseEncoderDecoder, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline("persona-chat", PersonaChatPipeline, pt_model=AutoModelForSeq2SeqLM, type="text")
