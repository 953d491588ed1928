"""The table of jobs. Registration, `load`, the command line, recipes, model cards and the demo all read it.

Its references are lazy, so reading it imports no torch. A job's recipes are under its name in `trainers/recipes.yaml`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    from argparse import ArgumentParser

    from transformers import PreTrainedConfig, PreTrainedModel, PreTrainedTokenizerBase

    from .dialogue import Json
    from .evaluation.reports.outcomes import Review
    from .pipelines.dialogue import DialoguePipeline
    from .trainers.data.loaders import Evaluated
    from .trainers.dialogue_trainer import DialogueTrainer

T = TypeVar("T")


@dataclass(frozen=True)
class Lazy(Generic[T]):
    """What `module:name` stands for. Calling it imports the module."""

    path: str

    def __call__(self) -> T:
        return resolve_name(self.path)


@dataclass(frozen=True)
class Job:
    """One kind of checkpoint. The defaults are those of a task of TOD-BERT."""

    name: str
    summary: str  # for --help
    task: str  # the name that `transformers.pipeline` takes
    config: Lazy[type[PreTrainedConfig]]
    model: Lazy[type[PreTrainedModel]]
    trainer: Lazy[type[DialogueTrainer]]
    card: str = "task.md"  # its model card's template, in trainers/hub/cards
    pipeline: Lazy[type[DialoguePipeline]] = Lazy("todkit.pipelines.tasks:TaskPipeline")
    tokenizer: Lazy[type[PreTrainedTokenizerBase]] = Lazy("todkit.tokenization.todbert:TodBertTokenizer")
    command: Lazy[Callable[[ArgumentParser, list[str], Job], None]] = Lazy("todkit.cli.training:train_task")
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
    review: Lazy[Callable[[DialogueTrainer, Evaluated], Review]] | None = None  # the rows of `evaluate --report`
    has_heads: bool = False  # its model holds a head for each of several other jobs, and gives all their answers


_PRETRAIN = Job(
    "pretrain",
    "adapt an encoder to dialogues that have no labels, before you train it for a task",
    "dialogue-embedding",
    Lazy("todkit.configuration.todbert:TodBertConfig"),
    Lazy("todkit.modeling_tod.todbert:TodBertForPreTraining"),
    Lazy("todkit.trainers.tasks.pretraining:TodBertPreTrainer"),
    "encoder.md",
    Lazy("todkit.pipelines.embedding:DialogueEmbeddingPipeline"),
    command=Lazy("todkit.cli.training:pretrain"),
    answer_flags=(),
    prepares_for="JOB",
)
_INTENT = Job(
    "intent",
    "name what the user wants, or answer that it is out of scope",
    "dialogue-intent",
    Lazy("todkit.configuration.tasks:TodBertIntentConfig"),
    Lazy("todkit.modeling_tod.intent:TodBertForIntentRecognition"),
    Lazy("todkit.trainers.tasks.intent:TodBertIntentTrainer"),
    "intent.md",
    Lazy("todkit.pipelines.tasks:DialogueIntentPipeline"),
    answer_flags=("every_turn", "oos_threshold", "top_k"),
    label_key="intent",
    review=Lazy("todkit.trainers.reviews:review_intents"),
)
_ENTITIES = Job(
    "entities",
    "find the things that the user names, such as a city or a date",
    "dialogue-entities",
    Lazy("todkit.configuration.tasks:TodBertEntitiesConfig"),
    Lazy("todkit.modeling_tod.entities:TodBertForEntities"),
    Lazy("todkit.trainers.tasks.entities:TodBertEntityTrainer"),
    "entities.md",
    Lazy("todkit.pipelines.tasks:DialogueEntitiesPipeline"),
    sample="entities",
    label_key="entities",
    review=Lazy("todkit.trainers.reviews:review_entities"),
)
_ACTS = Job(
    "acts",
    "name what a turn does, such as request or offer",
    "dialogue-acts",
    Lazy("todkit.configuration.tasks:TodBertActsConfig"),
    Lazy("todkit.modeling_tod.acts:TodBertForDialogueActs"),
    Lazy("todkit.trainers.tasks.acts:TodBertActTrainer"),
    "acts.md",
    Lazy("todkit.pipelines.tasks:DialogueActsPipeline"),
    answer_flags=("every_turn", "without_closing_turn"),
    label_key="acts",
    review=Lazy("todkit.trainers.reviews:review_acts"),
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
    Lazy("todkit.configuration.tasks:TodBertDSTConfig"),
    Lazy("todkit.modeling_tod.dst:TodBertForDST"),
    Lazy("todkit.trainers.tasks.dst:TodBertDSTTrainer"),
    "dst.md",
    Lazy("todkit.pipelines.tasks:DialogueStatePipeline"),
    training_flags=("ontology", "schema"),
    answer_flags=("every_turn", "details", "schema"),
    title="State",
    label_key="state",
    review=Lazy("todkit.trainers.reviews:review_states"),
)
_RESPONSE = Job(
    "response",
    "choose the best reply from a list",
    "response-selection",
    Lazy("todkit.configuration.tasks:TodBertResponseConfig"),
    Lazy("todkit.modeling_tod.response:TodBertForResponseSelection"),
    Lazy("todkit.trainers.tasks.response:TodBertResponseTrainer"),
    "response.md",
    Lazy("todkit.pipelines.tasks:ResponseSelectionPipeline"),
    training_flags=("candidates",),
    answer_flags=("every_turn", "candidates", "top_k", "without_closing_turn"),
    answers_for_reply=True,
    title="Suggested replies",
    label_key="content",
    review=Lazy("todkit.trainers.reviews:review_responses"),
)
_ALL = Job(
    "all",
    "give every answer that the data has labels for, from one model",
    "dialogue-understanding",
    Lazy("todkit.configuration.multitask:TodBertMultiTaskConfig"),
    Lazy("todkit.modeling_tod.multitask:TodBertForMultiTask"),
    Lazy("todkit.trainers.tasks.multitask:TodBertMultiTaskTrainer"),
    "multitask.md",
    Lazy("todkit.pipelines.tasks:DialogueUnderstandingPipeline"),
    command=Lazy("todkit.cli.training:train_all"),
    training_flags=("ontology", "schema", "candidates"),
    answers_for_reply=True,
    answer_flags=("every_turn", "oos_threshold", "top_k", "details", "schema", "candidates", "without_closing_turn"),
    sample="entities",
    has_heads=True,
)
_PERSONA = Job(
    "persona",
    "write replies in a persona",
    "persona-chat",
    Lazy("todkit.configuration.persona:PersonaSparseConfig"),
    Lazy("todkit.modeling_tod.persona:PersonaSparseEncoderDecoder"),
    Lazy("todkit.trainers.tasks.persona:PersonaSparseTrainer"),
    "persona.md",
    Lazy("todkit.pipelines.persona_chat:PersonaChatPipeline"),
    Lazy("todkit.tokenization.persona:PersonaSparseTokenizer"),
    command=Lazy("todkit.cli.training:train_persona"),
    sample="persona",
    training_flags=("tokenizer",),
    answer_flags=("alpha", "persona", "replies"),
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
    """The job of the checkpoint with this config, or None if the model is not one of ours."""
    fitting = [
        job
        for job in JOBS.values()
        if job.config().model_type == settings.get("model_type") and job.marks.items() <= settings.items()
    ]
    return max(fitting, key=lambda job: len(job.marks), default=None)
