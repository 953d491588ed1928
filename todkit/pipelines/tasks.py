"""The pipelines of TOD-BERT's checkpoints."""

import os
from collections.abc import Mapping, Sequence

from transformers import PreTrainedModel

from ..errors import UsageError
from ..inference.locks import changing
from ..inference.pipeline import TaskPipeline
from ..inference.processors.intent import check_intent_examples
from ..jobs import JOBS
from ..tokenization.todbert import TodBertTokenizer
from .dialogue import DialoguePipeline
from .untrained_intents import with_intent_head


class TodBertPipeline(TaskPipeline, DialoguePipeline):
    """Answers for a dialogue's last turn, or with `every_turn=True` for each."""

    def __init__(self, model: PreTrainedModel, tokenizer: TodBertTokenizer | None = None, **kwargs: object) -> None:
        jobs = next(
            own for cls in type(self).__mro__ if (own := [job for job in JOBS.values() if job.pipeline() is cls])
        )
        if jobs[0].prepares_for and hasattr(model, "tasks"):  # every task's encoder gives embeddings
            model = model.base_model
        if not any(
            job.model_type == model.config.model_type or (job.prepares_for and hasattr(model, "predictor"))
            for job in jobs
        ) or not hasattr(tokenizer, "turn_encoder"):
            command = "pretrain" if jobs[0].prepares_for else f"train {jobs[0].name}"
            raise UsageError(
                f"This pipeline needs a checkpoint that `todkit {command}` saved, and got one of type "
                f"{model.config.model_type}. todkit.load opens any model, and any encoder, with its own pipeline."
            )
        super().__init__(model, tokenizer, **kwargs)

    def add_intents(self, examples: Mapping[str, Sequence[str]]) -> None:
        """Add intents or examples of known ones. An encoder without a head becomes an intent model."""
        check_intent_examples(examples)
        with changing():
            if examples and "intent" not in self.model.processors:
                self.model = with_intent_head(self.model, self.tokenizer)
                if not hasattr(self.model, "add_heads"):
                    self.__class__, self.task, self.defaults = DialogueIntentPipeline, JOBS["intent"].task, {}
        super().add_intents(examples)

    def save_pretrained(self, save_directory: str | os.PathLike[str], *args: object, **kwargs: object) -> None:
        """Save the model and the tokenizer, with the schema that the pipeline was given."""
        with changing():
            self.adopt_schema()
        super().save_pretrained(save_directory, *args, **kwargs)


class DialogueEmbeddingPipeline(TodBertPipeline):
    """Answers `{"embedding": [...]}`. Dot products of embeddings rank responses as the model was trained to.

    Vectors of a cosine model have unit length. To embed a response, give it as one `assistant` message.
    """


class DialogueIntentPipeline(TodBertPipeline):
    """Answers `{"intent": ..., "score": ...}` for the last user turn. `top_k` adds a `"ranking"` of such pairs."""


class DialogueEntitiesPipeline(TodBertPipeline):
    """Answers `{"entities": [{"entity", "start", "end", "value", "score"}]}` for the last user turn."""


class DialogueStatePipeline(TodBertPipeline):
    """Answers `{"state": {...}}`. `details=True` adds `"slots"`: each one's probability, turn and span.

    A model with the schema head takes a `schema`: its slots, or a file of them. Its details also list
    the slots that are still `"unset"`.
    """


class DialogueActsPipeline(TodBertPipeline):
    """Answers `{"acts": [...]}`: what the last assistant turn does, or for a `next_acts` model the one to come."""


class ResponseSelectionPipeline(TodBertPipeline):
    """Answers `{"responses": [{"text": ..., "score": ...}]}`, the best `top_k` first.

    `candidates` is a list of replies, a file with one a line, or a `ResponseIndex` or its file. By default the
    model chooses among the replies that were saved with it.
    """


class DialogueUnderstandingPipeline(TodBertPipeline):
    """Answers with the keys of every head that the model has, and takes the options and methods of their pipelines.

    `top_k` holds for intents and for replies.
    """
