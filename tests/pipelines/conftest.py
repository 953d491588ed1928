import pytest
from transformers import pipeline

from tests.tasks import TASKS, lively_model


@pytest.fixture
def make_pipeline(backbone, tokenizer):
    def make(task, **fields):
        return pipeline(TASKS[task][2], model=lively_model(task, backbone, tokenizer, **fields), tokenizer=tokenizer)

    return make


@pytest.fixture(params=["intent", "tracker", "acts", "response", "embedding", "persona"])
def any_pipeline(request, make_pipeline, make_model, tokenizer, make_persona_model, persona_tokenizer):
    if request.param == "embedding":
        return pipeline("dialogue-embedding", model=make_model(), tokenizer=tokenizer)
    if request.param == "persona":
        return pipeline("persona-chat", model=make_persona_model(), tokenizer=persona_tokenizer, max_new_tokens=4)
    return make_pipeline(request.param)
