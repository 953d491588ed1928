"""The `persona-chat` pipeline."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor
from transformers.utils import logging

from ..errors import UsageError
from .dialogue import DialoguePipeline

logger = logging.get_logger(__name__)


@dataclass
class _Request:
    dialogue: Any
    persona: Any


class PersonaChatPipeline(DialoguePipeline):
    """Answers `{"response": "...", "alpha": 0.3}`: the reply to a dialogue's last turn, and the α that it used.

    `persona=` replaces the record's target persona, `alpha=` the predicted α, and other keywords go to `generate`.
    With `num_return_sequences` above 1 the answer is a list.
    """

    def __init__(self, model: Any, tokenizer: Any = None, **kwargs: Any) -> None:
        if not hasattr(model, "fit_tokenizer") or not hasattr(tokenizer, "persona_ids"):
            raise UsageError("persona-chat needs a PersonaSparse checkpoint, such as one from `todkit train persona`.")
        tokenizer.windows = model.config.windows
        super().__init__(model, tokenizer, **kwargs)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict, dict, dict]:
        if isinstance(options.get("alpha"), list | tuple):
            raise UsageError("The pipeline takes one alpha for a call. `model.generate` takes one for each dialogue.")
        return {"persona": options.pop("persona")} if "persona" in options else {}, options, {}

    def preprocess(self, inputs: dict[str, Any], persona: Any = None) -> dict[str, _Request]:
        # The stock collator cannot pad attributes, so a batch is tokenized whole in `_forward`.
        return {"requests": _Request(inputs["dialogue"], persona)}

    def _forward(self, inputs: dict[str, Any], alpha: float | None = None, **options: Any) -> dict[str, Tensor]:
        requests = inputs["requests"] if isinstance(inputs["requests"], list) else [inputs["requests"]]
        batch = self.tokenizer.encode_dialogues([r.dialogue for r in requests], [r.persona for r in requests], "pt")
        encoded = self.model.get_encoder()(**batch.to(self.device), alpha=alpha)
        used = encoded.alpha  # before `generate` repeats it for beams
        if alpha and not encoded.has_persona.all():
            logger.warning_once("alpha has no effect without a persona. Pass persona=, or key `personas` by responder.")
        options |= {"encoder_outputs": encoded, "tokenizer": self.tokenizer, "return_dict_in_generate": False}
        sequences = self.model.generate(**batch, **options)
        return {"sequences": sequences.unflatten(0, (len(requests), -1)), "alpha": used}

    def postprocess(self, outputs: dict[str, Tensor]) -> Any:
        answers = [
            {"response": self.tokenizer.decode_reply(ids), "alpha": round(outputs["alpha"].item(), 6)}
            for ids in outputs["sequences"][0]
        ]
        return answers[0] if len(answers) == 1 else answers
