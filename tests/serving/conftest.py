import pytest
from transformers import pipeline

from tests.multitask import all_and_singles
from tests.tasks import CAUSAL, TASKS, lively_model


@pytest.fixture
def make_pipeline(backbone, tokenizer):
    def make(task, **fields):
        if task == "all":
            model, _ = all_and_singles(backbone, tokenizer, **fields)
            return pipeline("dialogue-understanding", model=model, tokenizer=tokenizer)
        model = lively_model(task, backbone, tokenizer, **CAUSAL | fields)
        return pipeline(TASKS[task][2], model=model, tokenizer=tokenizer)

    return make


@pytest.fixture
def bot(make_persona_model, persona_tokenizer):
    """Its replies take twelve steps, and do not repeat one byte."""
    model = make_persona_model()
    model.generation_config.update(max_new_tokens=12, min_new_tokens=12, no_repeat_ngram_size=1)
    return pipeline("persona-chat", model=model, tokenizer=persona_tokenizer)
