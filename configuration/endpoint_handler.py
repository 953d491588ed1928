# Written by todkit. Delete this line to keep your own changes in an output folder.
"""Runs the checkpoint beside this file on a Hugging Face Inference Endpoint, with the code that was saved with it.

A request is `{"inputs": DIALOGUE, "parameters": {...}}`. A dialogue is a text, a list of messages or a record, and a
list of dialogues gets a list of answers. The answers are those of todkit's pipelines.
"""

from collections.abc import Mapping, Sequence

# A saved tokenizer brings this module along, and must still load where there is no torch.
from transformers import AutoModel, AutoTokenizer
from transformers.utils import is_torch_cuda_available

_OF_TASKS = ("every_turn", "top_k", "oos_threshold", "details", "schema", "candidates")
# `generate` has other options, which run code or read files.
DECODING = ("max_new_tokens", "do_sample", "temperature", "top_p", "top_k", "num_beams", "no_repeat_ngram_size")
REPLY_OPTIONS = ("persona", "alpha", *DECODING)

Fields = dict[str, object]


def _is_one_dialogue(inputs: Sequence[object]) -> bool:
    if not inputs:
        return True
    return isinstance(inputs[0], Mapping) and inputs[0].keys().isdisjoint(("messages", "conversations", "conversation"))


class EndpointHandler:
    def __init__(self, path: str = ".") -> None:
        device = "cuda" if is_torch_cuda_available() else "cpu"
        self.tokenizer = AutoTokenizer.from_pretrained(path, trust_remote_code=True)
        self.model = AutoModel.from_pretrained(path, trust_remote_code=True).to(device).requires_grad_(False)
        self.options: Sequence[str]
        if self.model.can_generate():
            self.tokenizer.windows = self.model.config.windows
            self.answer, self.options = self._replies, REPLY_OPTIONS
        elif hasattr(self.model, "answer"):
            self.answer, self.options = self._answers, _OF_TASKS
        else:
            self.answer, self.options = self._embeddings, ("max_length",)

    def __call__(self, data: Mapping[str, object]) -> Fields | list[Fields]:
        inputs, parameters = data.get("inputs"), data.get("parameters") or {}
        if inputs is None or not isinstance(parameters, Mapping):
            raise ValueError('A request looks like {"inputs": "Where is my parcel?", "parameters": {"top_k": 3}}.')
        if unknown := parameters.keys() - set(self.options):
            raise ValueError(f"There is no parameter {min(unknown)!r}. There are: {', '.join(self.options)}.")
        options = {name: value for name, value in parameters.items() if value is not None}
        if isinstance(inputs, list) and not _is_one_dialogue(inputs):
            return self.answer(inputs, options)
        return self.answer([inputs], options)[0]

    def _answers(self, dialogues: Sequence[object], options: Fields) -> list[Fields]:
        if "candidates" in options:
            if not hasattr(self.model, "build_index"):
                raise ValueError("This model ranks no replies, so it takes no candidates.")
            options["index"] = self.model.build_index(self.tokenizer, options.pop("candidates"))
        return self.model.answer(self.tokenizer, dialogues, **options)

    def _replies(self, dialogues: Sequence[object], options: Fields) -> list[Fields]:
        personas = [options.pop("persona", None)] * len(dialogues)
        batch = self.tokenizer.encode_dialogues(dialogues, personas, "pt").to(self.model.device)
        encoded = self.model.get_encoder()(**batch, alpha=options.pop("alpha", None))
        alphas = encoded.alpha.tolist()  # before `generate` repeats it for beams
        options |= {"num_return_sequences": 1, "return_dict_in_generate": False}
        sequences = self.model.generate(**batch, encoder_outputs=encoded, **options)
        return [
            {"response": self.tokenizer.decode_reply(ids), "alpha": round(alpha, 6)}
            for ids, alpha in zip(sequences, alphas, strict=True)
        ]

    def _embeddings(self, dialogues: Sequence[object], options: Fields) -> list[Fields]:
        config = self.model.config
        batch = self.tokenizer.encode_dialogues(dialogues, options.get("max_length", config.window), "pt")
        vectors = self.model.embed(**batch.to(self.model.device)).float()
        vectors = vectors / vectors.norm(dim=1, keepdim=True) if config.similarity == "cosine" else vectors
        return [{"embedding": vector} for vector in vectors.tolist()]
