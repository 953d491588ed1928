"""The table of jobs. Registration, `load`, the command line, recipes, model cards and the demo all read it.

Its references are lazy, so reading it imports no torch. A job's recipes are under its name in `trainers/recipes.yaml`.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

    from .dialogue import Json
    from .evaluation.tasks.base import Evaluator
    from .inference.processors.base import Processor
    from .pipelines.dialogue import DialoguePipeline
    from .trainers.dialogue_trainer import DialogueTrainer
    from .trainers.tasks.base import TrainingTask

T = TypeVar("T")


@dataclass(frozen=True)
class Lazy(Generic[T]):
    """A reference to `module:name` inside todkit. Calling it imports the module."""

    path: str

    def __call__(self) -> T:
        return resolve_name(f"todkit.{self.path}")


@dataclass(frozen=True)
class Job:
    """One kind of checkpoint. The defaults are those of a task of TOD-BERT."""

    name: str
    summary: str  # for --help
    task: str  # the name that `transformers.pipeline` takes
    model_type: str
    model: Lazy[type[PreTrainedModel]]
    trainer: Lazy[type[DialogueTrainer]]
    card: str = "task.md"  # its model card's template, in trainers/hub/cards
    pipeline: Lazy[type[DialoguePipeline]] = Lazy("pipelines.tasks:TodBertPipeline")
    tokenizer: Lazy[type[PreTrainedTokenizerBase]] = Lazy("tokenization.todbert:TodBertTokenizer")
    # A task's text handling, its metrics and its training.
    processor: Lazy[type[Processor]] | None = None
    evaluator: Lazy[type[Evaluator]] = Lazy("evaluation.tasks.base:Evaluator")
    training: Lazy[type[TrainingTask]] = Lazy("trainers.tasks.base:TrainingTask")
    marks: Mapping[str, Json] = field(default_factory=dict)  # config values that set it apart from a job with its model
    training_flags: tuple[str, ...] = ()  # those of `train` that not every job takes
    answer_flags: tuple[str, ...] = ("every_turn",)  # the same for `evaluate`, `predict` and `chat`
    evaluation: Mapping[str, Json] = field(default_factory=dict)  # training arguments for `evaluate`
    sample: str = "task"  # the kind of embedded sample that it trains on without data
    reads_prose: bool = False  # its data may be plain text
    answers_for_reply: bool = False  # `predict` answers in place of a dialogue's closing assistant turn
    prepares_for: str | None = None  # it is only a first stage, for this job
    title: str | None = None  # of its card in the demo; by default its name
    label_key: str | None = None  # where a message has its true label, for `predict --with_input`
    has_heads: bool = False  # its model holds a head for each of several other jobs, and gives all their answers

    def config(self) -> type[PreTrainedConfig]:
        return self.model().config_class

    @property
    def is_task(self) -> bool:
        """Whether its model is TOD-BERT under one or more heads."""
        return self.model_type.startswith("todbert_")


_PRETRAIN = Job(
    "pretrain",
    "adapt an encoder to dialogues that have no labels, before you train it for a task",
    "dialogue-embedding",
    "todbert",
    Lazy("modeling_tod.pretraining:TodBertForPreTraining"),
    Lazy("trainers.tasks.pretraining:TodBertPreTrainer"),
    "encoder.md",
    Lazy("pipelines.tasks:DialogueEmbeddingPipeline"),
    processor=Lazy("inference.processors.embedding:EmbeddingProcessor"),
    training_flags=("anchor_data",),
    answer_flags=(),
    prepares_for="JOB",
)
_INTENT_FLAGS = ("every_turn", "oos_threshold", "top_k", "among", "contexts")
_INTENT = Job(
    "intent",
    "name what the user wants, or answer that it is out of scope",
    "dialogue-intent",
    "todbert_intent",
    Lazy("modeling_tod.intent:TodBertForIntentRecognition"),
    Lazy("trainers.task_trainer:TodBertIntentTrainer"),
    "intent.md",
    Lazy("pipelines.tasks:DialogueIntentPipeline"),
    processor=Lazy("inference.processors.intent:IntentProcessor"),
    evaluator=Lazy("evaluation.tasks.intent:IntentEvaluator"),
    training=Lazy("trainers.tasks.intent:IntentTraining"),
    answer_flags=_INTENT_FLAGS,
    label_key="intent",
)
_ENTITIES = Job(
    "entities",
    "find the things that the user names, such as a city or a date",
    "dialogue-entities",
    "todbert_entities",
    Lazy("modeling_tod.entities:TodBertForEntities"),
    Lazy("trainers.task_trainer:TodBertEntityTrainer"),
    "entities.md",
    Lazy("pipelines.tasks:DialogueEntitiesPipeline"),
    processor=Lazy("inference.processors.entities:EntitiesProcessor"),
    evaluator=Lazy("evaluation.tasks.entities:EntitiesEvaluator"),
    training=Lazy("trainers.tasks.entities:EntitiesTraining"),
    sample="entities",
    label_key="entities",
)
_ACTS = Job(
    "acts",
    "name what a turn does, such as request or offer",
    "dialogue-acts",
    "todbert_acts",
    Lazy("modeling_tod.acts:TodBertForDialogueActs"),
    Lazy("trainers.task_trainer:TodBertActTrainer"),
    "acts.md",
    Lazy("pipelines.tasks:DialogueActsPipeline"),
    processor=Lazy("inference.processors.acts:ActsProcessor"),
    evaluator=Lazy("evaluation.tasks.acts:ActsEvaluator"),
    training=Lazy("trainers.tasks.acts:ActsTraining"),
    answer_flags=("every_turn", "without_closing_turn"),
    label_key="acts",
)
_NEXT_ACTS = replace(
    _ACTS,
    name="next-acts",
    summary="predict what the assistant's next turn should do",
    marks={"next_acts": True},
    answers_for_reply=True,
    title="Next acts",
)
_DST = Job(
    "dst",
    "track the dialogue state, which is all that the user has asked for so far",
    "dialogue-state",
    "todbert_dst",
    Lazy("modeling_tod.dst:TodBertForDST"),
    Lazy("trainers.task_trainer:TodBertDSTTrainer"),
    "dst.md",
    Lazy("pipelines.tasks:DialogueStatePipeline"),
    processor=Lazy("inference.processors.state:StateProcessor"),
    evaluator=Lazy("evaluation.tasks.state:StateEvaluator"),
    training=Lazy("trainers.tasks.dst:StateTraining"),
    training_flags=("ontology", "schema"),
    answer_flags=("every_turn", "details", "schema"),
    title="State",
    label_key="state",
)
_RESPONSE = Job(
    "response",
    "choose the best reply from a list",
    "response-selection",
    "todbert_response",
    Lazy("modeling_tod.response:TodBertForResponseSelection"),
    Lazy("trainers.task_trainer:TodBertResponseTrainer"),
    "response.md",
    Lazy("pipelines.tasks:ResponseSelectionPipeline"),
    processor=Lazy("inference.processors.response:ResponseProcessor"),
    evaluator=Lazy("evaluation.tasks.response:ResponseEvaluator"),
    training=Lazy("trainers.tasks.response:ResponseTraining"),
    training_flags=("candidates",),
    answer_flags=("every_turn", "candidates", "top_k", "without_closing_turn"),
    answers_for_reply=True,
    title="Suggested replies",
    label_key="content",
)
_ALL = Job(
    "all",
    "give every answer that the data has labels for, from one model",
    "dialogue-understanding",
    "todbert_multitask",
    Lazy("modeling_tod.multitask:TodBertForMultiTask"),
    Lazy("trainers.task_trainer:TodBertMultiTaskTrainer"),
    "multitask.md",
    Lazy("pipelines.tasks:DialogueUnderstandingPipeline"),
    training_flags=("ontology", "schema", "candidates"),
    answers_for_reply=True,
    answer_flags=(*_INTENT_FLAGS, "details", "schema", "candidates", "without_closing_turn"),
    sample="entities",
    has_heads=True,
)
_PERSONA = Job(
    "persona",
    "write replies in a persona",
    "persona-chat",
    "persona_sparse",
    Lazy("modeling_tod.persona:PersonaSparseEncoderDecoder"),
    Lazy("trainers.tasks.persona:PersonaSparseTrainer"),
    "persona.md",
    Lazy("pipelines.persona_chat:PersonaChatPipeline"),
    Lazy("tokenization.persona:PersonaSparseTokenizer"),
    sample="persona",
    training_flags=("tokenizer",),
    answer_flags=("alpha", "persona", "only_facts", "decline_with", "replies"),
    evaluation={"predict_with_generate": True, "per_device_eval_batch_size": 4},
    answers_for_reply=True,
    label_key="content",
)
_LM = replace(
    _PERSONA,
    name="lm",
    summary="learn a language model for persona to start from, from scratch or from --model",
    card="language_model.md",
    marks={"stage": "lm"},
    evaluation={"stage": "lm"},
    reads_prose=True,
    prepares_for="persona",
)
_TASKS = (_INTENT, _ENTITIES, _ACTS, _NEXT_ACTS, _DST, _RESPONSE, _ALL)
JOBS = {job.name: job for job in (_PRETRAIN, *_TASKS, _PERSONA, _LM)}


def job_of(settings: Mapping[str, Json]) -> Job | None:
    """Return the job of the checkpoint with this config, or None if the model is not one of ours."""
    of_type = (job for job in JOBS.values() if job.model_type == settings.get("model_type"))
    fitting = (job for job in of_type if job.marks.items() <= settings.items())
    return max(fitting, key=lambda job: len(job.marks), default=None)
