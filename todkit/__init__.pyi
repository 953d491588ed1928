# The public names. `__init__.py` reads these lines, so each imports one name.

from .configuration.persona import PersonaSparseConfig as PersonaSparseConfig
from .configuration.tasks import TodBertActsConfig as TodBertActsConfig
from .configuration.tasks import TodBertDSTConfig as TodBertDSTConfig
from .configuration.tasks import TodBertEntitiesConfig as TodBertEntitiesConfig
from .configuration.tasks import TodBertIntentConfig as TodBertIntentConfig
from .configuration.tasks import TodBertResponseConfig as TodBertResponseConfig
from .configuration.todbert import TodBertConfig as TodBertConfig
from .corpora.loading import load_dialogues as load_dialogues
from .corpora.loading import load_sample as load_sample
from .corpora.loading import read_synonyms as read_synonyms
from .corpora.ontology import read_ontology as read_ontology
from .discovery import Discovery as Discovery
from .discovery import discover_intents as discover_intents
from .errors import DataError as DataError
from .errors import UsageError as UsageError
from .evaluation.persona_rule import shows_persona as shows_persona
from .export.formats import export_model as export_model
from .export.onnx_models import onnx_pipeline as onnx_pipeline
from .loading import load as load
from .modeling_tod.acts import TodBertForDialogueActs as TodBertForDialogueActs
from .modeling_tod.dst import TodBertForDST as TodBertForDST
from .modeling_tod.entities import TodBertForEntities as TodBertForEntities
from .modeling_tod.intent import TodBertForIntentRecognition as TodBertForIntentRecognition
from .modeling_tod.persona import PersonaSparseEncoderDecoder as PersonaSparseEncoderDecoder
from .modeling_tod.response import TodBertForResponseSelection as TodBertForResponseSelection
from .modeling_tod.response_index import ResponseIndex as ResponseIndex
from .modeling_tod.todbert import TodBertForPreTraining as TodBertForPreTraining
from .modeling_tod.todbert import TodBertModel as TodBertModel
from .pipelines.conversation import Conversation as Conversation
from .pipelines.embedding import DialogueEmbeddingPipeline as DialogueEmbeddingPipeline
from .pipelines.persona_chat import PersonaChatPipeline as PersonaChatPipeline
from .pipelines.schemas import read_schema as read_schema
from .pipelines.tasks import DialogueActsPipeline as DialogueActsPipeline
from .pipelines.tasks import DialogueEntitiesPipeline as DialogueEntitiesPipeline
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
from .trainers.tasks.entities import TodBertEntityTrainer as TodBertEntityTrainer
from .trainers.tasks.intent import TodBertIntentTrainer as TodBertIntentTrainer
from .trainers.tasks.persona import PersonaSparseTrainer as PersonaSparseTrainer
from .trainers.tasks.pretraining import TodBertPreTrainer as TodBertPreTrainer
from .trainers.tasks.response import TodBertResponseTrainer as TodBertResponseTrainer

__version__: str
__all__: list[str]
