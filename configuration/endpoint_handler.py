# Written by todkit. Delete this line to keep your own changes in an output folder.
"""Runs the model beside this file on a Hugging Face Inference Endpoint, with the code that was saved with it.

A request is `{"inputs": DIALOGUE, "parameters": {...}}`. A dialogue is a text, a list of messages or a record, and a
list of dialogues gets a list of answers. The answers are those of todkit's pipelines.
"""

import os
import sys
from collections.abc import Mapping
from importlib import import_module

# `generate` has other options, which run code or read files.
DECODING = ("max_new_tokens", "do_sample", "temperature", "top_p", "top_k", "num_beams", "no_repeat_ngram_size")
REPLY_OPTIONS = ("persona", "alpha", "only_facts", "decline_with", *DECODING)
_RECORD_KEYS = ("messages", "conversations", "conversation")


class EndpointHandler:
    """An export needs neither transformers nor torch. A checkpoint needs a container that has transformers 5."""

    def __init__(self, path: str = ".") -> None:
        if os.path.isfile(os.path.join(path, "model.onnx")):
            sys.path.insert(0, os.path.abspath(path))
            pipe = import_module("todkit").onnx_pipeline(path)
            self.model, self.tokenizer, self.options = pipe.model, pipe.tokenizer, pipe.options
            return
        import transformers

        if int(transformers.__version__.partition(".")[0]) < 5:
            raise RuntimeError(
                f"This checkpoint needs transformers 5, and the container has {transformers.__version__}. Deploy "
                "the folder that `todkit export MODEL DIR --format endpoint` writes, or for a persona model a "
                "container that runs `todkit serve`."
            )
        device = "cuda" if transformers.utils.is_torch_cuda_available() else "cpu"
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(path, trust_remote_code=True)
        self.model = transformers.AutoModel.from_pretrained(path, trust_remote_code=True).to(device)
        self.options = REPLY_OPTIONS if self.model.can_generate() else self.model.predictor(self.tokenizer).options

    def __call__(self, data: Mapping[str, object]) -> dict[str, object] | list[dict[str, object]]:
        inputs, parameters = data.get("inputs"), data.get("parameters") or {}
        if inputs is None or not isinstance(parameters, Mapping):
            raise ValueError('A request looks like {"inputs": "Where is my parcel?", "parameters": {"top_k": 3}}.')
        if unknown := parameters.keys() - set(self.options):
            raise ValueError(f"There is no parameter {min(unknown)!r}. There are: {', '.join(self.options)}.")
        options = {name: value for name, value in parameters.items() if value is not None}
        first = inputs[0] if isinstance(inputs, list) and inputs else {}
        if isinstance(first, Mapping) and first.keys().isdisjoint(_RECORD_KEYS):  # a message, of one dialogue
            return self.model.answer(self.tokenizer, [inputs], **options)[0]
        return self.model.answer(self.tokenizer, inputs, **options)
