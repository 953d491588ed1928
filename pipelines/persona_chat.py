"""The `persona-chat` pipeline."""

from collections.abc import Collection
from dataclasses import dataclass

from torch import Tensor
from transformers import PreTrainedModel
from transformers.utils import logging

from ..dialogue import Dialogue, Json
from ..errors import UsageError
from ..modeling_tod.task import Answer
from ..tokenization.persona import PersonaSparseTokenizer
from .dialogue import DialoguePipeline, Stages

logger = logging.get_logger(__name__)


@dataclass
class _Request:
    dialogue: Dialogue
    persona: Json


class PersonaChatPipeline(DialoguePipeline):
    """Answers `{"response": "...", "alpha": 0.3}`: the reply to a dialogue's last turn, and the α that it used.

    `persona=` replaces the record's target persona, `alpha=` the predicted α, and other keywords go to `generate`.
    With `num_return_sequences` above 1 the answer is a list.
    """

    def __init__(
        self, model: PreTrainedModel, tokenizer: PersonaSparseTokenizer | None = None, **kwargs: object
    ) -> None:
        if not hasattr(model, "fit_tokenizer") or tokenizer is None or not hasattr(tokenizer, "persona_ids"):
            raise UsageError("persona-chat needs a PersonaSparse checkpoint, such as one from `todkit train persona`.")
        tokenizer.windows = model.config.windows
        super().__init__(model, tokenizer, **kwargs)

    @classmethod
    def check_options(cls, names: Collection[str]) -> None:
        """`generate` checks its own."""

    def _sanitize_parameters(self, **options: object) -> Stages:
        if isinstance(options.get("alpha"), list | tuple):
            raise UsageError("The pipeline takes one alpha for a call. `model.generate` takes one for each dialogue.")
        return {"persona": options.pop("persona")} if "persona" in options else {}, options, {}

    def preprocess(self, inputs: dict[str, Dialogue], persona: Json = None) -> dict[str, _Request]:
        # The stock collator cannot pad attributes, so a batch is tokenized whole in `_forward`.
        return {"requests": _Request(inputs["dialogue"], persona)}

    def _forward(
        self, inputs: dict[str, _Request | list[_Request]], alpha: float | None = None, **options: object
    ) -> dict[str, Tensor]:
        requests = inputs["requests"] if isinstance(inputs["requests"], list) else [inputs["requests"]]
        batch = self.tokenizer.encode_dialogues([r.dialogue for r in requests], [r.persona for r in requests], "pt")
        encoded = self.model.get_encoder()(**batch.to(self.device), alpha=alpha)
        used = encoded.alpha  # before `generate` repeats it for beams
        if alpha and not encoded.has_persona.all():
            logger.warning_once("alpha has no effect without a persona. Pass persona=, or key `personas` by responder.")
        options |= {"encoder_outputs": encoded, "tokenizer": self.tokenizer, "return_dict_in_generate": False}
        sequences = self.model.generate(**batch, **options)
        return {"sequences": sequences.unflatten(0, (len(requests), -1)), "alpha": used}

    def postprocess(self, outputs: dict[str, Tensor]) -> Answer | list[Answer]:
        answers: list[Answer] = [
            {"response": self.tokenizer.decode_reply(ids), "alpha": round(outputs["alpha"].item(), 6)}
            for ids in outputs["sequences"][0]
        ]
        return answers[0] if len(answers) == 1 else answers
