"""The `persona-chat` pipeline."""

from collections.abc import Sequence

from transformers import PreTrainedModel

from ..dialogue import Dialogue
from ..errors import UsageError
from ..inference.answers import Answer
from ..inference.persona_option import with_file_read
from ..inference.processors.base import Options
from ..tokenization.persona import PersonaSparseTokenizer
from .dialogue import DialoguePipeline


class PersonaChatPipeline(DialoguePipeline):
    """Answers `{"response": "...", "alpha": 0.3}`: the reply to a dialogue's last turn, and the α that it used.

    `persona=` replaces the record's target persona, `alpha=` the predicted α, and other keywords go to `generate`.
    A persona may be a file. A model that matches facts also gives the `"fact"` that its reply carries, and
    `only_facts=True` answers a question that has none with `decline_with`.
    With `num_return_sequences` above 1 the answer is a list.
    """

    def __init__(
        self, model: PreTrainedModel, tokenizer: PersonaSparseTokenizer | None = None, **kwargs: object
    ) -> None:
        if not hasattr(model, "fit_tokenizer") or tokenizer is None or not hasattr(tokenizer, "persona_ids"):
            raise UsageError("persona-chat needs a PersonaSparse checkpoint, such as one from `todkit train persona`.")
        tokenizer.windows = model.config.windows
        super().__init__(model, tokenizer, **kwargs)

    def with_defaults(self, options: Options) -> Options:
        """Also read the file that `persona` names."""
        read = {"persona": with_file_read(options["persona"])} if "persona" in options else {}
        return super().with_defaults({**options, **read})

    def answer_batch(self, dialogues: Sequence[Dialogue], options: Options, batch_size: int) -> list[Answer]:
        if isinstance(options.get("alpha"), list | tuple):
            raise UsageError("The pipeline takes one alpha for a call. `model.generate` takes one for each dialogue.")
        batches = (dialogues[start : start + batch_size] for start in range(0, len(dialogues), batch_size))
        return [answer for batch in batches for answer in self.model.answer(self.tokenizer, batch, **options)]
