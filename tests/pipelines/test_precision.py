import pytest
import torch
from transformers import pipeline

import todkit
from tests.demo_checkpoints import save
from tests.tasks import CAUSAL, HOTEL, REPLIES, TAXI, trainer_for
from todkit.modeling_tod.backbones.turn_cache import TurnCache
from todkit.pipelines.precision import in_dtype


@pytest.mark.parametrize("dtype", ["bf16", "int8", torch.bfloat16, torch.int8])
def test_vectors_are_near_those_of_float32_and_the_given_model_is_kept(dtype, make_model, tokenizer, tmp_path):
    model = make_model()
    folder = save(tmp_path, model, tokenizer)
    exact = torch.tensor(todkit.load(folder)(HOTEL)["embedding"])
    for pipe in (
        todkit.load(folder, dtype=dtype),
        pipeline("dialogue-embedding", model=folder, dtype="bfloat16" if dtype == "bf16" else dtype),
        pipeline("dialogue-embedding", model=model, tokenizer=tokenizer, dtype=dtype),
    ):
        assert 1e-4 < (torch.tensor(pipe(HOTEL)["embedding"]) - exact).norm() / exact.norm() < 0.05
    assert {each.dtype for each in model.train().state_dict().values()} == {torch.float32}


@pytest.mark.parametrize("dtype", ["bf16", "int8"])
def test_every_pipeline_answers_in_each_type(dtype, any_pipeline):
    def converted(**options):
        return pipeline(any_pipeline.task, any_pipeline.model, tokenizer=any_pipeline.tokenizer, dtype=dtype, **options)

    if any_pipeline.task == "persona-chat" and dtype == "int8":
        with pytest.raises(todkit.UsageError, match="int8 is for TOD-BERT"):
            converted()
        return
    options = {"max_new_tokens": 4} if any_pipeline.task == "persona-chat" else {}
    if any_pipeline.task == "response-selection":
        options["candidates"] = any_pipeline.index(REPLIES)
    assert [each.keys() for each in converted(**options)([HOTEL, TAXI])] == [any_pipeline(HOTEL).keys()] * 2


def test_an_int8_vector_is_the_same_in_any_batch_and_from_a_cache(make_model, tokenizer):
    encoder = in_dtype(make_model(**CAUSAL), "int8").bert
    dialogues, cache = [HOTEL, "north " * 40, TAXI], TurnCache()
    alone = [encoder(**tokenizer.encode_dialogue(each, None, "pt")).pooler_output for each in dialogues]
    batch = tokenizer.encode_dialogues(dialogues, None, "pt")
    torch.testing.assert_close(encoder.embed(**batch), torch.cat(alone))
    for _ in range(2):
        torch.testing.assert_close(encoder(**batch, cache=cache).pooler_output, torch.cat(alone))
    assert cache.reused_tokens


def test_an_int8_model_is_neither_saved_nor_trained(make_pipeline, tokenizer, tmp_path):
    pipe = todkit.DialogueIntentPipeline(make_pipeline("intent").model, tokenizer, dtype="int8")
    answer = pipe("a taxi")
    for action in (
        lambda: pipe.save_pretrained(tmp_path / "saved"),
        lambda: pipe.model.save_pretrained(tmp_path / "saved"),
        lambda: trainer_for("intent", pipe.model, tokenizer, tmp_path / "run", [{"messages": HOTEL}]).train(),
    ):
        with pytest.raises(todkit.UsageError, match="only answers"):
            action()
    assert not (tmp_path / "saved").exists()
    assert pipe("a taxi") == answer
    for dtype, message in (("bf16", "converted already"), ("int4", "dtype must be"), (torch.long, "dtype must be")):
        with pytest.raises(todkit.UsageError, match=message):
            todkit.DialogueIntentPipeline(pipe.model, tokenizer, dtype=dtype)
