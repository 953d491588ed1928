"""Importing this module tells the Auto classes and `pipeline` about ours."""

from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForMaskedLM,
    AutoModelForPreTraining,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
)
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration.persona import PersonaSparseConfig
from .configuration.todbert import TodBertConfig
from .modeling_tod.persona import PersonaSparseEncoderDecoder
from .modeling_tod.todbert import TodBertForPreTraining, TodBertModel
from .pipelines.embedding import DialogueEmbeddingPipeline
from .pipelines.persona_chat import PersonaChatPipeline
from .tokenization.persona import PersonaSparseTokenizer
from .tokenization.todbert import TodBertTokenizer

AutoConfig.register(TodBertConfig.model_type, TodBertConfig, exist_ok=True)
AutoTokenizer.register(TodBertConfig, TodBertTokenizer, exist_ok=True)
AutoModel.register(TodBertConfig, TodBertModel, exist_ok=True)
AutoModelForMaskedLM.register(TodBertConfig, TodBertForPreTraining, exist_ok=True)
AutoModelForPreTraining.register(TodBertConfig, TodBertForPreTraining, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline("dialogue-embedding", DialogueEmbeddingPipeline, pt_model=AutoModel, type="text")

AutoConfig.register(PersonaSparseConfig.model_type, PersonaSparseConfig, exist_ok=True)
AutoTokenizer.register(PersonaSparseConfig, PersonaSparseTokenizer, exist_ok=True)
AutoModel.register(PersonaSparseConfig, PersonaSparseEncoderDecoder, exist_ok=True)
AutoModelForSeq2SeqLM.register(PersonaSparseConfig, PersonaSparseEncoderDecoder, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline("persona-chat", PersonaChatPipeline, pt_model=AutoModelForSeq2SeqLM, type="text")
