"""Importing this module tells the Auto classes and `pipeline` about ours."""

from transformers import AutoConfig, AutoModel, AutoModelForMaskedLM, AutoModelForPreTraining, AutoTokenizer
from transformers.pipelines import PIPELINE_REGISTRY

from .configuration.todbert import TodBertConfig
from .modeling_tod.todbert import TodBertForPreTraining, TodBertModel
from .pipelines.embedding import DialogueEmbeddingPipeline
from .tokenization.todbert import TodBertTokenizer

AutoConfig.register(TodBertConfig.model_type, TodBertConfig, exist_ok=True)
AutoTokenizer.register(TodBertConfig, TodBertTokenizer, exist_ok=True)
AutoModel.register(TodBertConfig, TodBertModel, exist_ok=True)
AutoModelForMaskedLM.register(TodBertConfig, TodBertForPreTraining, exist_ok=True)
AutoModelForPreTraining.register(TodBertConfig, TodBertForPreTraining, exist_ok=True)
PIPELINE_REGISTRY.register_pipeline("dialogue-embedding", DialogueEmbeddingPipeline, pt_model=AutoModel, type="text")
